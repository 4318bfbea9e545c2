package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

// keep brings into the restored database what a restore must not undo. Called again, it does only what is new.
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
	for _, t := range append(begun, asked...) {
		if done[t.ID] {
			continue
		}
		if err := r.repeatDeletion(ctx, restored, t); err != nil {
			return fmt.Errorf("repeat the deletion of %s: %w", t.At.Format("2006-01-02 15:04"), err)
		}
		done[t.ID] = true
	}
	if len(done) == len(known) {
		return nil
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
