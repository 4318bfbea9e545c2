package decision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

const (
	jobKind = "deletion"

	// settleTime lets the other gateways see a tombstone, and remove the spool
	// segments and refused rows that it covers.
	settleTime = tombstone.Lag + 3*time.Second
	// timeLimit ends a deletion that waits for a spool or a part in vain.
	timeLimit = 24 * time.Hour
	halfDone  = "what it has deleted is gone for good, and what it covers is still refused if it arrives late, " +
		"but the rest may remain in the tables, the files and the hourly counts; ask for the deletion again to remove the rest"
)

// An Eraser removes a project's data, on request and when it grows old. When a
// deletion has succeeded, what it covers is in no table and in no file of the
// database or of this gateway, and a tombstone keeps it from returning.
type Eraser struct {
	DB              *db.DB
	Ballast         *disk.Ballast // lends room to rewrite the tables
	Jobs            *job.Runner
	Projects        *project.Service
	Secret, DataDir string

	guard *tombstone.Guard
}

// Register adds the deletion job and the retention task to Jobs. It comes before any other use.
func (s *Eraser) Register() {
	s.guard = tombstone.NewGuard(s.DB, s.Secret)
	s.Jobs.Handle(jobKind, job.HandlerOf(s.run))
	s.Jobs.Configure(jobKind, job.Options{TimeLimit: timeLimit, Leaves: halfDone})
	s.Jobs.Every("retention", retentionInterval, func(ctx context.Context) error {
		defer s.Ballast.Borrow()()
		return project.Each(ctx, s.DB, func(p *project.Project) error { return s.retain(ctx, p) })
	})
}

// Delete starts a job that deletes what r names, as far as it is older than this call.
func (s *Eraser) Delete(ctx context.Context, a change.Actor, r EraseRequest) (job.Job, error) {
	t, err := r.tombstone(s.guard, a.Project)
	if err != nil {
		return job.Job{}, err
	}
	defer s.Ballast.Borrow()()
	return s.Jobs.Submit(ctx, a, "deletion.create", jobKind, t)
}

// UnfinishedDeletions returns the tombstones of those that were accepted and have not ended. They may not be stored yet.
func UnfinishedDeletions(ctx context.Context, d *db.DB) ([]tombstone.Tombstone, error) {
	return job.Unfinished[tombstone.Tombstone](ctx, d, jobKind)
}

type result struct {
	Deleted uint64 `json:"deleted"`
}

func (s *Eraser) run(ctx context.Context, task *job.Task, t tombstone.Tombstone) (any, error) {
	defer s.Ballast.Borrow()()
	// Once the tombstone exists any insert may sweep for it, so the count comes first.
	extent, err := job.Once(ctx, task, func() (tombstone.Extent, error) { return s.guard.Measure(ctx, t) })
	if err != nil {
		return nil, err
	}
	if err := s.guard.Add(ctx, t); errors.Is(err, tombstone.ErrSecret) {
		return nil, problem.Invalid.Errorf("the gateways do not share one TRIMSET_SECRET, so the reference or session cannot be found; mend that and ask again")
	} else if err != nil {
		return nil, err
	}
	settled := time.Now().Add(settleTime)
	if _, err := s.guard.Sweep(ctx, t); err != nil {
		return nil, err
	}

	graves, err := s.guard.Current(ctx)
	if err != nil {
		return nil, err
	}
	if err := sink.AwaitForgotten(ctx, filepath.Join(s.DataDir, "spool"), graves); err != nil {
		return nil, fmt.Errorf("waiting for the spool: %w", err)
	}
	if !job.Sleep(ctx, time.Until(settled)) {
		return nil, ctx.Err()
	}
	// This takes what came from inserts that were under way, even if their gateways have died.
	if _, err := s.guard.Sweep(ctx, t); err != nil {
		return nil, err
	}
	if err := store.New(s.DB).ForgetRollups(ctx, t); err != nil {
		return nil, err
	}
	return result{extent.Decisions}, s.DB.AwaitRemoval(ctx, tombstone.Tables())
}

// lastMicro is the start of the year 2200.
const lastMicro = 7258118400e6

// An EraseRequest names what to delete, in one of four ways.
type EraseRequest struct {
	ExternalRef    *string `json:"external_ref,omitempty"`
	Session        *string `json:"session,omitempty"`
	From           *string `json:"from,omitempty"`
	To             *string `json:"to,omitempty"`
	AllProjectData *bool   `json:"all_project_data,omitempty"`
}

func (r EraseRequest) tombstone(g *tombstone.Guard, project uuid.UUID) (none tombstone.Tombstone, err error) {
	switch r {
	case EraseRequest{}:
	case EraseRequest{ExternalRef: r.ExternalRef}:
		return g.ForReference(project, *r.ExternalRef), checkLength("/external_ref", *r.ExternalRef, wire.MaxRefLen)
	case EraseRequest{Session: r.Session}:
		if *r.Session == "" {
			return none, problem.At("/session", "must not be empty")
		}
		return g.ForSession(project, storedSession(*r.Session)), nil
	case EraseRequest{From: r.From, To: r.To}:
		from, errFrom := instant("/from", r.From)
		to, errTo := instant("/to", r.To)
		if err := cmp.Or(errFrom, errTo); err != nil {
			return none, err
		}
		if !to.After(from) {
			return none, problem.At("/to", "must be after from")
		}
		return tombstone.ForRange(project, tombstone.Range{From: from, To: to}), nil
	case EraseRequest{AllProjectData: r.AllProjectData}:
		if !*r.AllProjectData {
			return none, problem.At("/all_project_data", "must be true")
		}
		return tombstone.ForProject(project), nil
	}
	return none, problem.At("", "must have exactly one of external_ref, session, from with to, and all_project_data")
}

func checkLength(at, text string, limit int) error {
	if n := utf8.RuneCountInString(text); n == 0 || n > limit {
		return problem.At(at, "must have 1 to %d characters", limit)
	}
	return nil
}

// instant reads a time, and brings it within the years that ClickHouse can compare.
func instant(at string, text *string) (time.Time, error) {
	if text != nil {
		if t, err := time.Parse(time.RFC3339, *text); err == nil {
			return time.UnixMicro(min(max(t.UnixMicro(), 0), lastMicro)), nil
		}
	}
	return time.Time{}, problem.At(at, "must be a time such as 2026-01-31T00:00:00Z")
}
