package drift

import (
	"context"
	"slices"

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
	reference, err := g.read(ctx, d, before)
	if err != nil || r.tooFew(len(reference.scalars), leastReference, "decisions in "+against) {
		return err
	}
	current, err := g.read(ctx, d, now)
	if err != nil || r.tooFew(len(current.scalars), 1, "valid answers") {
		return err
	}
	r.Windows = &Windows{span(before.from, before.to, len(reference.scalars)), span(now.from, now.to, len(current.scalars))}
	r.Stats["predicted_error"], r.Stats["reference_predicted_error"] = current.predictedError, reference.predictedError

	c, what := shift.Scalars(reference.scalars, current.scalars), "probabilities"
	r.Stats["psi"], r.Stats["p_value"], r.Stats["js_divergence"] = c.PSI, c.PValue, c.JS
	r.Triggered = c.Triggers(g.Limits.PSI, g.Limits.PValue)
	if g.Question.Type() == wire.Choice {
		mix := shift.Mix(reference.tops, current.tops)
		r.Stats["mix_psi"], r.Stats["mix_p_value"], r.Stats["mix_js_divergence"] = mix.PSI, mix.PValue, mix.JS
		if !r.Triggered && mix.Triggers(g.Limits.PSI, g.Limits.PValue) {
			r.Triggered, c, what = true, mix, "top options"
		}
	}
	verb := "are like those of"
	if r.Triggered {
		verb = "differ from those of"
	}
	r.say("The %s of the last 24 hours %s %s (PSI %.2f, p %.3f). They predict %.1f%% wrong answers, against %.1f%% then.",
		what, verb, against, c.PSI, c.PValue, 100*current.predictedError, 100*reference.predictedError)
	return nil
}

// stretches returns the reference and the last 24 hours, which share no decision, and a name for the first.
func (g *Group) stretches() (reference, current stretch, name string) {
	start := g.Now.Add(-day)
	if g.Active == nil {
		older := "ts <= " + db.Instant(start)
		return stretch{start.Add(-week), start, older}, stretch{start, g.Now, "NOT " + older}, "the 7 days before"
	}
	if name = "the tuning window"; !g.Active.Resumed.IsZero() {
		name = "the 7 days before the resume"
	}
	from, end := g.Active.baseline()
	return stretch{from, end.Through, end.SQL()}, stretch{start, g.Now, "NOT " + end.SQL()}, name
}

// A reading is some answers as the gate sees them.
type reading struct {
	scalars        []float64
	tops           []string
	predictedError float64 // the share of likeliest answers that are wrong, if the calibration holds
}

func (g *Group) read(ctx context.Context, d *db.DB, s stretch) (r reading, err error) {
	answers, err := s.draw(ctx, d, g)
	calibration, scalar := g.lens()
	var p []float64
	for _, a := range answers {
		var valid bool
		if p, valid = calibration.Append(p[:0], g.Question.Type(), a.Probabilities); !valid {
			continue
		}
		r.scalars, r.tops = append(r.scalars, scalar.Read(p)), append(r.tops, a.Top)
		if g.Question.Type() == wire.Noul {
			p = append(p, 1-p[0])
		}
		r.predictedError += 1 - slices.Max(p)
	}
	r.predictedError /= float64(max(len(r.scalars), 1))
	return r, err
}

// lens returns how the policy reads an answer, or how one probably would.
func (g *Group) lens() (gate.Calibration, gate.Scalar) {
	if g.Active != nil && len(g.Active.Policy.Rules) > 0 {
		return g.Active.Policy.Calibration, g.Active.Policy.Rules[0].Scalar
	}
	scalars := map[wire.Type]gate.Scalar{wire.Noul: gate.ScalarP, wire.Choice: gate.ScalarTop, wire.Score: gate.Tail(g.Question.Len() / 2)}
	return gate.Calibration{Method: gate.Identity}, scalars[g.Question.Type()]
}
