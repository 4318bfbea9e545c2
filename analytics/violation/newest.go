package violation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	// A test keeps about maxTried decisions by a hash of the id, which looks at no label, so the
	// test stays valid. Of more than maxScanned it takes no more than the store has copies of.
	maxScanned = 1_000_000
	maxTried   = 100_000

	clockSlack = 5 * time.Minute
	week       = 7 * day
)

var live = []store.Kind{store.Audit, store.Marked, store.Ungated, store.Gated}

// Grounds are what a policy was learned from, and so what may be held against it.
type Grounds struct {
	Window gate.Window   `json:"window"`           // that it was tuned on
	Since  time.Time     `json:"since,omitzero"`   // from when live decisions could count; older ones say nothing against it
	Source sample.Source `json:"source,omitempty"` // of its sample
}

// A Prover tries the rules of a policy with a risk target on a group's labels.
// Its methods return nil if no violation is proven.
type Prover struct {
	Store   *store.Store
	Group   store.Group
	Policy  *gate.Policy
	Grounds Grounds

	shadow bool // it is reading the model's shadow answers
}

// Newest tries the last week, day and hour. For a policy in force it also tries
// the time since its activation, if that is shorter than a week.
func (p Prover) Newest(ctx context.Context, now, activated time.Time) (*Proof, error) {
	starts := []time.Time{now.Add(-week), now.Add(-day), now.Add(-time.Hour)}
	if activated.After(starts[0]) {
		starts = append(starts, activated)
		slices.SortFunc(starts, time.Time.Compare)
	}
	var spans []Span
	for _, from := range starts {
		if span := p.clip(Span{From: from, To: now.Add(clockSlack)}); len(spans) == 0 || span.From.After(spans[len(spans)-1].From) {
			spans = append(spans, span)
		}
	}
	return p.proveLive(ctx, spans, proofLevel)
}

// Again tries the span in which another policy was found violated. That has been
// established, so the rules need only fail there at their own δ.
func (p Prover) Again(ctx context.Context, found Span) (*Proof, error) {
	return p.proveLive(ctx, []Span{p.clip(found)}, p.Policy.Target.Delta)
}

// Tuned tries the window that the policy was tuned on, whose labels may have been
// corrected since. It reads more than Newest does.
func (p Prover) Tuned(ctx context.Context) (*Proof, error) {
	window := p.Grounds.Window
	span := Span{From: window.From.Add(-time.Microsecond), To: window.To}
	kinds := []store.Kind{store.DatedImport, store.UndatedImport}
	switch p.Grounds.Source {
	case sample.Imports:
	case sample.Pooled:
		kinds = append(kinds, live...)
	default:
		return p.proveLive(ctx, []Span{p.clip(span)}, proofLevel)
	}
	n := uint64(*window.N)
	if p.Grounds.Source == sample.Pooled {
		volume, err := p.Store.Volume(ctx, p.Group, span.From, span.To)
		if err != nil {
			return nil, err
		}
		n += volume.Decisions
	}
	r, err := p.draw(ctx, span, store.ShareFor(maxTried, n, maxScanned), kinds...)
	if err != nil {
		return nil, fmt.Errorf("trying the rules on their sample: %w", err)
	}
	proof := r.prove(span, false, p.Policy.Target.Alpha, proofLevel)
	if proof != nil {
		proof.Among, proof.Span = "items of its sample", Span{}
	}
	return proof, nil
}

func (p Prover) clip(s Span) Span {
	if s.From.Before(p.Grounds.Since) {
		s.From = p.Grounds.Since
	}
	return s
}

// proveLive also tries shadow answers, if the policy was learned from those.
func (p Prover) proveLive(ctx context.Context, spans []Span, level float64) (*Proof, error) {
	proof, err := p.prove(ctx, spans, level)
	if proof != nil || err != nil || p.Grounds.Source != sample.Shadow {
		return proof, err
	}
	p.shadow = true
	proof, err = p.prove(ctx, spans, level)
	if proof != nil {
		proof.Among += " that it shadowed"
	}
	return proof, err
}

// prove takes spans of which each lies within the one before.
func (p Prover) prove(ctx context.Context, spans []Span, level float64) (*Proof, error) {
	var all, audits reading
	for _, span := range spans {
		if !all.whole {
			volume, err := p.Store.Volume(ctx, p.Group, span.From, span.To)
			if err != nil {
				return nil, err
			}
			if p.shadow {
				volume = store.Volume{Decisions: volume.Shadows}
			}
			all, audits, err = p.read(ctx, span, volume, audits)
			if err != nil {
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
	all, err = p.draw(ctx, span, store.ShareFor(maxTried, v.Decisions, maxScanned), live...)
	switch {
	case err != nil, all.whole:
		return all, all, err
	case outer.whole:
		return all, outer, nil
	}
	audits, err = p.draw(ctx, span, min(1, maxTried/float64(v.Audits)), store.Audit, store.Marked)
	return all, audits, err
}

// draw reads a share of the decisions of some kinds.
func (p Prover) draw(ctx context.Context, span Span, share float64, kinds ...store.Kind) (reading, error) {
	q := store.AnswerQuery{
		Group: p.Group, Shadow: p.shadow, Second: sample.SecondOf(p.Policy),
		Kinds: kinds, From: span.From, To: span.To, Tag: Tag(p.Policy), Few: true, Share: share,
	}
	r := reading{observations{}, share == 1}
	judge := Judge{Policy: p.Policy, Question: p.Group.Question}
	err := sample.Read(ctx, p.Store, q, func(a *store.Answer, it labeled.Item) {
		t, ok := judge.Try(it)
		if counts, wrong := t.Optimistic(); ok && counts {
			r.observations[t.Bound] = append(r.observations[t.Bound], observation{a.TS, it.Case, wrong, t.Labeled, a.Kind == store.Audit || a.Kind == store.Marked})
		}
	})
	return r, err
}
