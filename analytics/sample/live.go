package sample

import (
	"context"
	"fmt"
	"slices"

	"trimset.dev/trimset/sink/store"
)

// LiveDecisions returns those of the sample that the group would have with no imports, the oldest first, or a *BiasError.
func LiveDecisions(ctx context.Context, st *store.Store, s Spec) ([]store.SampledDecision, error) {
	q := s.answers(store.Cutoff{})
	q.Kinds = slices.DeleteFunc(q.Kinds, func(k store.Kind) bool { return k == store.DatedImport || k == store.UndatedImport })
	p, err := newPlan(ctx, st, s, q)
	if err == nil {
		p.takeLargest()
	}
	if err == nil && s.Labels == RandomLabels {
		err = p.checkRandom(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("choosing the sample of %s: %w", s.Question.ID(), err)
	}
	return st.SampledDecisions(ctx, p.query())
}
