package policy

import (
	"context"
	"reflect"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

const maxSeriesAge = 365 * day

// A series is the refits of a group that share one δ.
type series struct {
	Schema   string         `json:"schema"`
	Started  time.Time      `json:"started"`
	Target   gate.Target    `json:"target"`
	Design   sample.Design  `json:"design"`
	Batches  []uuid.UUID    `json:"batches"` // that its last sample rested on
	Evidence compile.Series `json:"evidence"`
	Proposal uuid.UUID      `json:"proposal"` // its last, if any

	doc db.Document // as it was read
}

// resume returns the group's series with its whole sample so far, or a new series if that one has ended.
func (s *Learner) resume(ctx context.Context, g *group, d draw) (*series, draw, *sample.Sample, error) {
	last := new(series) // zero for a group that has had none
	doc, err := s.DB.Read(ctx, db.Key{Kind: "refit_series", Project: g.project, ID: g.Question.ID() + "/" + g.model}, last)
	if err != nil {
		return nil, d, nil, err
	}
	last.doc = doc
	withdrawn, err := s.Batches.Withdrawn(ctx, g.project, last.Batches)
	if err != nil {
		return nil, d, nil, err
	}
	target := g.Settings.Target
	if last.Evidence.Begun() && len(withdrawn) == 0 && reflect.DeepEqual(last.Target, *target) &&
		d.At.Sub(last.Started) < maxSeriesAge && !g.history().SuspendedAfter(last.Started) {
		whole := draw{At: d.At, WindowDays: 2 * maxWindowDays, Since: last.Design.From, Seed: d.Seed, Second: d.Second}
		items, err := s.load(ctx, g, whole, target)
		if err != nil || items.Design.Equal(last.Design) {
			return last, whole, items, err
		}
	}
	// The labels from before a violation stand for traffic that is gone.
	if found := g.history().Violation; found != nil {
		d.Since = found.From
		if !found.Ended.IsZero() {
			d.Since = found.Lasting()
		}
		// An owner who has compiled from a later time has said where today's traffic begins.
		if v := g.history().Active(); v != nil && v.Baseline != nil && v.Baseline.Since.After(d.Since) {
			d.Since = v.Baseline.Since
		}
	}
	items, err := s.load(ctx, g, d, target)
	if err != nil {
		return nil, d, nil, err
	}
	return &series{Schema: "refit_series/1", Started: d.At, Target: *target, Design: items.Design, doc: last.doc}, d, items, nil
}
