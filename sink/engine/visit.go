package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// patience bounds a visitor's wait for the engine, and for other visitors.
const patience = time.Minute

// Visit is Start and Wait for a short command, which calls leave when done.
// A visitor whose child other visitors are using leaves after them, so that
// commands can run side by side with no server.
func Visit(ctx context.Context, c Config) (e *Engine, leave func(), err error) {
	if e, err = Start(ctx, c); err != nil {
		return nil, nil, err
	}
	visitors := flock.New(filepath.Join(c.Dir, "visitors.lock"))
	leave = func() {
		_ = visitors.Unlock()
		if e.owner.Load() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_, _ = visitors.TryLockContext(ctx, pollInterval) // out of patience, it leaves all the same
		}
		e.Close()
		_ = visitors.Close()
	}

	arriving, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err = visitors.TryRLockContext(arriving, pollInterval); err != nil {
		err = fmt.Errorf("lock %s: %w", visitors.Path(), err)
	} else {
		err = e.Wait(arriving)
	}
	if err != nil {
		e.Close()
		_ = visitors.Close()
		return nil, nil, err
	}
	return e, leave, nil
}
