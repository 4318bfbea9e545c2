package decision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/tombstone"
)

// storeRecords stores the calls that are neither there yet nor deleted, and takes
// the others out of their requests. Two gateways at once may both keep one; the
// views still show it once.
func (s *Writer) storeRecords(ctx context.Context, project uuid.UUID, group []*commit[row.Call]) error {
	seen, err := s.identities(ctx, project, group)
	if err != nil {
		return fmt.Errorf("looking for repeated records: %w", err)
	}
	return s.tombstones.Insert(ctx, project, func(gone tombstone.Filter) error {
		var fresh []row.Call
		for _, sent := range group {
			sent.items = slices.DeleteFunc(sent.items, func(c row.Call) bool {
				key := identity{c.Decisions[0].ID, c.Time.UnixMicro()}
				repeat := seen[key]
				seen[key] = true
				return repeat || gone.Covers(c.ExternalRef, c.Time)
			})
			fresh = append(fresh, sent.items...)
		}
		return sink.Insert(ctx, s.db, fresh)
	})
}

// An identity is what makes two records the same.
type identity struct {
	id     uuid.UUID
	micros int64
}

// identities returns those of the group's calls that are already stored.
func (s *Writer) identities(ctx context.Context, project uuid.UUID, group []*commit[row.Call]) (map[identity]bool, error) {
	var ids []uuid.UUID
	var seconds []uint32
	for _, sent := range group {
		for _, c := range sent.items {
			ids, seconds = append(ids, c.Decisions[0].ID), append(seconds, uint32(c.Time.Unix()))
		}
	}
	slices.Sort(seconds)
	// The primary key serves toDateTime(ts), and does not serve toUnixTimestamp(ts).
	var rows []struct {
		ID uuid.UUID `ch:"decision_id"`
		TS time.Time `ch:"ts"`
	}
	err := s.db.Select(db.WithList(db.WithList(ctx, "ids", ids), "seconds", slices.Compact(seconds)), &rows, `
		SELECT decision_id, ts FROM decision_rows
		WHERE project_id = ? AND toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND decision_id IN ids
		SETTINGS use_skip_indexes = 0`, project)
	found := make(map[identity]bool, len(ids))
	for _, r := range rows {
		found[identity{r.ID, r.TS.UnixMicro()}] = true
	}
	return found, err
}

func (s *Writer) storeOutcomes(ctx context.Context, project uuid.UUID, group []*commit[outcome]) error {
	err := s.tombstones.Insert(ctx, project, func(gone tombstone.Filter) error {
		var rows [][]any
		unnamed := "r" + rand.Text()
		for _, sent := range group {
			for _, o := range sent.items {
				key := "i" + o.id
				if o.id == "" {
					key = fmt.Sprint(unnamed, len(rows))
				}
				if !gone.CoversOutcome(o.ref, o.observedAt) {
					rows = append(rows, []any{project, key, o.decisionID, o.ref, o.named.id, o.named.name, o.label.JSON(), o.source, o.observedAt, o.keyID, o.batchID})
				}
			}
		}
		const into = "outcome_rows (project_id, outcome_key, decision_id, external_ref, question_id, question_name, label_json, source, observed_at, key_id, batch_id)"
		return insert(ctx, s.db, into, rows)
	})
	if err != nil {
		return fmt.Errorf("storing outcomes: %w", err)
	}
	return nil
}

func insert(ctx context.Context, d *db.DB, into string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	batch, err := d.PrepareBatch(ctx, "INSERT INTO "+into)
	if err != nil {
		return err
	}
	for _, values := range rows {
		if err := batch.Append(values...); err != nil {
			return errors.Join(err, batch.Close())
		}
	}
	return batch.Send()
}
