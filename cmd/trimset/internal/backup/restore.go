package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// workFolder is where a restore builds the new tables, beside the live ones.
const workFolder = "restoring"

// A Result says what a restore brought back.
type Result struct {
	MadeAt    time.Time
	Decisions uint64
}

type restore struct {
	Folder
	archive *archive
	serving bool
	began   time.Time

	kept    string // the secret in the folder, or ""
	related bool   // the folder has one of the backup's projects
	secret  string // that the restored database is used with
}

// Restore puts a backup in the place of a folder's database. If that has any of the backup's projects,
// its keys, deletions, withdrawals, audit log and secret are kept, and what it records during the restore.
// Until the last step the folder is as it was.
// The caller holds the folder's lock, unless a gateway is serving from it.
func Restore(ctx context.Context, f Folder, path string, serving bool) (result Result, err error) {
	r := &restore{Folder: f, serving: serving, began: time.Now()}
	if r.kept, err = f.keptSecret(); err != nil {
		return result, err
	}
	if r.archive, err = openArchive(path); err != nil {
		return result, err
	}
	defer r.archive.Close()
	lock := flock.New(f.path(workFolder + ".lock"))
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return result, errors.Join(fmt.Errorf("cannot lock %s: another restore may be under way", lock.Path()), err)
	}
	if err := errors.Join(os.RemoveAll(f.path(workFolder)), os.Mkdir(f.path(workFolder), 0o700)); err != nil {
		return result, err
	}
	defer os.RemoveAll(f.path(workFolder))

	var seizure *engine.Seizure
	defer func() {
		if seizure != nil {
			seizure.Release()
		}
	}()
	err = f.with(ctx, f.path(workFolder, "new"), func(restored database) (err error) {
		if err := r.build(ctx, restored); err != nil {
			return err
		}
		if seizure, err = engine.Seize(ctx, f.path("engine")); err != nil {
			return err
		}
		if err := r.catchUp(ctx, seizure, restored); err != nil {
			return err
		}
		if err := r.log(ctx, restored.DB); err != nil {
			return err
		}
		tally, err := restored.tables.Tally(ctx)
		result.Decisions = tally.Decisions
		return err
	})
	if err != nil {
		return result, err
	}
	result.MadeAt = r.archive.MadeAt
	return result, r.commit(seizure)
}

// build does all that can be done while the live database still serves.
func (r *restore) build(ctx context.Context, restored database) error {
	if err := r.archive.load(ctx, restored); err != nil {
		return err
	}
	then, errThen := findSecret(ctx, restored.DB, r.archive.secret, r.Secret, r.kept)
	r.secret = then
	if errThen != nil && !errors.Is(errThen, errNoSecret) {
		return errThen
	}
	if err := r.archive.deliverSpool(ctx, restored, r.path(workFolder, "spool"), then, r.Log); err != nil {
		return err
	}
	if engine.HasTables(r.path("engine")) {
		err := r.with(ctx, r.path("engine"), func(live database) (err error) {
			if r.related, err = shareProject(ctx, live.DB, restored.DB); err != nil || !r.related {
				return err
			}
			if r.secret, err = findSecret(ctx, live.DB, r.Secret, r.kept, r.archive.secret); err != nil {
				return err
			}
			return r.keep(ctx, live, restored)
		})
		if err != nil {
			return fmt.Errorf("keep the live database's keys and deletions (if it is lost, restore into an empty folder): %w", err)
		}
	}
	switch {
	case r.related:
	case errThen != nil:
		return errThen
	case r.serving:
		return errors.New("the backup is of another installation than this gateway's, with other keys and another secret: stop the gateway first")
	}
	return project.NoteRestore(ctx, restored.DB)
}

// catchUp keeps what the live database was told during build, now that it can be told no more.
func (r *restore) catchUp(ctx context.Context, seizure *engine.Seizure, restored database) error {
	if !r.related {
		return nil
	}
	dir := r.path(workFolder, "old")
	if err := seizure.Lend(dir); err != nil {
		return err
	}
	return r.with(ctx, dir, func(live database) error {
		if r.serving {
			if err := live.tables.CopyTraffic(ctx, restored.tables, r.began); err != nil {
				return fmt.Errorf("keep what was recorded during the restore: %w", err)
			}
		}
		return r.keep(ctx, live, restored)
	})
}

// log adds the restore to each project's audit log.
func (r *restore) log(ctx context.Context, d *db.DB) error {
	return project.Each(ctx, d, func(p *project.Project) error {
		return (&project.AuditLog{DB: d}).RecordRestore(ctx, p.ID, r.archive.MadeAt)
	})
}

func (r *restore) commit(seizure *engine.Seizure) error {
	if !r.related {
		// They have keys that the database is about to lack.
		if err := errors.Join(os.RemoveAll(r.path("snapshot.json")), os.RemoveAll(r.path("first-keys.txt"))); err != nil {
			return err
		}
	}
	if err := seizure.Replace(r.path(workFolder, "new")); err != nil {
		return fmt.Errorf("put the restored tables in place: %w", err)
	}
	if r.secret != r.archive.secret || r.secret == r.kept {
		return nil
	}
	return renameio.WriteFile(r.path(secretName), []byte(r.secret+"\n"), 0o600, renameio.WithTempDir(r.Dir))
}

var errNoSecret = errors.New("TRIMSET_SECRET: set it to the secret that the database is used with, which is neither in the backup nor in the data folder")

// findSecret returns the first of the candidates that a database does not refuse.
func findSecret(ctx context.Context, d *db.DB, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		if candidate == "" {
			continue
		}
		if _, err := secret.Check(ctx, d, candidate); !errors.Is(err, secret.ErrRefused) {
			return candidate, err
		}
	}
	return "", errNoSecret
}

func shareProject(ctx context.Context, live, restored *db.DB) (bool, error) {
	if err := live.CheckSchema(ctx); errors.Is(err, db.ErrNoSchema) {
		return false, nil
	}
	ours, errOurs := project.List(ctx, live)
	theirs, errTheirs := project.List(ctx, restored)
	return slices.ContainsFunc(ours, func(p project.Project) bool {
		return slices.ContainsFunc(theirs, func(q project.Project) bool { return p.ID == q.ID })
	}), errors.Join(errOurs, errTheirs)
}
