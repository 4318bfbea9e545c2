// Package services lists what the two front ends call. They share this, and not each other.
package services

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/query"
)

// Services are those of one gateway.
type Services struct {
	Directory *directory.Directory
	Projects  *project.Service
	Audit     *project.AuditLog
	Questions *question.Service
	Policies  *policy.Service
	Learn     *policy.Learner
	Decisions *decision.Service
	Ingest    *decision.Writer
	Erase     *decision.Eraser
	Batches   *batch.Service
	Eval      *eval.Service
	Jobs      *job.Runner
	Alerts    *alert.Service
	Monitor   *monitor.Service
	Review    *review.Service
	SQL       *query.Reader
	Log       *zap.Logger

	DatabaseDisk *disk.Ballast // nil unless the database is embedded
}

// ErrDiskFull is the answer to a write for which the database has no room.
var ErrDiskFull = problem.Unavailable.Errorf("the database's disk is full, and a change may not have been stored; free some of it, or delete data")

// Explain returns what a caller may be told of an error, and logs what it may not.
func (s *Services) Explain(err error, route string) *problem.Error {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p
	}
	if db.Unavailable(err) {
		s.Log.Warn("the database did not serve a request", zap.String("route", route), zap.Error(err))
		if db.DiskFull(err) || s.DatabaseDisk.Full() {
			return ErrDiskFull
		}
		return problem.Unavailable.Errorf("the database did not answer, and a change may or may not have been stored; try again shortly")
	}
	s.Log.Error("a request failed", zap.String("route", route), zap.Error(err))
	return problem.Internal.Errorf("the request met a fault in trimset, and a change may or may not have been stored; the gateway's log has the cause")
}

// Decision returns all that is known of a decision, with the state of its review item.
// Only an admin gets its raw state.
func (s *Services) Decision(ctx context.Context, g *directory.Grant, id uuid.UUID) (*decision.Detail, error) {
	detail, err := s.Decisions.Get(ctx, g.Actor, id, g.Scope == apikey.Admin)
	if err != nil {
		return nil, err
	}
	detail.ReviewState, err = s.Review.StateOf(ctx, g.Actor.Project, detail.Record)
	return detail, err
}
