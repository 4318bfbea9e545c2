package sample

import (
	"context"

	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// Read calls each for the answers of a query, also as items. Both are valid until each returns.
func Read(ctx context.Context, st *store.Store, q store.AnswerQuery, each func(*store.Answer, labeled.Item)) error {
	identity, normal := gate.Calibration{Method: gate.Identity}, map[string]string{}
	var p, second []float64
	return st.Answers(ctx, q, func(a *store.Answer) {
		// The gate gives no verdict on an answer that it cannot divide by its sum.
		var valid bool
		p, valid = identity.Append(p[:0], q.Question.Type(), a.Probabilities)
		if !valid {
			return
		}
		tag, seen := normal[a.Tag]
		if !seen {
			tag = norm.NFC.String(a.Tag)
			normal[a.Tag] = tag
		}
		it := labeled.Item{P: p, Label: a.Label.Class, Case: a.Case, Tag: tag}
		paired := false
		if len(a.Second) == len(p) {
			second, paired = identity.Append(second[:0], q.Question.Type(), a.Second)
		}
		switch {
		case paired && q.Second.Labels:
			it.Label, a.Label.Source = likeliest(q.Question.Type(), second), cascadeSource
		case paired:
			it.Second = second
		case q.Second.Model != "" && !q.Second.Routed:
			return
		}
		each(a, it)
	})
}
