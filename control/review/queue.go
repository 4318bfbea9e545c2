package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// maxOverdue is how many of a project's newest decisions are searched even
	// though they are past every deadline. Of older ones, only the audits are.
	maxOverdue = 2_000_000
	day        = 24 * time.Hour
)

// A queue is one project's items, by its settings and claims at one moment.
type queue struct {
	store    *store.Store
	project  uuid.UUID
	question string // the id of the only question or family that is searched, or ""
	now      time.Time
	rules    map[string]rule // by the id of a question or a family; under "" for all others
	claims   claims
}

// A rule is what a question's settings say about review.
type rule struct {
	question.Review
	name string
	days store.ReviewDays
}

// ruleOf keeps an audit item open for as long as a sample can hold it, since
// even a late label is better than being counted as wrong.
func ruleOf(e question.Entry) (rule, error) {
	set, err := e.Settings(new(wire.Question)) // no setting that is read here depends on the question
	r := rule{Review: set.Review, name: e.Name}
	if r.QueueAudit {
		r.days.Audit = set.LabelWaitDays() + r.DeadlineDays + set.WindowDays
	}
	if r.QueueEscalated {
		r.days.Escalation = r.DeadlineDays
	}
	return r, err
}

func (q *queue) takesEscalations() bool {
	for _, r := range q.rules {
		if r.QueueEscalated {
			return true
		}
	}
	return false
}

// stored returns the queue as the store reads it.
func (q *queue) stored() store.ReviewQueue {
	days := make(map[string]store.ReviewDays, len(q.rules))
	for id, r := range q.rules {
		days[id] = r.days
	}
	return store.ReviewQueue{
		Project: q.project, Now: q.now, Days: days,
		Held: slices.Collect(maps.Keys(q.claims.Held)), Skipped: slices.Collect(maps.Keys(q.claims.Skipped)),
	}
}

// search returns the first items in any of some states that follow a position, which may be nil:
// n or more, if there are so many. It is of the decisions that are within a deadline, or among
// the newest maxOverdue, and of all open audits, which count as wrong until they are labelled.
func (q *queue) search(ctx context.Context, states []State, after *page.Position, n int) ([]store.ReviewItem, error) {
	var deadline, longest int
	for _, r := range q.rules {
		deadline = max(deadline, r.DeadlineDays)
		longest = max(longest, r.days.Audit, r.days.Escalation)
	}
	ago := func(days int) time.Time { return q.now.Add(-time.Duration(days) * day) }
	since, cut, err := q.store.ReviewHorizon(ctx, q.project, ago(deadline), ago(longest), maxOverdue)
	if err != nil {
		return nil, err
	}
	f := store.ReviewSearch{Question: q.question, Since: since}
	if cut {
		f.AuditsSince = ago(longest)
	}
	for _, state := range states {
		f.States = append(f.States, string(state))
	}
	if after != nil {
		f.After = &store.ReviewItem{Rank: after.Time.UnixMicro(), Tiebreak: after.ID}
	}
	return q.store.SearchReview(ctx, q.stored(), f, n)
}

// position has the rank where other lists have a time.
func position(i store.ReviewItem) page.Position {
	return page.Position{Time: time.UnixMicro(i.Rank), ID: i.Tiebreak}
}

// waiting counts the items that are open. Once it has found more than enough, it may stop.
func (q *queue) waiting(ctx context.Context, enough int) (int, error) {
	found, err := q.search(ctx, open, nil, enough+1)
	return len(found), err
}

// ruleFor prefers a question's own settings to its family's, as the gate does.
func (q *queue) ruleFor(questionID, familyID string) rule {
	if r, ok := q.rules[questionID]; ok {
		return r
	}
	if r, ok := q.rules[familyID]; ok {
		return r
	}
	return q.rules[""]
}

// queue returns a project's queue, narrowed to a question unless ref is empty.
func (s *Service) queue(ctx context.Context, project uuid.UUID, ref string) (*queue, error) {
	q := &queue{store: store.New(s.DB), project: project, now: change.Now()}
	if ref != "" {
		found, err := s.Questions.Lookup(ctx, project, ref)
		if err != nil {
			return nil, err
		}
		q.question = found.Question.ID()
	}
	catalog, err := s.Questions.Catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	q.rules = make(map[string]rule, len(catalog.Entries)+1)
	q.rules[""], err = ruleOf(question.Entry{})
	if err != nil {
		return nil, err
	}
	for id, entry := range catalog.Entries {
		q.rules[id], err = ruleOf(entry)
		if err != nil {
			return nil, fmt.Errorf("reading the settings of %s: %w", id, err)
		}
	}
	if _, err := s.DB.Read(ctx, claimsKey(project), &q.claims); err != nil {
		return nil, err
	}
	q.claims.expire(q.now)
	return q, nil
}
