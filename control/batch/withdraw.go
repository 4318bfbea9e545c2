package batch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

const (
	jobKind      = "withdrawal"
	maxReasonLen = 1000
)

// A Withdrawal says who took a batch back, and why.
type Withdrawal struct {
	KeyID  uuid.UUID `json:"key_id"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`

	// ImportAgain names the later batches whose files had some of the rows too, and now lack them.
	ImportAgain []string `json:"import_again,omitempty"`
}

// A WithdrawRequest asks for a batch to be taken back.
type WithdrawRequest struct {
	Reason string `json:"reason"`
}

// An order is the parameters of the job.
type order struct {
	BatchID    uuid.UUID  `json:"batch_id"`
	Withdrawal Withdrawal `json:"withdrawal"`
}

// Register adds the jobs that withdraw and attach to Jobs.
func (s *Service) Register() {
	s.Jobs.Handle(attachJob, job.HandlerOf(s.attach))
	s.Jobs.Configure(attachJob, job.Options{Leaves: "some of the rows may have moved; import the file under the id of the question that they were to move to, which adds the rest"})
	s.Jobs.Handle(jobKind, job.HandlerOf(s.run))
	s.Jobs.Configure(jobKind, job.Options{Leaves: "some of the batch's rows may remain and still count; withdraw it again to remove them"})
}

// Withdraw marks a batch as withdrawn, and starts the job that deletes its rows.
// The labels that they had replaced then count again. Asking twice keeps the
// first reason, and finishes what a failed job has left.
func (s *Service) Withdraw(ctx context.Context, a change.Actor, idOrName string, r WithdrawRequest) (job.Job, error) {
	if strings.TrimSpace(r.Reason) == "" || utf8.RuneCountInString(r.Reason) > maxReasonLen {
		return job.Job{}, problem.At("/reason", "must have 1 to %d characters", maxReasonLen)
	}
	b, err := s.Find(ctx, a.Project, idOrName)
	if err != nil {
		return job.Job{}, err
	}
	later, err := s.overlapping(ctx, a.Project, b.ID)
	if err != nil {
		return job.Job{}, err
	}
	// The job is stored first and marks the batch too, so that none is marked and keeps its rows.
	o := order{b.ID, Withdrawal{a.KeyID, r.Reason, change.Now(), later}}
	j, err := s.Jobs.Start(ctx, a, jobKind, o)
	if err != nil {
		return job.Job{}, err
	}
	b, err = s.mark(ctx, a.Project, o, *b.Counts)
	if err != nil {
		return job.Job{}, err
	}
	// The job may have to wait, or be cancelled. What rests on the batch must know of it now.
	return j, errors.Join(s.announce(ctx, a, "batch.withdraw", b), s.OnWithdraw(ctx, a, b.ID, b.Name))
}

// Left returns the rows of a withdrawn batch that its job has not deleted. It is nil if there are none, and for any other batch.
func (s *Service) Left(ctx context.Context, project uuid.UUID, b Batch) (*Counts, error) {
	if b.State != Withdrawn {
		return nil, nil
	}
	extent, err := store.New(s.DB).MeasureBatch(ctx, project, b.ID)
	if err != nil || extent.Decisions+extent.Outcomes == 0 {
		return nil, err
	}
	return &Counts{extent.Decisions, extent.Outcomes}, nil
}

// overlapping returns the names of the batches in force that left some of their rows to one.
func (s *Service) overlapping(ctx context.Context, project, id uuid.UUID) (names []string, err error) {
	batches, err := db.DecodeAll[Batch](s.DB.List(ctx, kind, project))
	for _, b := range batches {
		if b.State != Withdrawn && !b.Void() && slices.Contains(b.Overlaps, id) && !slices.Contains(names, b.Name) {
			names = append(names, b.Name)
		}
	}
	return names, err
}

func (s *Service) mark(ctx context.Context, project uuid.UUID, o order, counts Counts) (Batch, error) {
	return s.update(ctx, project, o.BatchID, func(b *Batch) {
		if b.State == Open {
			b.Counts = &counts
		}
		if b.State != Withdrawn {
			b.State, b.Withdrawal = Withdrawn, &o.Withdrawal
		}
	})
}

func (s *Service) run(ctx context.Context, task *job.Task, o order) (any, error) {
	project := task.Actor.Project
	extent, err := job.Once(ctx, task, func() (store.BatchExtent, error) { return store.New(s.DB).MeasureBatch(ctx, project, o.BatchID) })
	if err != nil {
		return nil, err
	}
	b, err := s.mark(ctx, project, o, Counts{extent.Decisions, extent.Outcomes})
	if err != nil {
		return nil, err
	}
	if err := s.OnWithdraw(ctx, task.Actor, b.ID, b.Name); err != nil {
		return nil, err
	}
	return b, store.New(s.DB).DeleteBatch(ctx, project, b.ID, extent)
}
