// Package doctor tries on a real server what trimset's promises rest on. It
// writes only under a project id of its own, and deletes that again.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink/db"
)

const (
	rivals, rounds = 8, 5
	rows           = 64 // enough to reach every shard
	// maxSkew is a quarter of a job's lease.
	maxSkew = 5 * time.Second
)

// A Finding is the result of one trial.
type Finding struct {
	Name   string
	Detail string // what was seen, if all is well
	Err    error
}

type exam struct {
	*db.DB
	project uuid.UUID
}

// Examine runs the trials. It stops after a failure that leaves the rest without meaning.
func Examine(ctx context.Context, d *db.DB) iter.Seq[Finding] {
	e := exam{d, uuid.New()}
	return func(yield func(Finding) bool) {
		for _, trial := range []struct {
			name  string
			run   func(context.Context) (string, error)
			vital bool
		}{
			{"schema", e.schema, true},
			{"servers", e.servers, true},
			{"grants", e.grants, false},
			{"deduplication", e.deduplication, false},
			{"compare-and-swap", e.swaps, false},
			{"deletion", e.deletion, false},
		} {
			detail, err := trial.run(ctx)
			if !yield(Finding{trial.name, detail, err}) || err != nil && trial.vital {
				return
			}
		}
	}
}

func (e exam) schema(ctx context.Context) (string, error) { return "up to date", e.CheckSchema(ctx) }

func (e exam) servers(ctx context.Context) (string, error) {
	replicas, err := e.Replicas(ctx)
	var seen []string
	for _, r := range replicas {
		var version, engine string
		var now time.Time
		address := r.Options().Addr[0]
		err := r.QueryRow(ctx, "SELECT version(), now64(3), engine FROM system.tables WHERE database = currentDatabase() AND name = 'decision_rows'").
			Scan(&version, &now, &engine)
		if err != nil {
			return "", fmt.Errorf("%s does not answer, or lacks the tables that trimset migrate makes: %w", address, err)
		}
		if skew := time.Since(now).Abs(); skew > maxSkew {
			return "", fmt.Errorf("the clock of %s is %s from this machine's", address, skew.Round(time.Second))
		}
		seen = append(seen, fmt.Sprintf("%s (%s, %s)", address, version, engine))
	}
	return strings.Join(seen, ", "), err
}

// grants leaves out those for migrating, which another user may do.
func (e exam) grants(ctx context.Context) (string, error) {
	replicas, err := e.Replicas(ctx)
	if err != nil {
		return "", err
	}
	for _, d := range append(replicas, e.DB) {
		own := " ON `" + d.Name() + "`.*"
		for _, grant := range []string{"SELECT" + own, "INSERT" + own, "ALTER DELETE" + own, "ALTER UPDATE" + own, "SYSTEM CLEANUP" + own, "SELECT ON system.parts"} {
			var held uint8
			if err := d.QueryRow(ctx, "CHECK GRANT "+grant).Scan(&held); err != nil {
				return "", err
			}
			if held == 0 {
				return "", fmt.Errorf("%s lacks GRANT %s", d.Options().Addr[0], grant)
			}
		}
	}
	return "all that a gateway needs", nil
}

// deduplication sends other rows under a used token, since a merge would hide a true repeat.
func (e exam) deduplication(ctx context.Context) (string, error) {
	now, ids := time.Now(), make([]uuid.UUID, rows)
	for i := range ids {
		ids[i] = uuid.New()
	}
	for try := range 2 {
		batch, err := e.PrepareBatch(db.Once(ctx, e.project.String()), "INSERT INTO raw_states (project_id, ts, request_id)")
		if err != nil {
			return "", err
		}
		for _, id := range ids {
			err = errors.Join(err, batch.Append(e.project, now.Add(time.Duration(try)*time.Microsecond), id))
		}
		if err := errors.Join(err, batch.Send()); err != nil {
			return "", err
		}
	}
	stored, err := e.count(ctx)
	if err == nil && stored != rows {
		err = fmt.Errorf("%d rows that were sent twice under one token became %d", rows, stored)
	}
	return "a repeated insert is stored once", err
}

func (e exam) count(ctx context.Context) (n uint64, err error) {
	err = e.QueryRow(ctx, "SELECT count() FROM raw_states WHERE project_id = ?", e.project).Scan(&n)
	return n, err
}

func (e exam) swaps(ctx context.Context) (string, error) {
	for version := range uint64(rounds) {
		var winners atomic.Int32
		var writers errgroup.Group
		for range rivals {
			writers.Go(func() error {
				_, err := e.Swap(ctx, db.Document{Key: db.Key{Kind: "doctor", Project: e.project}, Version: version, Body: []byte("{}")})
				if err == nil {
					winners.Add(1)
				} else if !errors.Is(err, db.ErrConflict) {
					return err
				}
				return nil
			})
		}
		if err := writers.Wait(); err != nil {
			return "", err
		}
		if n := winners.Load(); n != 1 {
			return "", fmt.Errorf("%d of %d writers won the same version", n, rivals)
		}
	}
	return fmt.Sprintf("one of %d writers won, %d times", rivals, rounds), nil
}

func (e exam) deletion(ctx context.Context) (string, error) {
	for _, table := range []string{"documents", "raw_states"} {
		if _, err := e.Purge(ctx, table, fmt.Sprintf("project_id = '%s'", e.project)); err != nil {
			return "", err
		}
	}
	left, err := e.count(ctx)
	if err == nil && left > 0 {
		err = fmt.Errorf("%d deleted rows are still there", left)
	}
	return "the rows of these trials have left the disk", errors.Join(err, e.AwaitRemoval(ctx, []string{"raw_states"}))
}
