// Package sample chooses the decisions that a fit and a guarantee rest on.
// Whether a decision is chosen depends neither on its truth nor on what the gate
// did with it, unless the user vouches that the labelled ones are a random sample.
package sample

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
	"trimset.dev/trimset/wire"
)

// GroupSQL is the id of the question that the gate would find for a row among
// the list known, or else of the one that was asked.
const GroupSQL = `if(question_id NOT IN known AND family_id IN known, family_id, question_id)`

// The values of Spec.Labels.
const (
	allLabeled    = "all"
	randomLabeled = "random"
)

// leastLabeledPercent of the decisions made with no policy need a label for those to count.
const leastLabeledPercent = 95

// A Spec names a group of decisions, and holds its question's settings.
type Spec struct {
	Project  uuid.UUID
	Question *wire.Question // may be a family
	Model    string

	Now        time.Time
	WindowDays int
	Seed       uint64 // of the split
	MaxItems   uint64 // if fewer will do than a sample may hold

	HorizonDays        int
	ReviewDeadlineDays int
	Labels             string // "", "all" or "random"
	DefaultRule        *DefaultRule
}

// A Sample is the decisions that count, split.
type Sample struct {
	*labeled.Splits
	Window       gate.Window
	Assumptions  []string      // that a guarantee must list
	LabelSources []LabelSource // the largest first

	db   *db.DB
	spec Spec
	left omissions // as far as they were seen on the way
}

// Advice says why decisions were left out and the ways out, if any were. It counts all of the group's.
func (s *Sample) Advice(ctx context.Context) (string, error) {
	all, err := takeCensus(ctx, s.db, s.spec, s.spec.window())
	left := s.left
	if left.young, left.old = all[young].N, all[old].N; s.spec.Labels == "" {
		left.gated = all[gated].N
	}
	return left.advice(s.spec), err
}

// A LabelSource is the share of a sample's labels that one key sent under one
// source. The default rule has the zero key.
type LabelSource struct {
	Source string
	KeyID  uuid.UUID
	Share  float64
}

// Load returns the sample. The same data and Spec give the same items in the same order.
func Load(ctx context.Context, d *db.DB, s Spec) (*Sample, error) {
	sample, err := load(ctx, d, s, s.window())
	if err != nil {
		return nil, fmt.Errorf("loading the sample of %s: %w", s.Question.ID(), err)
	}
	return sample, nil
}

// LoadPast returns the part of the sample that is past a cutoff: what a policy
// can be checked on, since it was not tuned on it.
func LoadPast(ctx context.Context, d *db.DB, s Spec, c Cutoff) (*Sample, error) {
	w := s.window()
	w.past = &c
	return load(ctx, d, s, w)
}

func load(ctx context.Context, d *db.DB, s Spec, w window) (_ *Sample, err error) {
	if s.Labels == "" {
		if w.likely, err = locate.AuditsAreListed(ctx, d, s.Project); err != nil {
			return nil, err
		}
	}
	c, err := takeCensus(ctx, d, s, w)
	if err != nil {
		return nil, err
	}
	kinds := []kind{imported, audited, ungated}
	if s.Labels != "" {
		kinds = append(kinds, gated)
	}
	it, err := read(ctx, d, s, w, c, kinds)
	if err != nil {
		return nil, err
	}
	// Counting the labels beforehand would cost every sample a second join.
	noPolicy := it.noPolicy
	tooFew := s.Labels == "" && c[ungated].N > 0 && 100*noPolicy.labeled < leastLabeledPercent*noPolicy.all
	if tooFew {
		kinds = []kind{imported, audited}
		if it, err = read(ctx, d, s, w, c, kinds); err != nil {
			return nil, err
		}
	}

	chosen := c.sum(kinds...)
	var left omissions
	if tooFew {
		left.noPolicy = noPolicy
	}
	if it.count < s.limit(chosen) {
		left.rest = chosen.N - min(it.count, chosen.N)
	}
	return &Sample{
		Splits:       it.splits,
		Window:       w.describe(chosen, it.count),
		Assumptions:  assumptions(s, it),
		LabelSources: it.labelSources(),
		db:           d, spec: s, left: left,
	}, nil
}
