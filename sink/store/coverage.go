package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

const (
	// maxPaths bounds what Coverage returns, since a family may select any number of options.
	maxPaths = 1000
	// coverageItems tell the share that has a label to a few parts in a thousand.
	coverageItems = 50_000
)

// A Path is the decisions of one model that led to one action.
type Path struct {
	ModelServed      string   `json:"model_served"`
	Action           *string  `json:"action"` // the action taken, or the verdict where there is none
	Decisions        uint64   `json:"decisions"`
	Matured          uint64   `json:"matured"` // old enough for a label to have come
	Labeled          uint64   `json:"labeled"`
	AuditedLabeled   uint64   `json:"audited_labeled"`
	MedianDelayHours *float64 `json:"median_delay_hours"`
}

// Coverage counts the primary decisions of a question or a family, and their labels, the
// busiest path first. A decision matures after waitDays, and an audit reviewDays later.
// Of very many it reads only a share, and scales the counts up.
func (s *Store) Coverage(ctx context.Context, project uuid.UUID, q *wire.Question, waitDays, reviewDays int) (paths []Path, share float64, err error) {
	g := Group{Project: project, Question: q}
	share, err = s.PageShare(ctx, g, time.Time{}, time.Now().Add(time.Hour), coverageItems)
	if err == nil {
		paths, err = s.coverage(ctx, g, share, waitDays, reviewDays)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("counting the labels of %s: %w", q.ID(), err)
	}
	return paths, share, nil
}

// A step is one decision of a path.
type step struct {
	ts             time.Time
	audit, matured bool
	subject        int
}

func (s *Store) coverage(ctx context.Context, g Group, share float64, waitDays, reviewDays int) ([]Path, error) {
	var (
		subjects []Subject
		byPath   = map[[2]string][]step{}
		t        Target
		path     [2]string
		next     step
	)
	p := g.params(share)
	p["wait"], p["review"] = waitDays, reviewDays
	err := s.eachRow(ctx, `
		SELECT decision_id, external_ref, question_id, family_id, question_name, model_served,
			multiIf(a.action_taken != '', a.action_taken, r.action_taken != '', r.action_taken, verdict),
			ts, toBool(if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit)) AS audited,
			toBool(ts <= now64(6) - toIntervalDay(@wait + if(audited, @review, 0)))
		FROM (SELECT *, seniority FROM `+drawnRows(share)+` AND empty(shadow_of)) AS r
		LEFT ANY JOIN (SELECT decision_id, action_taken, audit FROM action_rows FINAL WHERE project_id = @project AND `+drawn+`) AS a USING (decision_id)
		ORDER BY r.seniority DESC LIMIT 1 BY ts, decision_id
		SETTINGS use_skip_indexes = 0, `+labelSettings,
		p, []any{&t.ID, &t.Ref, &t.QuestionID, &t.FamilyID, &t.AskedAs, &path[0], &path[1], &next.ts, &next.audit, &next.matured}, func() error {
			next.subject = len(subjects)
			subjects, byPath[path] = append(subjects, Subject{t.QuestionID, t}), append(byPath[path], next)
			return nil
		})
	if err != nil {
		return nil, err
	}
	m, err := s.newMatcher(ctx, g.Project, subjects, matching{n: 1})
	if err != nil {
		return nil, err
	}
	paths := []Path{}
	for _, key := range slices.SortedFunc(maps.Keys(byPath), func(a, b [2]string) int {
		return cmp.Or(len(byPath[b])-len(byPath[a]), slices.Compare(a[:], b[:]))
	}) {
		path := sumUp(byPath[key], share, func(s step) *storedOutcome { return m.current(subjects[s.subject]) })
		path.ModelServed, path.Action = key[0], unlessZero(&key[1])
		paths = append(paths, path)
	}
	return paths[:min(len(paths), maxPaths)], nil
}

func sumUp(steps []step, share float64, label func(step) *storedOutcome) (p Path) {
	var matured, labeled, audited int
	var delays []time.Duration
	for _, s := range steps {
		if s.matured {
			matured++
		}
		if o := label(s); o != nil {
			labeled++
			if o.ObservedAt.After(s.ts) { // One that was imported with its answer has no delay to tell.
				delays = append(delays, o.ObservedAt.Sub(s.ts))
			}
			if s.audit {
				audited++
			}
		}
	}
	scaled := func(n int) uint64 { return uint64(math.Round(float64(n) / share)) }
	p.Decisions, p.Matured, p.Labeled, p.AuditedLabeled = scaled(len(steps)), scaled(matured), scaled(labeled), scaled(audited)
	if n := len(delays); n > 0 {
		slices.Sort(delays)
		p.MedianDelayHours = new(math.Round(50*(delays[(n-1)/2].Hours()+delays[n/2].Hours())) / 100)
	}
	return p
}
