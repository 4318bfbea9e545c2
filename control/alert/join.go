package alert

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
)

const (
	// An outcome is late once it has waited joinGrace for its decision, and
	// counts for joinWindow from then on.
	joinGrace  = time.Hour
	joinWindow = 24 * time.Hour
	// maxJoinChecked is how many outcomes a check looks up, newest first.
	maxJoinChecked = 10_000
	// A backlog needs both, so that a few stray outcomes raise nothing.
	minHeld      = 20
	minHeldShare = 0.05
)

// A waiter is what an outcome says of its decision: an id, or a reference and a question.
type waiter struct {
	DecisionID   uuid.UUID `ch:"decision_id"`
	Ref          string    `ch:"external_ref"`
	QuestionID   string    `ch:"question_id"`
	QuestionName string    `ch:"question_name"`
}

func (s *Service) checkBacklogs(ctx context.Context) error {
	return s.eachProject(ctx, func(id uuid.UUID) error {
		held, checked, err := s.countHeld(ctx, id)
		if err != nil {
			return fmt.Errorf("counting the held outcomes of project %s: %w", id, err)
		}
		topic := Topic{Project: id, Kind: JoinBacklog}
		if held < minHeld || float64(held) < minHeldShare*float64(checked) {
			return s.Resolve(ctx, topic)
		}
		return s.Raise(ctx, Event{Topic: topic, Summary: fmt.Sprintf(
			"%d of %d recent outcomes have waited over an hour for their decision. Check their decision_id, or their external_ref and question.", held, checked)})
	})
}

func (s *Service) countHeld(ctx context.Context, project uuid.UUID) (held, checked int, err error) {
	var waiters []waiter
	end := s.now().Add(-joinGrace)
	err = s.DB.Select(ctx, &waiters, `
		SELECT decision_id, external_ref, question_id, question_name FROM outcome_rows FINAL
		WHERE project_id = ? AND received_at >= ? AND received_at < ? ORDER BY received_at DESC LIMIT ?`,
		project, end.Add(-joinWindow), end, maxJoinChecked)
	if err != nil || len(waiters) == 0 {
		return 0, 0, err
	}
	arrived, err := s.arrivals(ctx, project, waiters)
	if err != nil {
		return 0, 0, err
	}
	for _, w := range waiters {
		if !arrived[waiter{DecisionID: w.DecisionID}] &&
			!arrived[waiter{Ref: w.Ref, QuestionID: w.QuestionID}] && !arrived[waiter{Ref: w.Ref, QuestionName: w.QuestionName}] {
			held++
		}
	}
	return held, len(waiters), nil
}

// arrivals returns each way to name the stored decisions that the waiters may mean.
func (s *Service) arrivals(ctx context.Context, project uuid.UUID, waiters []waiter) (map[waiter]bool, error) {
	var ids []uuid.UUID
	var refs []string
	for _, w := range waiters {
		if w.Ref == "" {
			ids = append(ids, w.DecisionID)
		} else {
			refs = append(refs, w.Ref)
		}
	}
	var byID, byRef []waiter
	locating, located, args := locate.ByID(ctx, project, ids)
	if err := s.DB.Select(locating, &byID, "SELECT DISTINCT decision_id FROM decision_rows WHERE "+located, args...); err != nil {
		return nil, err
	}
	err := s.DB.Select(db.WithList(ctx, "refs", refs), &byRef, `
		SELECT DISTINCT external_ref, way.1 AS question_id, way.2 AS question_name FROM (
			SELECT external_ref, arrayJoin(CAST([(question_id, ''), (family_id, ''), ('', question_name)], 'Array(Tuple(String, String))')) AS way
			FROM decision_refs WHERE project_id = ? AND external_ref IN refs AND NOT shadow)
		WHERE way != ('', '')`, project)
	arrived := map[waiter]bool{}
	for _, w := range append(byID, byRef...) {
		arrived[w] = true
	}
	return arrived, err
}
