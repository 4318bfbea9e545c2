package job

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/db"
)

const (
	maxRunning   = 4 // on one gateway
	tidyInterval = time.Hour
)

// A Handler does a job and returns its result, which is stored as JSON. It should
// return soon after ctx ends. A problem fails the job with its text. Any other
// error, and the problem Unavailable, is taken for an outage and tried again.
type Handler func(ctx context.Context, job *Task) (result any, err error)

// A Runner starts and reads jobs, and does them while Run runs.
type Runner struct {
	DB      *db.DB
	Log     *zap.Logger
	Changed change.Hook // hears of what is submitted or cancelled
	// Lease is how long a dead gateway's work waits, 20 s if zero. Polls and
	// retries are fractions of it.
	Lease time.Duration

	handlers map[string]Handler
	options  map[string]Options
	periodic []periodic

	abandoned atomic.Int32

	once sync.Once
	wake chan struct{}
}

// Handle says how to do the jobs of a kind. It is called before Run.
func (r *Runner) Handle(kind string, h Handler) {
	if r.handlers == nil {
		r.handlers = map[string]Handler{}
	}
	r.handlers[kind] = h
}

func (r *Runner) woken() chan struct{} {
	r.once.Do(func() { r.wake = make(chan struct{}, 1) })
	return r.wake
}

func (r *Runner) nudge() {
	select {
	case r.woken() <- struct{}{}:
	default:
	}
}

// Run does jobs and periodic tasks until ctx ends, and then hands them over.
func (r *Runner) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	for _, p := range r.periodic {
		tasks.Go(func() { r.repeat(ctx, p) })
	}
	tasks.Go(func() { r.repeat(ctx, periodic{name: "documents", interval: tidyInterval, run: r.tidy}) })
	r.Work(ctx)
}

// Work is Run for the jobs alone. When there is nothing to do it costs one small
// query in a quarter of a lease.
func (r *Runner) Work(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	var seen board
	slots := make(chan struct{}, maxRunning)
	hasRoom := func() bool { return len(slots) < cap(slots) && r.abandoned.Load() < maxAbandoned }
	var crowded atomic.Bool // a job may be waiting for a slot
	for {
		crowded.Store(true)
		full := !hasRoom()
		if !full {
			for task := range r.free(ctx, &seen) {
				slots <- struct{}{}
				workers.Go(func() {
					r.attempt(ctx, task)
					<-slots
					if crowded.Load() {
						r.nudge()
					}
				})
				full = !hasRoom()
				if full {
					break
				}
			}
		}
		crowded.Store(full)
		select {
		case <-ctx.Done():
			return
		case <-r.woken():
		case <-time.After(r.term() / 4):
		}
	}
}

// A board is the unfinished jobs of all projects, oldest first.
type board struct {
	stamp uint64
	jobs  []posted
}

type posted struct {
	project uuid.UUID
	entry
}

func (b *board) refresh(ctx context.Context, d *db.DB) error {
	stamp, err := d.Stamp(ctx, queueKind)
	if err != nil || stamp == b.stamp {
		return err
	}
	docs, err := d.All(ctx, queueKind)
	if err != nil {
		return err
	}
	var jobs []posted
	for _, doc := range docs {
		var q queue
		if err := doc.Decode(&q); err != nil {
			return err
		}
		for _, e := range q.Jobs {
			jobs = append(jobs, posted{doc.Project, e})
		}
	}
	slices.SortFunc(jobs, func(a, b posted) int { return a.CreatedAt.Compare(b.CreatedAt) })
	*b = board{stamp, jobs}
	return nil
}

// free leases the free jobs that the Runner has a handler for, oldest first.
func (r *Runner) free(ctx context.Context, seen *board) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		looking, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		if err := seen.refresh(looking, r.DB); err != nil {
			r.Log.Debug("cannot look for jobs; will try again", zap.Error(err))
			return
		}
		for _, p := range seen.jobs {
			if r.handlers[p.Kind] == nil || !p.Lease.free() || ctx.Err() != nil {
				continue
			}
			switch task, err := r.claim(ctx, p.project, p.ID); {
			case errors.Is(err, errTaken):
			case err != nil:
				r.Log.Debug("cannot take a job; will try again", zap.Error(err))
				return
			case !yield(task):
				return
			}
		}
	}
}

func (r *Runner) claim(ctx context.Context, project uuid.UUID, id int64) (*Task, error) {
	// A stop must not cut this short, or the job would be leased to nobody.
	ctx, cancel := lastWord(ctx)
	defer cancel()
	q, err := db.Update(ctx, r.DB, queueKey(project), func(q *queue, _ bool) error {
		e := q.find(id)
		if e == nil || !e.Lease.free() {
			return errTaken
		}
		e.Attempts++
		e.Begun = true
		e.Lease = lease{uuid.New(), time.Now().Add(r.term())}
		return nil
	})
	if err != nil {
		return nil, err
	}
	e := q.find(id)
	return &Task{
		Actor: change.Actor{Project: project, ProjectName: e.ProjectName, KeyID: e.KeyID},
		ID:    id, Params: e.Params, Progress: e.Progress, db: r.DB, claimed: *e,
	}, nil
}
