package drift

import (
	"context"
	"fmt"

	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/sink/store"
)

// leastReference is the fewest answers that give ten bins their edges.
const leastReference = 100

func checkProbabilities(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	before, now, against := g.spans()
	n, err := g.thin(ctx, st, &now)
	if err != nil {
		return err
	}
	r.Stats = Figures{"n": n}
	r.Thresholds = Figures{"psi": g.Limits.PSI, "p_value": g.Limits.PValue, "min_n": g.Limits.MinN}
	if r.tooFew(n, g.Limits.MinN, "new decisions in 24 hours") {
		return nil
	}
	reference, err := g.reference(ctx, st, before)
	if err != nil || r.tooFew(len(reference.Scalars), leastReference, "decisions in "+against) {
		return err
	}
	items, err := g.draw(ctx, st, now)
	if err != nil {
		return err
	}
	current := g.lens().read(items)
	if r.tooFew(len(current.Scalars), 1, "valid answers") {
		return nil
	}
	r.Windows = &Windows{window(before.From, before.To, len(reference.Scalars)), window(now.From, now.To, len(current.Scalars))}
	r.Stats["predicted_error"], r.Stats["reference_predicted_error"] = current.PredictedError, reference.PredictedError

	c, what := g.compare(r, 0, reference, current)
	for i, segment := range current.Segments {
		if len(segment.Scalars) < min(g.Limits.MinN, maxOfSegment) || len(reference.Segments[i].Scalars) < leastReference {
			continue
		}
		triggered := r.Triggered
		if own, whatMoved := g.compare(r, i+1, reference.Segments[i], segment); r.Triggered && !triggered {
			c, what = own, fmt.Sprintf("%s in segment %d", whatMoved, i+1)
		}
	}
	verb := "cannot be told from those of"
	if r.Triggered {
		verb = "differ from those of"
	}
	r.say("The %s of the last 24 hours %s %s (PSI %.2f, p %.3f). They predict %.1f%% wrong answers, against %.1f%% then.",
		what, verb, against, c.PSI, c.PValue, 100*current.PredictedError, 100*reference.PredictedError)
	if g.Active != nil && g.Active.Policy.Target.Kind == "risk" {
		judge := violation.Judge{Policy: g.Active.Policy, Question: g.Question}
		risk := judge.Predict(items, g.Active.Fit)
		r.Stats["predicted_risk"], r.Thresholds["alpha"] = risk, g.Active.Policy.Target.Alpha
		r.Unsafe = risk > g.Active.Policy.Target.Alpha
	}
	return nil
}

// compare adds to a report how far a part's answers have moved. It returns the
// comparison that tells most, and what it is of.
func (g *Group) compare(r *Report, part int, reference, current *Reading) (c shift.Comparison, what string) {
	c, what = shift.Scalars(reference.Scalars, current.Scalars), "probabilities"
	stat := statOf(part)
	r.Stats[stat("psi")], r.Stats[stat("p_value")], r.Stats[stat("js_divergence")] = c.PSI, c.PValue, c.JS
	if len(reference.Tops) > 0 && len(current.Tops) > 0 {
		mix := shift.Mix(reference.tops(), current.tops())
		r.Stats[stat("mix_psi")], r.Stats[stat("mix_p_value")], r.Stats[stat("mix_js_divergence")] = mix.PSI, mix.PValue, mix.JS
		if !c.Triggers(g.Limits.PSI, g.Limits.PValue) && mix.Triggers(g.Limits.PSI, g.Limits.PValue) {
			c, what = mix, "top options"
		}
	}
	r.Triggered = r.Triggered || c.Triggers(g.Limits.PSI, g.Limits.PValue)
	return c, what
}

// spans returns the reference and the last 24 hours, which share no decision, and a name for the first.
func (g *Group) spans() (reference, current store.Span, name string) {
	start := g.Now.Add(-day)
	from, known, name := start.Add(-week), store.Cutoff{Through: start, StoredBy: g.Now.Add(day)}, "the 7 days before"
	if g.Active != nil {
		from, known = g.Active.baseline()
		name = "the policy's sample"
		if !g.Active.Resumed.IsZero() {
			name = "the 7 days before the resume"
		}
	}
	reference, current = g.span(from, known.Through), g.span(start, g.Now)
	reference.Cutoff, reference.Known, current.Cutoff = known, true, known
	return reference, current, name
}

// reference returns what the last 24 hours should resemble. For a policy that
// is the sample it was learned from: its tuning window may also hold unlabelled
// traffic that had already drifted, and of which the guarantee knows nothing.
func (g *Group) reference(ctx context.Context, st *store.Store, s store.Span) (*Reading, error) {
	if g.Active != nil && g.Active.Resumed.IsZero() {
		return g.Active.Learned, nil
	}
	if _, err := g.thin(ctx, st, &s); err != nil {
		return nil, err
	}
	items, err := g.draw(ctx, st, s)
	if err != nil {
		return nil, err
	}
	return g.lens().read(items), nil
}
