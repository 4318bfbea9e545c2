// Package sample chooses the decisions that a fit and a guarantee rest on.
// Whether a decision is chosen depends neither on its truth nor on what the gate
// did with it, and all have the same chance, unless the user vouches otherwise.
//
// A sample holds 2 million decisions or 50 million probabilities, and is halved by
// a hash of the id until it fits. With every decision labelled and over 16 million
// of them, it is drawn from the copies of one in 32. An import that is dated within
// ten minutes of its arrival counts as undated. When every imported row stands
// several times, as in a file that was joined to itself, one copy counts. Default
// labels are worked out afresh, so a sample follows a changed rule while the views
// keep what was stored.
package sample

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// ruleSource is that of the labels which the default rule gives.
const ruleSource = "rule"

// A Sample is the decisions that count, split.
type Sample struct {
	*labeled.Splits
	Design       Design
	Start        time.Time // before which no live decision could count
	Window       gate.Window
	Assumptions  []string      // that a guarantee must list
	LabelSources []LabelSource // the largest first
	Batches      []uuid.UUID   // that gave it a decision or a label
	TaggedSince  time.Time     // unless it is zero, the decisions before it had the Spec's tag far more or less often

	plan *plan
}

// A LabelSource is the share of a sample's labels that one key sent under one
// source. The default rule has the zero key.
type LabelSource struct {
	Source string
	KeyID  uuid.UUID
	Share  float64
}

// Load returns the sample, or a *BiasError. The same data and Spec give the same
// items in the same order.
func Load(ctx context.Context, st *store.Store, s Spec) (*Sample, error) {
	largest, err := loadLargest(ctx, st, s)
	if err != nil || largest.Design.Source != Imports || largest.Labeled() > 0 {
		return largest, err
	}
	s.onlyLive = true
	if live, err := loadLargest(ctx, st, s); err != nil || live.Labeled() > 0 {
		return live, err
	}
	return largest, nil
}

func loadLargest(ctx context.Context, st *store.Store, s Spec) (*Sample, error) {
	p, err := choose(ctx, st, s)
	if err == nil && s.Labels == RandomLabels {
		err = p.checkRandom(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("choosing the sample of %s: %w", s.Question.ID(), err)
	}
	return p.load(ctx, nil)
}

// LoadAfter returns the part of the sample that was not known at a cutoff: what
// a policy can be checked on, since it was not tuned on it.
func LoadAfter(ctx context.Context, st *store.Store, s Spec, known store.Cutoff) (*Sample, error) {
	var p *plan
	q, err := s.thinned(ctx, st, known)
	if err == nil {
		p, err = newPlan(ctx, st, s, q)
	}
	if err != nil {
		return nil, fmt.Errorf("choosing the new items of %s: %w", s.Question.ID(), err)
	}
	p.takeLargest()
	return p.load(ctx, nil)
}

// load takes the imports to leave out, or nil at first.
func (p *plan) load(ctx context.Context, passOver map[uuid.UUID]bool) (*Sample, error) {
	splits := labeled.NewSplits(p.Question.Type())
	sources, batches := map[LabelSource]int{}, map[uuid.UUID]bool{}
	hasLabels := map[uuid.UUID]bool{} // by import
	var tags tagging
	err := Read(ctx, p.store, p.query(), func(a *store.Answer, it labeled.Item) {
		if passOver[a.Batch] {
			return
		}
		splits.For(a.Split).Append(it)
		if p.Tag != "" {
			tags.add(a)
		}
		batches[a.Batch], batches[a.SecondBatch], batches[a.Label.Batch] = true, true, true
		hasLabels[a.Batch] = hasLabels[a.Batch] || it.Label != labeled.None
		if it.Label != labeled.None {
			sources[LabelSource{Source: cmp.Or(a.Label.Source, ruleSource), KeyID: a.Label.KeyID}]++
		}
	})
	if err != nil {
		return nil, fmt.Errorf("loading the sample of %s: %w", p.Question.ID(), err)
	}
	// An import with no label at all, such as a cascade's pairs, says nothing of the truth, and would count as wrong.
	unlabeled := map[uuid.UUID]bool{}
	for id, has := range hasLabels {
		if !has && id != uuid.Nil {
			unlabeled[id] = true
		}
	}
	if passOver == nil && len(unlabeled) > 0 && len(sources) > 0 {
		return p.load(ctx, unlabeled)
	}
	delete(batches, uuid.Nil)
	if p.design.Source == Imports {
		splits = withoutCopies(splits)
	}
	n := splits.Fit.Len() + splits.Tune.Len() + splits.Eval.Len()
	return &Sample{
		Splits: splits, Design: p.design, Start: p.Start(), Window: p.describe(n), plan: p,
		Assumptions:  p.assumptions(sources[LabelSource{Source: ruleSource}] > 0),
		LabelSources: shares(sources),
		Batches:      slices.SortedFunc(maps.Keys(batches), compareIDs),
		TaggedSince:  tags.steadySince(),
	}, nil
}

func compareIDs(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) }

func shares(counts map[LabelSource]int) []LabelSource {
	var total int
	for _, n := range counts {
		total += n
	}
	sources := make([]LabelSource, 0, len(counts))
	for source, n := range counts {
		source.Share = float64(n) / float64(total)
		sources = append(sources, source)
	}
	slices.SortFunc(sources, func(a, b LabelSource) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Source, b.Source), compareIDs(a.KeyID, b.KeyID))
	})
	return sources
}
