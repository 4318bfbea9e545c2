package drift

import (
	"context"

	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// leastReference is the fewest answers that give ten bins their edges.
const leastReference = 100

func checkProbabilities(ctx context.Context, d *db.DB, g *Group, r *Report) error {
	before, now, against := g.stretches()
	n, err := now.count(ctx, d, g)
	if err != nil {
		return err
	}
	r.Stats = Figures{"n": n}
	r.Thresholds = Figures{"psi": g.Limits.PSI, "p_value": g.Limits.PValue, "min_n": g.Limits.MinN}
	if r.tooFew(n, g.Limits.MinN, "new decisions in 24 hours") {
		return nil
	}
	reference, err := g.reference(ctx, d, before)
	if err != nil || r.tooFew(len(reference.Scalars), leastReference, "decisions in "+against) {
		return err
	}
	current, err := g.read(ctx, d, now)
	if err != nil || r.tooFew(len(current.Scalars), 1, "valid answers") {
		return err
	}
	r.Windows = &Windows{span(before.from, before.to, len(reference.Scalars)), span(now.from, now.to, len(current.Scalars))}
	r.Stats["predicted_error"], r.Stats["reference_predicted_error"] = current.PredictedError, reference.PredictedError

	c, what := shift.Scalars(reference.Scalars, current.Scalars), "probabilities"
	r.Stats["psi"], r.Stats["p_value"], r.Stats["js_divergence"] = c.PSI, c.PValue, c.JS
	r.Triggered = c.Triggers(g.Limits.PSI, g.Limits.PValue)
	if g.Question.Type() == wire.Choice && len(reference.Tops) > 0 {
		mix := shift.Mix(reference.tops(), current.tops())
		r.Stats["mix_psi"], r.Stats["mix_p_value"], r.Stats["mix_js_divergence"] = mix.PSI, mix.PValue, mix.JS
		if !r.Triggered && mix.Triggers(g.Limits.PSI, g.Limits.PValue) {
			r.Triggered, c, what = true, mix, "top options"
		}
	}
	verb := "cannot be told from those of"
	if r.Triggered {
		verb = "differ from those of"
	}
	r.say("The %s of the last 24 hours %s %s (PSI %.2f, p %.3f). They predict %.1f%% wrong answers, against %.1f%% then.",
		what, verb, against, c.PSI, c.PValue, 100*current.PredictedError, 100*reference.PredictedError)
	return nil
}

// stretches returns the reference and the last 24 hours, which share no decision, and a name for the first.
func (g *Group) stretches() (reference, current stretch, name string) {
	start := g.Now.Add(-day)
	if g.Active == nil {
		older := "ts <= " + db.Instant(start)
		return stretch{start.Add(-week), start, older}, stretch{start, g.Now, "NOT " + older}, "the 7 days before"
	}
	if name = "the policy's sample"; !g.Active.Resumed.IsZero() {
		name = "the 7 days before the resume"
	}
	from, end := g.Active.baseline()
	return stretch{from, end.Through, end.SQL()}, stretch{start, g.Now, "NOT " + end.SQL()}, name
}

// reference returns what the last 24 hours should resemble. For a policy that
// is the sample it was learned from: its tuning window may also hold unlabelled
// traffic that had already drifted, and of which the guarantee knows nothing.
func (g *Group) reference(ctx context.Context, d *db.DB, s stretch) (*Reading, error) {
	if g.Active == nil || !g.Active.Resumed.IsZero() {
		return g.read(ctx, d, s)
	}
	learned := *g.Active.Learned
	if g.Question.IsFamily() {
		all, err := g.read(ctx, d, s)
		learned.Tops = all.Tops
		return &learned, err
	}
	return &learned, nil
}

func (g *Group) read(ctx context.Context, d *db.DB, s stretch) (*Reading, error) {
	var p *gate.Policy
	if g.Active != nil {
		p = g.Active.Policy
	}
	answers, err := s.draw(ctx, d, g)
	return read(g.Question, p, answers), err
}
