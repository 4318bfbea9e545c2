package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
)

// maxCounted is how far an alert counts the items that wait, unless the capacity is greater.
const maxCounted = 20_000

// overloads lists the questions that may have an alert, so that one is resolved
// even when its question has lost its settings.
type overloads struct {
	Schema    string   `json:"schema"`
	Questions []string `json:"questions"`
}

// tend looks after every project's queue.
func (s *Service) tend(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error { return s.tendProject(ctx, p.ID) })
}

func (s *Service) tendProject(ctx context.Context, project uuid.UUID) error {
	q, err := s.queue(ctx, project, "")
	if err != nil {
		return err
	}
	if q.claims.Schema != "" {
		// An idle queue, too, forgets the ids whose claims have run out.
		if _, err := s.amend(ctx, project, func(*claims, time.Time) error { return nil }); err != nil {
			return err
		}
	}
	events, err := q.overloaded(ctx)
	if err != nil {
		return err
	}
	return s.alarm(ctx, project, events)
}

// overloaded returns an event for each question with more than a day's work waiting.
func (q *queue) overloaded(ctx context.Context) (events []alert.Event, err error) {
	for id, r := range q.rules {
		if r.CapacityPerDay == nil {
			continue
		}
		one := *q
		one.question = id
		waiting, err := one.waiting(ctx, max(maxCounted, *r.CapacityPerDay))
		if err != nil {
			return nil, err
		}
		if waiting > *r.CapacityPerDay {
			count := strconv.Itoa(waiting)
			if waiting > maxCounted {
				count = "At least " + count
			}
			events = append(events, alert.Event{
				Topic:   topic(q.project, id),
				Summary: fmt.Sprintf("%s items of %s wait for review, and its capacity is %d a day", count, cmp.Or(r.name, id), *r.CapacityPerDay),
			})
		}
	}
	return events, nil
}

func topic(project uuid.UUID, questionID string) alert.Topic {
	return alert.Topic{Project: project, Kind: alert.ReviewCapacity, QuestionID: questionID}
}

// alarm raises the events and resolves the project's other alerts. A question
// is listed before its alert opens and until it is resolved, so a crash strands none.
func (s *Service) alarm(ctx context.Context, project uuid.UUID, events []alert.Event) error {
	key := db.Key{Kind: "review_overloads", Project: project}
	var before overloads
	if _, err := s.DB.Read(ctx, key, &before); err != nil {
		return err
	}
	var over []string
	for _, e := range events {
		over = append(over, e.QuestionID)
	}
	slices.Sort(over)
	for _, id := range before.Questions {
		if !slices.Contains(over, id) {
			if err := s.Alerts.Resolve(ctx, topic(project, id)); err != nil {
				return err
			}
		}
	}
	if !slices.Equal(over, before.Questions) {
		_, err := db.Update(ctx, s.DB, key, func(o *overloads, _ bool) error {
			*o = overloads{"review_overloads/1", over}
			return nil
		})
		if err != nil {
			return err
		}
	}
	var failures error
	for _, e := range events {
		failures = errors.Join(failures, s.Alerts.Raise(ctx, e))
	}
	return failures
}
