// Package batch names sets of decisions and outcomes that were sent together,
// such as the rows of a file, so that they can be taken back together.
//
// A batch is stored before any of its rows, and each row carries its id. So a
// batch can be withdrawn however far its sender got.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// MaxNameLen is the most characters in a batch's name.
const MaxNameLen = 128

// MaxOverlaps is the most batches that one can say it overlaps.
const MaxOverlaps = 1000

const (
	kind   = "batch"
	schema = "batch/1"
)

var errUnknown = problem.NotFound.Errorf("this project has no such batch")

// A State is how far a batch has come. Only an open one takes rows.
type State string

// The states.
const (
	Open      State = "open"
	Closed    State = "closed"
	Withdrawn State = "withdrawn"
)

// A Batch is a named set of decisions and outcomes. Its id sorts by its creation.
type Batch struct {
	ID         uuid.UUID   `json:"batch_id"`
	Name       string      `json:"name"` // which others may have too
	State      State       `json:"state"`
	KeyID      uuid.UUID   `json:"key_id"`
	CreatedAt  time.Time   `json:"created_at"`
	Counts     *Counts     `json:"counts"` // when it ceased to be open
	Withdrawal *Withdrawal `json:"withdrawal"`
	Overlaps   []uuid.UUID `json:"overlaps,omitempty"` // the batches that had stored some of its file's rows
}

// Counts are the rows that a batch added. A duplicate belongs to the batch that stored it first.
type Counts struct {
	Decisions uint64 `json:"decisions"`
	Outcomes  uint64 `json:"outcomes"`
}

// Void reports whether b came to nothing. Only its id finds it then.
func (b Batch) Void() bool { return b.State == Closed && b.Counts != nil && *b.Counts == Counts{} }

type document struct {
	Schema string `json:"schema"`
	Batch
}

// A Service keeps the batches.
type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Questions *question.Service
	Changed   change.Hook

	// OnWithdraw is called after a batch is marked as withdrawn
	// and before its rows are deleted. It must be safe to repeat, and to run twice at once.
	OnWithdraw func(ctx context.Context, a change.Actor, id uuid.UUID, name string) error
}

// An OpenRequest asks for a new batch.
type OpenRequest struct {
	Name     string      `json:"name"`
	Overlaps []uuid.UUID `json:"overlaps,omitempty"`
}

// CheckName returns what is wrong with a name, as a predicate.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > MaxNameLen || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("must have 1 to %d characters, and no control character", MaxNameLen)
	}
	return nil
}

// NameAfter returns the name for the batch of a file.
func NameAfter(file string) string {
	return fmt.Sprintf("%.*s", MaxNameLen, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, file))
}

// Open stores a new batch, for the actor's key to send rows into.
func (s *Service) Open(ctx context.Context, a change.Actor, r OpenRequest) (Batch, error) {
	if err := CheckName(r.Name); err != nil {
		return Batch{}, problem.At("/name", "%v", err)
	}
	if len(r.Overlaps) > MaxOverlaps {
		return Batch{}, problem.At("/overlaps", "must have at most %d ids", MaxOverlaps)
	}
	b := Batch{ID: uuid.Must(uuid.NewV7()), Name: r.Name, State: Open, KeyID: a.KeyID, CreatedAt: change.Now(), Overlaps: r.Overlaps}
	if err := s.DB.Write(ctx, db.Document{Key: key(a.Project, b.ID)}, document{schema, b}); err != nil {
		return Batch{}, err
	}
	return b, s.announce(ctx, a, "batch.open", b)
}

// Into runs insert, which stores rows that have a batch's id, if the batch is
// open to the actor. The zero id is no batch, and always is.
//
// A withdrawal marks the batch and then looks for rows. An insert stores its
// rows and then looks at the batch. So one of them always sees the other.
func (s *Service) Into(ctx context.Context, a change.Actor, id uuid.UUID, insert func() error) error {
	if id == uuid.Nil {
		return insert()
	}
	b, err := s.get(ctx, a.Project, id)
	switch {
	case err != nil:
		return err
	case b.KeyID != a.KeyID:
		return problem.Forbidden.Errorf("only the key that opened a batch may send into it")
	case b.State != Open:
		return b.refusal()
	}
	failure := insert() // which may have stored rows all the same
	b, err = s.get(ctx, a.Project, id)
	if err != nil || b.State != Withdrawn {
		return errors.Join(failure, err)
	}
	withdrawer := a
	withdrawer.KeyID = b.Withdrawal.KeyID
	if _, err := s.Jobs.Start(ctx, withdrawer, jobKind, order{id, *b.Withdrawal}); err != nil {
		return err
	}
	return b.refusal()
}

// Overlap notes that other batches hold rows that were sent into one, so that their withdrawal names it. The zero id is no batch.
func (s *Service) Overlap(ctx context.Context, project, id uuid.UUID, others []uuid.UUID) error {
	others = slices.DeleteFunc(slices.Clone(others), func(other uuid.UUID) bool { return other == uuid.Nil || other == id })
	if id == uuid.Nil || len(others) == 0 {
		return nil
	}
	_, err := s.update(ctx, project, id, func(b *Batch) {
		for _, other := range others {
			if len(b.Overlaps) < MaxOverlaps && !slices.Contains(b.Overlaps, other) {
				b.Overlaps = append(b.Overlaps, other)
			}
		}
	})
	return err
}

func (b Batch) refusal() error {
	return problem.IllegalTransition.Errorf("the batch %q is %s, and takes nothing more", b.Name, b.State)
}

// Close counts what an open batch holds, and lets it take no more. Any other stays as it is.
func (s *Service) Close(ctx context.Context, a change.Actor, id uuid.UUID) (Batch, error) {
	b, err := s.get(ctx, a.Project, id)
	if err != nil || b.State != Open {
		return b, err
	}
	b, err = s.counted(ctx, a.Project, b)
	if err != nil {
		return Batch{}, err
	}
	counts := b.Counts
	b, err = s.update(ctx, a.Project, id, func(b *Batch) {
		if b.State == Open {
			b.State, b.Counts = Closed, counts
		}
	})
	if err != nil {
		return Batch{}, err
	}
	return b, s.announce(ctx, a, "batch.close", b)
}

// counted returns b with its counts, which are those so far if it has none yet.
func (s *Service) counted(ctx context.Context, project uuid.UUID, b Batch) (Batch, error) {
	if b.Counts != nil {
		return b, nil
	}
	extent, err := store.New(s.DB).MeasureBatch(ctx, project, b.ID)
	b.Counts = &Counts{extent.Decisions, extent.Outcomes}
	return b, err
}

func (s *Service) announce(ctx context.Context, a change.Actor, action string, b Batch) error {
	return s.Changed(ctx, change.Change{Actor: a, Action: action, Target: b.ID.String(), After: b})
}

func key(project, id uuid.UUID) db.Key { return db.Key{Kind: kind, Project: project, ID: id.String()} }

func (s *Service) get(ctx context.Context, project, id uuid.UUID) (b Batch, err error) {
	doc, err := s.DB.Read(ctx, key(project, id), &b)
	if err == nil && !doc.Exists() {
		err = errUnknown
	}
	return b, err
}

func (s *Service) update(ctx context.Context, project, id uuid.UUID, edit func(*Batch)) (Batch, error) {
	doc, err := db.Update(ctx, s.DB, key(project, id), func(doc *document, exists bool) error {
		if !exists {
			return errUnknown
		}
		edit(&doc.Batch)
		return nil
	})
	return doc.Batch, err
}
