package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

var (
	// ErrUnfinished means that a database holds a part of another, and must not be served.
	ErrUnfinished = errors.New("a move to this database has not finished: run trimset move again")
	// ErrMoved means that the move has been made before.
	ErrMoved = errors.New("this folder has been moved to that database already")
)

var moveKey = db.Key{Kind: "move"}

// A move is the note, in the database that it fills, of how far it is.
type move struct {
	Schema string    `json:"schema"`
	Source uuid.UUID `json:"source"`
	Done   bool      `json:"done"`
}

// CheckWhole returns ErrUnfinished between the beginning and the end of a move to d.
func CheckWhole(ctx context.Context, d *db.DB) error {
	var m move
	if doc, err := d.Read(ctx, moveKey, &m); err != nil || !doc.Exists() || m.Done {
		return err
	}
	return ErrUnfinished
}

// Move copies all of a database that nobody writes to, known by the id source, into one with the same
// schema, and returns the number of decisions. checkUnused must fail if that one has anything to lose.
// What an interrupted move left is cleared first, since the source may have changed since.
func Move(ctx context.Context, from, to *Conn, source uuid.UUID, checkUnused func() error, progress func(table string)) (uint64, error) {
	_, err := db.Update(ctx, to.db, moveKey, func(m *move, exists bool) error {
		if m.Done && m.Source == source {
			return ErrMoved
		}
		if !exists || m.Done {
			if err := checkUnused(); err != nil {
				return err
			}
		}
		*m = move{Schema: "move/1", Source: source}
		return nil
	})
	if err != nil {
		return 0, err
	}
	if err := replaceTables(ctx, from, to, progress); err != nil {
		return 0, err
	}
	want, errFrom := from.Tally(ctx)
	got, errTo := to.Tally(ctx)
	if err := errors.Join(errFrom, errTo); err != nil {
		return 0, err
	}
	if got != want {
		return 0, fmt.Errorf("the server's %d decisions are not the %d that were sent, with their times of storing: %w", got.Decisions, want.Decisions, ErrUnfinished)
	}
	_, err = db.Update(ctx, to.db, moveKey, func(m *move, _ bool) error {
		m.Done = true
		return nil
	})
	return got.Decisions, err
}

func replaceTables(ctx context.Context, from, to *Conn, progress func(table string)) error {
	all, errAll := from.tables(ctx)
	copied, errCopied := from.Tables(ctx)
	nodes, errNodes := to.db.Nodes(ctx)
	if err := errors.Join(errAll, errCopied, errNodes); err != nil {
		return err
	}
	rowsOf := func(table string) string {
		if table == documents {
			return "kind != '" + moveKey.Kind + "'"
		}
		return "true"
	}
	for _, t := range all {
		if _, err := to.db.Purge(ctx, t.Name, rowsOf(t.Name)); err != nil {
			return err
		}
	}
	for _, table := range copied {
		if len(nodes) > 0 && db.IsPerShard(table) {
			continue // Each shard sums up the rows that it is dealt.
		}
		progress(table)
		if err := from.copyTo(ctx, to, table, rowsOf(table)); err != nil {
			return err
		}
	}
	return nil
}
