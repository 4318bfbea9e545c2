package db

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// A version stays for far longer after it is superseded than a swap may take.
// Were it gone sooner, a stalled rival could write it anew and think it had won.
const (
	swapTimeout    = time.Minute
	keepSuperseded = time.Hour
)

// Prune removes the versions of documents that were superseded over an hour ago.
func (d *DB) Prune(ctx context.Context) error {
	var now time.Time // by the clock that written_at is from
	if err := d.QueryRow(ctx, "SELECT now64(6)").Scan(&now); err != nil {
		return fmt.Errorf("prune documents: %w", err)
	}
	_, err := d.Purge(ctx, "documents", `(kind, project_id, id, version) IN (
		SELECT kind, project_id, id, arrayJoin(arrayPopBack(arraySort(groupUniqArray(version))))
		FROM documents WHERE written_at < `+Instant(now.Add(-keepSuperseded))+` GROUP BY kind, project_id, id)`)
	return err
}

// Expire removes a project's documents of one kind that were written before a
// time. It is for kinds that are written once, under ids that are never reused.
func (d *DB) Expire(ctx context.Context, kind string, project uuid.UUID, before time.Time) error {
	_, err := d.Purge(ctx, "documents",
		fmt.Sprintf("kind = unhex('%x') AND project_id = '%s' AND written_at < %s", kind, project, Instant(before)))
	return err
}
