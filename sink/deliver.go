package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/spool"
	"trimset.dev/trimset/sink/tombstone"
)

const (
	// batchInterval trades how soon SQL sees a decision against the parts that
	// ClickHouse has to merge. A full segment does not wait for it.
	batchInterval = 500 * time.Millisecond
	// An insert costs ClickHouse as much as 10,000 rows do. Once busyBytes wait
	// that CPU is worth more than the delay, and a batch grows for busyInterval more.
	busyBytes    = 1 << 20
	busyInterval = time.Second

	insertTimeout = time.Minute
	firstRetry    = 50 * time.Millisecond
	slowestRetry  = time.Second
	logInterval   = 30 * time.Second
)

// Run delivers the spool until ctx ends. It waits out any failure.
func (s *Sink) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if _, err := s.deliverNext(ctx); err != nil {
			return // ctx has ended; Drain or the next process repeats the batch
		}
		if time.Since(s.scrubbed) > scrubInterval {
			s.scrub(ctx)
		}
		if !s.spool.Backlog() {
			s.oldest.Store(0)
			s.spool.Wait(ctx, batchInterval)
			if s.spool.Pending() > busyBytes {
				s.spool.Wait(ctx, busyInterval)
			}
		}
	}
}

// Drain delivers until the spool is empty. If ctx ends first, the error says
// what is left and why.
func (s *Sink) Drain(ctx context.Context) error {
	for {
		found, err := s.deliverNext(ctx)
		if err != nil {
			return fmt.Errorf("drain the spool: %s of records are left: %w", humanize.IBytes(uint64(s.spool.Pending())), err)
		}
		if !found {
			s.scrub(ctx)
			return nil
		}
	}
}

// deliverNext delivers and frees one batch, if there is one. It fails only
// when ctx ends.
func (s *Sink) deliverNext(ctx context.Context) (found bool, err error) {
	var batch *spool.Batch
	err = s.retry(ctx, func() (err error) {
		batch, err = s.spool.Next()
		return err
	})
	if batch == nil {
		return false, err
	}

	defer s.tables.reset()
	s.date(batch)
	var pass *tombstone.Pass
	if err := s.bounded(ctx, func(ctx context.Context) (err error) {
		pass, err = s.guard.Begin(ctx)
		return err
	}); err != nil {
		return true, err
	}
	repeated := s.maybeStored
	unusable := s.gather(batch, pass)
	var refused []reject
	stored := len(s.tables.decisions.sources)
	for _, t := range s.tables.all {
		rejects, err := s.insert(ctx, t, batch.Token)
		if err != nil {
			s.maybeStored = true
			return true, err
		}
		refused = append(refused, rejects...)
		if t == s.tables.decisions {
			stored -= len(rejects)
		}
	}
	if err := s.bounded(ctx, func(ctx context.Context) error { return pass.End(ctx, repeated) }); err != nil {
		s.maybeStored = true
		return true, err
	}

	s.maybeStored = false

	// Counted only now, as a batch that is cut short is gone through again.
	s.keepRefused(slices.Concat(unusable, refused))
	s.unusable.Add(uint64(len(unusable)))
	s.refused.Add(uint64(len(refused)))
	s.stored.Add(uint64(stored))
	if err := s.spool.Free(); err != nil {
		s.log.Error("cannot free delivered records", zap.Error(err))
	}
	return true, nil
}

// date notes the time of the batch's first call, before anything waits for the database.
// A batch with none counts from now, since calls may be held up behind it.
func (s *Sink) date(batch *spool.Batch) {
	for _, record := range batch.Records {
		if r := &s.tables.record; r.Decode(record) == nil && r.HasCall() {
			s.oldest.Store(r.Call.Time.UnixMicro())
			return
		}
	}
	s.oldest.Store(time.Now().UnixMicro())
}

// gather fills the tables with what no tombstone covers, and returns the
// records that it could not decode.
func (s *Sink) gather(batch *spool.Batch, pass *tombstone.Pass) (unusable []reject) {
	erased := map[definitionKey]bool{}
	for _, record := range batch.Records {
		r := &s.tables.record
		if err := r.Decode(record); err != nil {
			unusable = append(unusable, reject{source: source{record: record}, err: err})
			continue
		}
		if c := &r.Call; r.HasCall() {
			if pass.Covers(c) {
				if pass.Wiped(c.Project, c.Time) {
					for _, q := range r.Derived {
						erased[definitionKey{c.Project, q.QuestionID}] = true
					}
				}
				continue
			}
		}
		s.tables.addDecoded(record)
	}
	if len(erased) > 0 {
		s.tables.dropDefinitions(erased)
	}
	return unusable
}

// insert stores t's rows, but for those that ClickHouse refuses, which it finds
// by halving. A half's token follows from the whole's, so a batch that is
// repeated after a crash meets the same tokens all the way down.
func (s *Sink) insert(ctx context.Context, t *table, token string) ([]reject, error) {
	var refusal error
	err := s.bounded(ctx, func(ctx context.Context) error {
		err := s.insertOnce(ctx, t, token)
		s.databaseFull.Store(db.DiskFull(err))
		if err != nil && db.Refused(err) {
			refusal = err
			return nil
		}
		s.maybeStored = s.maybeStored || err != nil
		return err
	})
	if refusal == nil {
		return nil, err
	}
	if len(t.sources) == 1 {
		return []reject{{table: t.name, source: t.sources[0], err: refusal}}, nil
	}

	var rejects []reject
	sources, middle := slices.Clone(t.sources), len(t.sources)/2
	for i, half := range [][]source{sources[:middle], sources[middle:]} {
		if err := s.tables.only(t, half); err != nil {
			return nil, err
		}
		more, err := s.insert(ctx, t, fmt.Sprint(token, "/", i))
		if err != nil {
			return nil, err
		}
		rejects = append(rejects, more...)
	}
	return rejects, nil
}

// bounded is retry with a time limit on each try.
func (s *Sink) bounded(ctx context.Context, try func(context.Context) error) error {
	return s.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, insertTimeout)
		defer cancel()
		return try(ctx)
	})
}

// retry calls try until it succeeds. If ctx ends first, it returns the most
// telling error that it saw.
func (s *Sink) retry(ctx context.Context, try func() error) error {
	var cause error
	var logged time.Time
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := try()
		if err == nil {
			if !logged.IsZero() {
				s.log.Info("delivery from the spool has resumed")
			}
			return nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = withoutValues(err)
		}
		if ctx.Err() == nil && time.Since(logged) > logInterval {
			logged = time.Now()
			s.log.Warn("cannot deliver from the spool, and will keep trying", zap.Error(cause))
		}
		select {
		case <-ctx.Done():
			return cause
		case <-time.After(delay):
		}
	}
}

// withoutValues makes err fit for the log. When a constraint or a view fails,
// ClickHouse's message quotes the row, so only the name of its error is kept.
func withoutValues(err error) error {
	e, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok {
		return err
	}
	if db.DiskFull(err) {
		return fmt.Errorf("ClickHouse's disk is full: %w", proto.Error(e.Code))
	}
	return fmt.Errorf("ClickHouse answered with error %w", proto.Error(e.Code))
}
