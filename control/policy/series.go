package policy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/goccy/go-json"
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
	last, err := s.series(ctx, g)
	if err != nil {
		return nil, d, nil, err
	}
	withdrawn, err := s.Batches.Withdrawn(ctx, g.project, last.Batches)
	if err != nil {
		return nil, d, nil, err
	}
	target := g.settings.Target
	if last.Evidence.Begun() && len(withdrawn) == 0 && reflect.DeepEqual(last.Target, *target) &&
		d.At.Sub(last.Started) < maxSeriesAge && !g.history().SuspendedAfter(last.Started) {
		whole := draw{At: d.At, WindowDays: 2 * maxWindowDays, Since: last.Design.From, Seed: d.Seed}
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

// series returns a zero one for a group that has had none.
func (s *Learner) series(ctx context.Context, g *group) (*series, error) {
	key, stored := db.Key{Kind: "refit_series", Project: g.project, ID: g.Question.ID() + "/" + g.model}, new(series)
	doc, err := s.DB.Get(ctx, key)
	if err == nil {
		err = json.Unmarshal(doc.Body, stored)
	}
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return nil, fmt.Errorf("reading the series of %s: %w", key.ID, err)
	}
	stored.doc, stored.doc.Key = doc, key
	return stored, nil
}

// save fails if another refit of the group has got in between, and the job is then tried again.
func (s *Learner) save(ctx context.Context, next *series) (err error) {
	next.doc.Body, err = json.Marshal(next)
	if err == nil {
		_, err = s.DB.Swap(ctx, next.doc)
	}
	return err
}
