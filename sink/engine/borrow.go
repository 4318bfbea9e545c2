package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// patience bounds a borrower's wait for the engine, and for other borrowers.
const patience = time.Minute

// Borrow is Start and Wait for a short command, which calls leave when done.
// A borrower whose child other borrowers are using leaves after them, so that
// commands can run side by side with no server.
func Borrow(ctx context.Context, c Config) (e *Engine, leave func(), err error) {
	if e, err = Start(ctx, c); err != nil {
		return nil, nil, err
	}
	borrowers := flock.New(filepath.Join(c.Dir, "visitors.lock"))
	leave = func() {
		_ = borrowers.Unlock()
		if e.owner.Load() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_, _ = borrowers.TryLockContext(ctx, pollInterval) // out of patience, it leaves all the same
		}
		e.Close()
		_ = borrowers.Close()
	}

	arriving, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err = borrowers.TryRLockContext(arriving, pollInterval); err != nil {
		err = fmt.Errorf("lock %s: %w", borrowers.Path(), err)
	} else {
		err = e.Wait(arriving)
	}
	if err != nil {
		e.Close()
		_ = borrowers.Close()
		return nil, nil, err
	}
	return e, leave, nil
}
