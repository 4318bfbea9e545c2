package evaluator

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

var identity = gate.Calibration{Method: gate.Identity}

// measure fills in the report. It goes by the run's examples alone, whatever else the gateway holds.
func (r *run) measure(ctx context.Context) error {
	s := r.subject
	r.report.QuestionID, r.report.Question, r.report.Models = s.group.ID, s.Name, []*Model{}
	r.report.needsHighMeans = s.Question.Type() == wire.Noul && r.HighMeans == "" && s.group.Settings.Actions.HighMeans == nil
	if s.named != nil && !s.is(s.named) {
		r.report.Question = s.group.ID
		r.warn("The name %q means another wording until a policy for this one is activated, so refer to this one by its id.", s.Name)
	}
	if n := r.report.Examples - r.report.Labeled; n > 0 && r.report.Labeled > 0 && !r.labelsAreRandom() {
		r.warn("An example with no label counts as wrong when a rule fires on it. If the labelled ones are a random sample, run: trimset questions set %s labels=random", s.group.ID)
	}
	for _, t := range r.trials {
		models := r.divide(t)
		if len(models) > 1 {
			r.warn("%s answered under %d names, and a policy is for one. Run this again for the newest to answer every example.", t, len(models))
		}
		for _, m := range models {
			if err := r.score(ctx, m); err != nil {
				return err
			}
		}
		r.report.Models = append(r.report.Models, models...)
	}
	r.compare()
	return nil
}

func (r *run) labelsAreRandom() bool {
	return *cmp.Or(r.subject.group.Settings.Labels, new("")) == sample.RandomLabels
}

// divide returns a Model for each name that a trial was answered under. The first has the counts of its calls.
func (r *run) divide(t *trial) []*Model {
	blank := func(served string) *Model {
		return &Model{Requested: t.model, Upstream: t.upstream, Served: served, answers: make([]*eval.Answer, len(r.examples))}
	}
	byName, missing, failure := map[string]*Model{}, 0, t.stopped
	for i, result := range t.results {
		if result.Answer == nil {
			if r.examples[i].Repeat == 0 || !r.DryRun {
				missing++
			}
			if f := result.Failure; f != nil && failure == "" {
				failure = f.Detail
				if line := r.examples[i].line; line > 0 {
					failure = fmt.Sprintf("%s %d: %s", r.report.unit, line, f.Detail)
				}
			}
			continue
		}
		served := result.Answer.ModelServed
		if byName[served] == nil {
			byName[served] = blank(served)
		}
		byName[served].answers[i] = result.Answer
	}
	models := slices.SortedFunc(maps.Values(byName), func(a, b *Model) int { return cmp.Compare(a.Served, b.Served) })
	if len(models) == 0 {
		models = append(models, blank(""))
	}
	models[0].Paid, models[0].Missing, models[0].Failure = t.paid, missing, failure
	return models
}

func (r *run) score(ctx context.Context, m *Model) error {
	q, seed := r.subject.Question, maphash.MakeSeed()
	splits := labeled.NewSplits(q.Type())
	var latencies, costs []float64
	var right int
	for i, a := range m.answers {
		if a == nil {
			continue
		}
		m.Answers++
		latencies, costs = appendKnown(latencies, a.LatencyMS), appendKnown(costs, a.CostUSD)
		e := &r.examples[i]
		p, valid := identity.Append(nil, q.Type(), a.Probabilities)
		if !valid {
			m.Refusals++
			continue
		}
		if top, _ := q.Top(p); top == e.Label {
			right++
		}
		it := labeled.Item{P: p, Label: classOf(q, e.Label)}
		if key := cmp.Or(e.Session, e.Ref); key != "" {
			it.Case = maphash.String(seed, key)
		}
		if !e.Label.IsZero() || !r.labelsAreRandom() {
			splits.For(float64(binary.BigEndian.Uint32(a.DecisionID[:])) / (1 << 32)).Append(it)
		}
	}
	m.LatencyP50MS, m.LatencyP95MS, m.CostPer1000USD = quantile(latencies, 0.5), quantile(latencies, 0.95), perThousand(costs)
	if splits.Labeled() == 0 {
		return nil
	}
	m.Accuracy = new(float64(right) / float64(splits.Labeled()))
	return r.certify(ctx, m, splits)
}

