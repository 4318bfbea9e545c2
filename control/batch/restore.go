package batch

import (
	"context"
	"fmt"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// Keep withdraws in a restored database the batches that are withdrawn in the live one. It is safe to repeat.
func Keep(ctx context.Context, live, restored *db.DB) error {
	docs, err := live.All(ctx, kind)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		var now document
		if err := doc.Decode(&now); err != nil {
			return err
		}
		if now.State != Withdrawn {
			continue
		}
		if err := repeatWithdrawal(ctx, restored, doc.Key, now); err != nil {
			return fmt.Errorf("repeat the withdrawal of %q: %w", now.Name, err)
		}
	}
	return nil
}

// repeatWithdrawal looks for rows whatever the backup says of the batch, since its documents are older than its rows.
func repeatWithdrawal(ctx context.Context, d *db.DB, key db.Key, withdrawn document) error {
	_, err := db.Update(ctx, d, key, func(doc *document, _ bool) error {
		*doc = withdrawn
		return nil
	})
	if err != nil {
		return err
	}
	tables := store.New(d)
	extent, err := tables.MeasureBatch(ctx, key.Project, withdrawn.ID)
	if err != nil || extent.Decisions+extent.Outcomes == 0 {
		return err
	}
	return tables.DeleteBatch(ctx, key.Project, withdrawn.ID, extent)
}
