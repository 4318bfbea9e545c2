// Package job runs long work and periodic tasks on whichever gateway is there.
//
// A job that was accepted is finished, or fails with a reason, even if its
// gateway dies: it is leased, and taken over when the lease runs out. So a
// handler may run more than once, and must be safe to repeat. Leases go by the
// gateways' clocks, which must agree within a quarter of a lease.
//
// All work has a time limit, and any job can be cancelled. Neither that nor a
// stop waits long for a handler that ignores its context.
//
// A lease lasts 20 seconds. A job has 5 attempts, and spends none while the
// database is down. An attempt has 6 hours, or 24 for a deletion, and is not
// repeated if it takes longer. A gateway runs 4 jobs at once, and takes no more
// once 16 handlers have ignored their context. A finished job is kept for 30 days.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

const (
	// A project's unfinished jobs are one document, so that taking an id or a
	// lease is one swap. A finished job is a document that is written once.
	queueKind    = "job_queue"
	finishedKind = "job"

	maxQueued      = 100 // for each project
	maxParamsBytes = 64 << 10
	keepFinished   = 30 * 24 * time.Hour
)

// A Status is how far a job has come.
type Status string

// The statuses.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// A Job is long work as its project sees it.
type Job struct {
	ID         int64            `json:"job_id"`
	Kind       string           `json:"kind"`
	Status     Status           `json:"status"`
	Result     *json.RawMessage `json:"result"`
	Error      *string          `json:"error"`
	CreatedAt  time.Time        `json:"created_at"`
	FinishedAt *time.Time       `json:"finished_at"`
}

type finished struct {
	Schema string `json:"schema"`
	Job    Job    `json:"job"`
}

type queue struct {
	Schema string  `json:"schema"`
	LastID int64   `json:"last_id"`
	Jobs   []entry `json:"jobs"`
}

// An entry is an unfinished job.
type entry struct {
	ID          int64           `json:"job_id"`
	Kind        string          `json:"kind"`
	CreatedAt   time.Time       `json:"created_at"`
	ProjectName string          `json:"project_name"`
	KeyID       uuid.UUID       `json:"key_id"`
	Params      json.RawMessage `json:"params"`
	Progress    json.RawMessage `json:"progress,omitempty"`
	Attempts    int             `json:"attempts"`
	Begun       bool            `json:"begun,omitempty"` // also by an attempt that a stop handed back
	Lease       lease           `json:"lease"`
}

func (e *entry) job() Job {
	j := Job{ID: e.ID, Kind: e.Kind, Status: Queued, CreatedAt: e.CreatedAt}
	if e.Lease.Holder != uuid.Nil {
		j.Status = Running
	}
	return j
}

func (e *entry) ended(status Status, result *json.RawMessage, failure *string) Job {
	j := e.job()
	j.Status, j.Result, j.Error, j.FinishedAt = status, result, failure, new(change.Now())
	return j
}

func (q *queue) find(id int64) *entry {
	if i := slices.IndexFunc(q.Jobs, func(e entry) bool { return e.ID == id }); i >= 0 {
		return &q.Jobs[i]
	}
	return nil
}

func queueKey(project uuid.UUID) db.Key { return db.Key{Kind: queueKind, Project: project} }

func finishedKey(project uuid.UUID, id int64) db.Key {
	return db.Key{Kind: finishedKind, Project: project, ID: strconv.FormatInt(id, 10)}
}

// Start stores a job with params as JSON. If the Runner is running and has
// room, the job begins at once.
func (r *Runner) Start(ctx context.Context, actor change.Actor, kind string, params any) (Job, error) {
	text, err := json.Marshal(params)
	if err != nil {
		return Job{}, fmt.Errorf("encoding a %s job: %w", kind, err)
	}
	if len(text) > maxParamsBytes {
		return Job{}, problem.TooLarge.Errorf("a job's parameters may have %d bytes", maxParamsBytes)
	}
	e := entry{Kind: kind, CreatedAt: change.Now(), ProjectName: actor.ProjectName, KeyID: actor.KeyID, Params: text}
	_, err = db.Update(ctx, r.DB, queueKey(actor.Project), func(q *queue, _ bool) error {
		if len(q.Jobs) >= maxQueued {
			return problem.Unavailable.Errorf("the project has %d unfinished jobs, which is the limit; try again when some have ended", maxQueued)
		}
		q.LastID++
		e.ID = q.LastID
		q.Schema, q.Jobs = "job_queue/1", append(q.Jobs, e)
		return nil
	})
	if err != nil {
		return Job{}, err
	}
	r.nudge()
	return e.job(), nil
}

// Submit starts a job, and adds it to the audit log as an action.
func (r *Runner) Submit(ctx context.Context, a change.Actor, action, kind string, params any) (Job, error) {
	j, err := r.Start(ctx, a, kind, params)
	if err != nil {
		return Job{}, err
	}
	return j, r.Changed(ctx, change.Change{Actor: a, Action: action, Target: strconv.FormatInt(j.ID, 10), After: params})
}

// Get returns one of a project's jobs.
func (r *Runner) Get(ctx context.Context, project uuid.UUID, id int64) (Job, error) {
	// A job leaves the queue after its end is stored, so in this order it cannot be missed.
	var q queue
	if _, err := r.DB.Read(ctx, queueKey(project), &q); err != nil {
		return Job{}, err
	}
	var f finished
	if doc, err := r.DB.Read(ctx, finishedKey(project, id), &f); doc.Exists() || err != nil {
		return f.Job, err
	}
	if e := q.find(id); e != nil {
		return e.job(), nil
	}
	return Job{}, problem.NotFound.Errorf("no such job; a job is kept for 30 days after its end")
}

// Unfinished returns the parameters of every project's jobs of a kind that have not ended.
func Unfinished[T any](ctx context.Context, d *db.DB, kind string) (all []T, err error) {
	var b board
	if err := b.refresh(ctx, d); err != nil {
		return nil, err
	}
	for _, j := range b.jobs {
		if j.Kind != kind {
			continue
		}
		var params T
		if err := json.Unmarshal(j.Params, &params); err != nil {
			return nil, fmt.Errorf("reading the parameters of job %d: %w", j.ID, err)
		}
		all = append(all, params)
	}
	return all, nil
}

// finish stores a job's end, unless it has one, and takes it off the queue.
func (r *Runner) finish(ctx context.Context, project uuid.UUID, j Job) (first bool, err error) {
	err = r.DB.Write(ctx, db.Document{Key: finishedKey(project, j.ID)}, finished{"job/1", j})
	if err != nil && !errors.Is(err, db.ErrConflict) {
		return false, err
	}
	first = err == nil
	_, err = db.Update(ctx, r.DB, queueKey(project), func(q *queue, _ bool) error {
		q.Jobs = slices.DeleteFunc(q.Jobs, func(e entry) bool { return e.ID == j.ID })
		return nil
	})
	return first, err
}

// tidy removes old jobs, and the old versions of every document.
func (r *Runner) tidy(ctx context.Context) error {
	queues, err := r.DB.All(ctx, queueKind)
	// By whole days, so that the table is not rewritten for each job.
	before := time.Now().Add(-keepFinished).Truncate(24 * time.Hour)
	for _, q := range queues {
		err = errors.Join(err, r.DB.Expire(ctx, finishedKind, q.Project, before))
	}
	return errors.Join(err, r.DB.Prune(ctx))
}
