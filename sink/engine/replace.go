package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	tablesFolder = "data"
	// nextFolder holds tables that are complete, and about to take the place of tablesFolder.
	nextFolder = "data.next"

	seizureLock = "seized.lock"
	seizurePoll = 500 * time.Millisecond
)

// HasTables reports whether an engine has ever run on dir.
func HasTables(dir string) bool { return exists(dir, tablesFolder) || exists(dir, nextFolder) }

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

// A Seizure keeps every Engine from running a child on a folder.
type Seizure struct {
	dir    string
	notice *flock.Flock
	lock   *os.File
}

// Seize has the child on dir ended, whoever runs it. Its Engine starts another
// after Release, or when the caller dies.
func Seize(ctx context.Context, dir string) (*Seizure, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := &Seizure{dir: dir, notice: flock.New(filepath.Join(dir, seizureLock))}
	_, err := s.notice.TryLockContext(ctx, pollInterval)
	for err == nil && s.lock == nil {
		s.lock, err = lockFolder(dir)
		if errors.Is(err, errHeld) {
			time.Sleep(pollInterval)
			err = ctx.Err()
		}
	}
	if err != nil {
		_ = s.notice.Close()
		return nil, fmt.Errorf("pause the embedded ClickHouse (a gateway of an older release must be stopped): %w", err)
	}
	return s, nil
}

// Release ends the seizure.
func (s *Seizure) Release() {
	s.lock.Close()
	_ = s.notice.Close()
}

// Lend makes a new folder on which an engine has the seized tables, at ports and with passwords that no client knows.
func (s *Seizure) Lend(dir string) error {
	tables, err := filepath.Abs(filepath.Join(s.dir, tablesFolder))
	if err != nil {
		return err
	}
	return errors.Join(finishReplace(s.dir), os.Mkdir(dir, 0o700), os.Symlink(tables, filepath.Join(dir, tablesFolder)))
}

// Replace takes the tables of a stopped engine on the same file system in place of the seized ones.
// Wherever it is cut short, the next start finds all of the old or all of the new.
func (s *Seizure) Replace(from string) error {
	if err := finishReplace(s.dir); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(from, tablesFolder), filepath.Join(s.dir, nextFolder)); err != nil {
		return err
	}
	return finishReplace(s.dir)
}

// Discard removes the seized tables.
func (s *Seizure) Discard() error {
	return errors.Join(finishReplace(s.dir), os.RemoveAll(filepath.Join(s.dir, tablesFolder)))
}

// finishReplace is for whoever holds the folder's lock.
func finishReplace(dir string) error {
	if !exists(dir, nextFolder) {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(dir, tablesFolder)); err != nil {
		return err
	}
	return errors.Join(os.Rename(filepath.Join(dir, nextFolder), filepath.Join(dir, tablesFolder)), folder.Sync())
}

func isSeized(dir string) bool {
	if !exists(dir, seizureLock) {
		return false
	}
	notice := flock.New(filepath.Join(dir, seizureLock))
	defer notice.Close()
	free, err := notice.TryRLock()
	return err == nil && !free
}

// yield kills the child if its folder is seized before ended is closed, and reports whether it did.
func (p *process) yield(ended <-chan struct{}) bool {
	for !isSeized(p.cmd.Dir) {
		select {
		case <-ended:
			return false
		case <-time.After(seizurePoll):
		}
	}
	return p.cmd.Process.Kill() == nil
}
