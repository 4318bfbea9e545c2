package policy

import (
	"context"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// A tuning is what a policy is made from.
type tuning struct {
	*group
	sample *sample.Sample // split with the fit's seed
	fit    *Fit
	target gate.Target
	useMap bool // the policy takes the fit's map, though its target needs none
}

// input gives a risk target every label that the policy's own map has not seen.
func (t tuning) input() compile.Input {
	in := compile.Input{
		Question: t.Question, Calibration: t.fit.Calibration, Fit: t.fit.Calibration,
		Actions: t.Settings.Actions.Compile(), Window: t.sample.Window, Assumptions: t.sample.Assumptions, Second: t.sample.Design.Second,
		TaggedSince: t.sample.TaggedSince,
	}
	switch {
	case t.target.Kind != "risk":
		in.Items, in.Eval = &t.sample.Tune, &t.sample.Eval
	case t.useMap:
		in.Items = labeled.Join(&t.sample.Tune, &t.sample.Eval)
	default:
		in.Items, in.Calibration = t.sample.All(), gate.Calibration{Method: gate.Identity}
	}
	return in
}

// finish makes a policy of what compiling in gave, unless the newest labels are against it.
func (s *Learner) finish(ctx context.Context, t tuning, in compile.Input, r *compile.Result) (c Compiled, err error) {
	c = Compiled{
		Policy: &gate.Policy{
			ModelServed: t.model, Type: t.Question.Type(), Calibration: in.Calibration, AuditFraction: t.Settings.AuditFraction,
			Rules: r.Rules, Segments: r.Segments, OptionCount: r.OptionCount, OptionActions: r.OptionActions, Second: r.Second,
			Guarantee: r.Guarantee, FitID: &t.fit.ID, Target: &t.target, Metrics: &r.Metrics,
		},
		Warnings: r.Warnings, Fit: t.fit.Calibration, Batches: t.sample.Batches,
		Baseline: Baseline{
			Grounds: violation.Grounds{Window: t.sample.Window, Since: t.sample.Start, Source: t.sample.Design.Source},
			ECE:     t.fit.Metrics.Calibrated.ECEEqualMass,
		},
	}
	if r.Second != nil {
		c.Baseline.Cascade = t.Settings.Cascade
	}
	for _, source := range t.sample.LabelSources {
		c.LabelSources = append(c.LabelSources, LabelSource(source))
	}
	g := store.Group{Project: t.project, Question: t.Question, Model: t.model}
	if err := s.Policies.Try(ctx, g, t.history(), c.Policy, c.Baseline.Grounds); err != nil {
		return c, err
	}
	c.Learned, err = drift.ReadSample(t.Question, c.Policy, c.Fit, in.Items)
	return c, err
}

// tune compiles a policy on its own, outside any series.
func (s *Learner) tune(ctx context.Context, t tuning) (Compiled, error) {
	in := t.input()
	r, err := compile.Compile(ctx, in, t.target)
	if err != nil {
		return Compiled{}, err
	}
	return s.finish(ctx, t, in, r)
}
