package violation

import (
	"context"
	"fmt"
	"math"
	"time"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	// A test reads up to maxScanned rows, by whole minutes, and keeps up to
	// maxTried of those by a hash. Neither looks at a label, so the test stays valid.
	maxScanned = 1_000_000
	maxTried   = 100_000

	clockSlack = 5 * time.Minute
)

// A Prover tries the rules of a policy with a risk target on a group's live decisions.
type Prover struct {
	Store  *store.Store
	Group  store.Group
	Policy *gate.Policy
}

// Newest tries the last week, day and hour, but nothing older than since. It
// returns nil if no violation is proven.
func (p Prover) Newest(ctx context.Context, now, since time.Time) (*Proof, error) {
	var spans []Span
	for _, age := range []time.Duration{7 * day, day, time.Hour} {
		from := now.Add(-age)
		if from.Before(since) {
			from = since
		}
		if len(spans) == 0 || from.After(spans[len(spans)-1].From) {
			spans = append(spans, Span{from, now.Add(clockSlack)})
		}
	}
	return p.prove(ctx, spans, proofLevel)
}

// Again tries the span in which another policy was found violated. That has been
// established, so the rules need only fail there at their own δ.
func (p Prover) Again(ctx context.Context, found Span, since time.Time) (*Proof, error) {
	if found.From.Before(since) {
		found.From = since
	}
	return p.prove(ctx, []Span{found}, p.Policy.Target.Delta)
}

// prove takes spans of which each lies within the one before.
func (p Prover) prove(ctx context.Context, spans []Span, level float64) (*Proof, error) {
	var all, audits reading
	for _, span := range spans {
		if !all.whole {
			volume, err := p.Store.Volume(ctx, p.Group, span.From, span.To)
			if err != nil || volume.Decisions == 0 {
				return nil, err
			}
			if all, audits, err = p.read(ctx, span, volume, audits); err != nil {
				return nil, fmt.Errorf("trying the rules on the newest labels: %w", err)
			}
		}
		if proof := all.prove(span, false, p.Policy.Target.Alpha, level); proof != nil {
			return proof, nil
		}
		if proof := audits.prove(span, true, p.Policy.Target.Alpha, level); proof != nil {
			return proof, nil
		}
	}
	return nil, nil
}

// A reading is a span's observations. One that is whole serves the spans within it too.
type reading struct {
	observations
	whole bool
}

// read returns a span's decisions and its audits, given the audits of a span around it.
func (p Prover) read(ctx context.Context, span Span, v store.Volume, outer reading) (all, audits reading, err error) {
	all, err = p.draw(ctx, span, v.Decisions, v.Decisions, store.Audit, store.Marked, store.Ungated, store.Gated)
	switch {
	case err != nil, all.whole:
		return all, all, err
	case outer.whole:
		return all, outer, nil
	}
	scanned := v.Audits
	if Tag(p.Policy) != "" { // which the table of audits lacks
		scanned = v.Decisions
	}
	audits, err = p.draw(ctx, span, v.Audits, scanned, store.Audit, store.Marked)
	return all, audits, err
}

// draw reads n decisions of some kinds, which lie among more that must be scanned.
func (p Prover) draw(ctx context.Context, span Span, n, scanned uint64, kinds ...store.Kind) (reading, error) {
	stride := max(1, math.Ceil(float64(scanned)/maxScanned))
	q := store.AnswerQuery{
		Group: p.Group, Kinds: kinds, From: span.From, To: span.To, Tag: Tag(p.Policy), Few: true,
		MinuteStride: int(stride), Share: min(1, maxTried*stride/float64(max(n, 1))),
	}
	r := reading{observations{}, stride == 1 && q.Share == 1}
	judge := Judge{Policy: p.Policy, Question: p.Group.Question}
	err := sample.Read(ctx, p.Store, q, func(a *store.Answer, it labeled.Item) {
		t, ok := judge.Try(it)
		if counts, wrong := t.Optimistic(); ok && counts {
			r.observations[t.Bound] = append(r.observations[t.Bound], observation{a.TS, it.Case, wrong, a.Kind == store.Audit || a.Kind == store.Marked})
		}
	})
	return r, err
}