// certify does what a compile on these answers would, and keeps no policy.
func (r *run) certify(ctx context.Context, m *Model, splits *labeled.Splits) error {
	q, all := r.subject.group.Definition, splits.All()
	metrics, errMetrics := calibrate.Measure(all, identity)
	fit, errFit := calibrate.Fit(splits, q.IsFamily())
	if err := cmp.Or(errMetrics, errFit); err != nil {
		return err
	}
	m.ECE, m.LogLoss, m.Automated = &metrics.ECEEqualMass, &metrics.LogLoss, new(0.0)
	result, err := compile.Compile(ctx, compile.Input{Question: q, Items: all, Calibration: identity, Fit: fit.Calibration, Actions: r.subject.actions}, r.target())
	switch {
	case errors.As(err, new(*compile.InfeasibleError)), errors.As(err, new(*compile.NotEnoughLabelsError)):
		m.Uncertified = err.Error()
	case err != nil:
		return err
	default:
		m.Automated = &result.Metrics.Tune.Automated
	}
	return nil
}

// compare finds how often each two models have the same likeliest answer.
func (r *run) compare() {
	q, models := r.subject.Question, r.report.Models
	r.report.Agreements = []Agreement{}
	for i, first := range models {
		for _, second := range models[i+1:] {
			if first.Served == second.Served && first.Served != "" {
				r.warn("%s and %s are both served as %q, so they are one model here and share its answers.", first.label(), second.label(), first.Served)
				continue
			}
			var pairs, same int
			for place, a := range first.answers {
				b := second.answers[place]
				if a == nil || b == nil || len(a.Probabilities) == 0 || len(b.Probabilities) == 0 {
					continue
				}
				one, _ := q.Top(a.Probabilities)
				other, _ := q.Top(b.Probabilities)
				pairs++
				if one == other {
					same++
				}
			}
			if pairs > 0 {
				r.report.Agreements = append(r.report.Agreements, Agreement{[2]string{first.Served, second.Served}, pairs, float64(same) / float64(pairs)})
			}
		}
	}
}

// verdict is the error that sets the exit status.
func (r *run) verdict() (failures error) {
	for _, m := range r.report.Models {
		fail := func(format string, args ...any) {
			failures = errors.Join(failures, fmt.Errorf("%s %s", m.label(), fmt.Sprintf(format, args...)))
		}
		if m.Missing > 0 {
			fail("left %d of %d examples unanswered; the same command asks only for those", m.Missing, r.report.Examples)
			continue
		}
		if got := *cmp.Or(m.Accuracy, new(0.0)); r.MinAccuracy != nil && got < float64(*r.MinAccuracy) {
			fail("is right on %s, and --min-accuracy is %s", phrase.Percent(got), phrase.Percent(float64(*r.MinAccuracy)))
		}
		if got := *cmp.Or(m.Automated, new(0.0)); r.MinAutomated != nil && got < float64(*r.MinAutomated) {
			fail("automates %s, and --min-automated is %s", phrase.Percent(got), phrase.Percent(float64(*r.MinAutomated)))
		}
	}
	return failures
}

func classOf(q *wire.Question, label wire.Label) int {
	switch yes, _ := label.Bool(); {
	case label.IsZero():
		return labeled.None
	case q.Type() != wire.Noul:
		return q.Index(label)
	case yes:
		return 1
	}
	return 0
}

func appendKnown(values []float64, v *float64) []float64 {
	if v == nil {
		return values
	}
	return append(values, *v)
}

func quantile(values []float64, share float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return &values[int(share*float64(len(values)))]
}

func perThousand(costs []float64) *float64 {
	if len(costs) == 0 {
		return nil
	}
	var sum float64
	for _, cost := range costs {
		sum += cost
	}
	return new(1000 * sum / float64(len(costs)))
}
