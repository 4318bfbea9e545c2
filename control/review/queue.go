package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A queue is one project's items, by its settings and claims at one moment.
type queue struct {
	store     *store.Store
	questions *question.Service
	project   uuid.UUID
	question  string // the id of the only question or family that is searched, or ""
	now       time.Time
	rules     map[string]rule // by the id of a question or a family; under "" for all others
	claims    claims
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
		wait := set.LabelHorizonDays
		if set.DefaultRule != nil {
			wait = max(wait, set.DefaultRule.AfterDays)
		}
		r.days.Audit = wait + r.DeadlineDays + set.WindowDays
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
	q := &queue{store: store.New(s.DB), questions: s.Questions, project: project, now: change.Now()}
	if ref != "" {
		found, err := s.Questions.Find(ctx, project, ref)
		if err != nil {
			return nil, err
		}
		q.question = found.Question.ID()
	}
	var catalog question.Catalog
	if err := read(ctx, s.DB, db.Key{Kind: question.CatalogKind, Project: project}, &catalog); err != nil {
		return nil, err
	}
	var err error
	q.rules = make(map[string]rule, len(catalog.Entries)+1)
	if q.rules[""], err = ruleOf(question.Entry{}); err != nil {
		return nil, err
	}
	for id, entry := range catalog.Entries {
		if q.rules[id], err = ruleOf(entry); err != nil {
			return nil, fmt.Errorf("reading the settings of %s: %w", id, err)
		}
	}
	if err := read(ctx, s.DB, claimsKey(project), &q.claims); err != nil {
		return nil, err
	}
	q.claims.expire(q.now)
	return q, nil
}

// read decodes a document into v, which it leaves alone if there is none.
func read(ctx context.Context, d *db.DB, key db.Key, v any) error {
	doc, err := d.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(doc.Body, v); err != nil {
		return fmt.Errorf("decoding a %s document: %w", key.Kind, err)
	}
	return nil
}
