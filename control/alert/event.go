package alert

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

const maxSummary = 1000 // characters

var errNothingToDo = errors.New("nothing to do")

// A Topic is one condition that can hold or not. It has at most one unresolved
// alert, except that each one-off event has its own.
type Topic struct {
	Project    uuid.UUID
	Kind       Kind
	QuestionID string // empty when it concerns the whole project
	Subject    string // what else tells two apart, such as a model or an upstream
}

func (t Topic) key() db.Key {
	about := sha256.Sum256(fmt.Appendf(nil, "%q%q", t.QuestionID, t.Subject))
	return db.Key{Kind: threadKind, Project: t.Project, ID: fmt.Sprintf("%s/%x", t.Kind, about[:16])}
}

// An Event says that a topic's condition holds.
type Event struct {
	Topic
	ReportID uuid.UUID // zero when there is no report
	Summary  string    // names and numbers, never a state or a tag's value
	Model    string    // empty when it concerns no one model
	// Routine says of a one-off event that it asks nothing of anyone. Channels are told, and its alert is resolved at once.
	Routine bool
}

// Raise opens the topic's alert, or brings the unresolved one up to date. Each
// policy_changed opens an alert in place of the last, and each silent_upgrade opens
// one if its summary is not that of the one before.
func (s *Service) Raise(ctx context.Context, e Event) error {
	if severities[e.Kind] == "" {
		return fmt.Errorf("raising an alert: %q is not a kind", e.Kind)
	}
	rules, err := s.covering(ctx, e.Topic)
	if err != nil {
		return fmt.Errorf("raising %s: %w", e.Kind, err)
	}
	e.Summary = oneLine(e.Summary)
	_, err = db.Update(ctx, s.DB, e.key(), func(t *thread, _ bool) error {
		t.raise(e, rules, s.now())
		return nil
	})
	if err != nil {
		return fmt.Errorf("raising %s: %w", e.Kind, err)
	}
	return nil
}

// Resolve ends the topic's alert, if it has one. If not, it costs one read by
// primary key. One-off events end by themselves, and it leaves them alone.
func (s *Service) Resolve(ctx context.Context, t Topic) error { return s.resolve(ctx, t, 0) }

// resolve is Resolve for an alert that has not been raised for some time.
func (s *Service) resolve(ctx context.Context, topic Topic, quiet time.Duration) error {
	if topic.Kind.oneOff() {
		return nil
	}
	return s.resolveThread(ctx, topic.key(), quiet)
}

func (s *Service) resolveThread(ctx context.Context, key db.Key, quiet time.Duration) error {
	_, err := db.Update(ctx, s.DB, key, func(t *thread, _ bool) error {
		alert, now := t.last(), s.now()
		if alert == nil || alert.Status == Resolved || quiet > 0 && now.Sub(t.RaisedAt) < quiet {
			return errNothingToDo
		}
		t.resolve(alert, now)
		return nil
	})
	if err != nil && !errors.Is(err, errNothingToDo) {
		return fmt.Errorf("resolving %s: %w", key.ID, err)
	}
	return nil
}

// oneLine keeps a name in a summary from passing for a line of the message.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", maxSummary, text))
}

// optional returns nil for a zero value.
func optional[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
