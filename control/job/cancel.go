package job

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

var errEnded = problem.IllegalTransition.Errorf("the job has already ended, so it cannot be cancelled")

// Cancel fails an unfinished job at once. If a gateway is at work on it, that
// one stops when it next renews its lease.
func (r *Runner) Cancel(ctx context.Context, actor change.Actor, id int64) (Job, error) {
	// Taking the lease first keeps the job from beginning after it was seen not to have.
	var before entry
	_, err := db.Update(ctx, r.DB, queueKey(actor.Project), func(q *queue, _ bool) error {
		e := q.find(id)
		if e == nil {
			return errEnded
		}
		before = *e
		e.Lease = lease{uuid.New(), time.Now().Add(r.term())}
		return nil
	})
	if errors.Is(err, errEnded) {
		if _, err := r.Get(ctx, actor.Project, id); err != nil { // It may never have existed.
			return Job{}, err
		}
	}
	if err != nil {
		return Job{}, err
	}

	failure := "the job was cancelled before it began"
	if before.Begun || before.Attempts > 0 {
		failure = r.cutShort(before.Kind, "the job was cancelled")
	}
	after := before.ended(Failed, nil, &failure)
	switch first, err := r.finish(ctx, actor.Project, after); {
	case err != nil:
		return Job{}, err
	case !first:
		return Job{}, errEnded
	}
	return after, r.Changed(ctx, change.Change{Actor: actor, Action: "job.cancel", Target: strconv.FormatInt(id, 10), Before: before.job(), After: after})
}
