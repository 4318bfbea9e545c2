package review

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A queue is one project's items, by its settings and claims at one moment.
type queue struct {
	db        *db.DB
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
	// For how many days each kind of item stays open. 0 keeps it out of the queue.
	auditDays, escalationDays int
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
		r.auditDays = wait + r.DeadlineDays + set.WindowDays
	}
	if r.QueueEscalated {
		r.escalationDays = r.DeadlineDays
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
	q := &queue{db: s.DB, questions: s.Questions, project: project, now: change.Now()}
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
