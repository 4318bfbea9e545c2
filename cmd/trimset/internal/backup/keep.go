package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

// keep brings into the restored database what a restore must not undo. It is safe to repeat.
func (r *restore) keep(ctx context.Context, live, restored database) error {
	err := secret.Claim(ctx, restored.DB, r.secret)
	if errors.Is(err, secret.ErrRefused) {
		err = secret.Change(ctx, restored.DB, r.secret)
	}
	if err != nil {
		return err
	}
	if err := project.Each(ctx, live.DB, func(p *project.Project) error { return project.Keep(ctx, restored.DB, *p) }); err != nil {
		return err
	}
	if err := r.keepDeletions(ctx, live.DB, restored.DB); err != nil {
		return err
	}
	if err := batch.Keep(ctx, live.DB, restored.DB); err != nil {
		return err
	}
	if err := policy.Keep(ctx, live.DB, restored.DB); err != nil {
		return err
	}
	return live.tables.CatchUp(ctx, restored.tables)
}

func (r *restore) keepDeletions(ctx context.Context, live, restored *db.DB) error {
	// In this order, a deletion whose job ends meanwhile is not missed.
	asked, errAsked := decision.UnfinishedDeletions(ctx, live)
	begun, errBegun := db.DecodeAll[tombstone.Tombstone](live.All(ctx, tombstone.Kind))
	known, errKnown := db.DecodeAll[tombstone.Tombstone](restored.All(ctx, tombstone.Kind))
	if err := errors.Join(errAsked, errBegun, errKnown); err != nil {
		return err
	}
	done := map[uuid.UUID]bool{}
	for _, t := range known {
		done[t.ID] = true
	}
	// An unfinished one is repeated in any case: rows that it has yet to reach may have been copied since.
	for _, t := range asked {
		done[t.ID] = true
	}
	due := append(slices.DeleteFunc(begun, func(t tombstone.Tombstone) bool { return done[t.ID] }), asked...)
	if len(due) == 0 {
		return nil
	}
	for _, t := range due {
		if err := r.repeatDeletion(ctx, restored, t); err != nil {
			return fmt.Errorf("repeat the deletion of %s: %w", t.At.Format("2006-01-02 15:04"), err)
		}
	}
	return restored.AwaitRemoval(ctx, tombstone.Tables())
}

// repeatDeletion tries each secret at hand, since the deletion may be from before a change of it.
func (r *restore) repeatDeletion(ctx context.Context, d *db.DB, t tombstone.Tombstone) error {
	for _, candidate := range []string{r.secret, r.archive.secret, r.kept, r.Secret} {
		guard := tombstone.NewGuard(d, candidate)
		if err := guard.Add(ctx, t); errors.Is(err, tombstone.ErrSecret) {
			continue
		} else if err != nil {
			return err
		}
		if _, err := guard.Sweep(ctx, t); err != nil {
			return err
		}
		return store.New(d).ForgetRollups(ctx, t)
	}
	return errors.New("it was made under a secret that is not at hand: put that one in the file secret of the data folder, and the present one in TRIMSET_SECRET")
}
