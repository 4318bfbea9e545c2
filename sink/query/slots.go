package query

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"
)

// maxWait lets the panels of a dashboard take their turns.
const maxWait = 10 * time.Second

// slots bound the queries under way, and leave half of them to other projects.
type slots struct {
	all       *semaphore.Weighted
	share     int64
	byProject sync.Map // of *semaphore.Weighted
}

func newSlots(n int) *slots {
	return &slots{all: semaphore.NewWeighted(int64(n)), share: int64(n+1) / 2}
}

func (s *slots) acquire(ctx context.Context, project uuid.UUID, wait time.Duration) (release func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errBusy)
	defer cancel()
	stored, _ := s.byProject.LoadOrStore(project, semaphore.NewWeighted(s.share))
	own := stored.(*semaphore.Weighted)
	if own.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	if s.all.Acquire(ctx, 1) != nil {
		own.Release(1)
		return nil, context.Cause(ctx)
	}
	return func() { s.all.Release(1); own.Release(1) }, nil
}
