package control_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/change"
	fault "trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

// background runs f until the test ends or stop is called.
func background(tb testing.TB, f func(context.Context)) (stop func()) {
	tb.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { f(ctx) })
	stop = func() { cancel(); wg.Wait() }
	tb.Cleanup(stop)
	return stop
}

func jobRunner(d *db.DB, lease time.Duration, kind string, h job.Handler) *job.Runner {
	r := &job.Runner{DB: d, Log: zap.NewNop(), Lease: lease}
	r.Handle(kind, h)
	return r
}

// startJob starts the first job of a new project, and returns a function that waits for its end.
func startJob(t *testing.T, r *job.Runner, kind string) (ended func() string) {
	t.Helper()
	a := change.Actor{Project: uuid.New()}
	j, err := r.Start(t.Context(), a, kind, 7)
	if err != nil || j.ID != 1 || j.Status != job.Queued {
		t.Fatalf("started %+v: %v", j, err)
	}
	return func() string {
		chtest.Eventually(t, "the job ends", func() bool {
			j, err = r.Get(t.Context(), a.Project, 1)
			return err == nil && j.FinishedAt != nil
		})
		if j.Error != nil {
			return fmt.Sprintf("%s: %s", j.Status, *j.Error)
		}
		return fmt.Sprintf("%s: %s", j.Status, *j.Result)
	}
}

func TestJobs(t *testing.T) {
	t.Parallel()
	d := chtest.DB(t)
	echo := func(_ context.Context, task *job.Task) (any, error) { return task.Params, nil }

	for name, c := range map[string]struct {
		lease   time.Duration // short only where a pause between attempts is waited for
		handler job.Handler
		want    string
	}{
		"result":  {0, echo, "succeeded: 7"},
		"problem": {0, func(context.Context, *job.Task) (any, error) { return nil, fault.Invalid.Errorf("no labels") }, "failed: no labels"},
		"panic": {
			0,
			func(context.Context, *job.Task) (any, error) { panic("a bug") },
			"failed: the job met a fault in trimset; the gateway's log has it",
		},
		"outage": {4 * time.Second, func(ctx context.Context, task *job.Task) (any, error) {
			if task.Progress == nil {
				return nil, errors.Join(task.Save(ctx, "half"), errors.New("no answer"))
			}
			return task.Progress, nil
		}, `succeeded: "half"`},
		"lasting failure": {
			time.Second,
			func(context.Context, *job.Task) (any, error) { return nil, errors.New("not for callers") },
			"failed: the job was tried 5 times without success; the gateways' logs say why",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := jobRunner(d, c.lease, name, c.handler)
			background(t, r.Work)
			equal(t, "the end", startJob(t, r, name)(), c.want)
		})
	}

	// Polls and leases of an hour cannot be what makes these jobs begin.
	t.Run("a stop hands over at once", func(t *testing.T) {
		began := make(chan struct{})
		first := jobRunner(d, time.Hour, "handed", func(ctx context.Context, _ *job.Task) (any, error) {
			close(began)
			<-ctx.Done()
			return nil, ctx.Err()
		})
		stop := background(t, first.Run)
		ended := startJob(t, first, "handed")
		<-began
		stop()
		background(t, jobRunner(d, time.Hour, "handed", echo).Work)
		equal(t, "the end", ended(), "succeeded: 7")
	})

	t.Run("a job that waits for a slot begins when one is free", func(t *testing.T) {
		var began atomic.Int32
		release := make(chan struct{})
		r := jobRunner(d, time.Hour, "crowd", func(ctx context.Context, task *job.Task) (any, error) {
			began.Add(1)
			select {
			case <-release:
			case <-ctx.Done():
			}
			return task.Params, nil
		})
		var ends []func() string
		for range 5 {
			ends = append(ends, startJob(t, r, "crowd"))
		}
		background(t, r.Work)
		chtest.Eventually(t, "four begin", func() bool { return began.Load() >= 4 })
		equal(t, "jobs at once", began.Load(), 4)
		close(release)
		for _, ended := range ends {
			equal(t, "the end", ended(), "succeeded: 7")
		}
	})

	// deaf returns a handler that ignores its context, and a count of its calls.
	deaf := func(t *testing.T) (job.Handler, *atomic.Int32) {
		t.Helper()
		calls, release := new(atomic.Int32), make(chan struct{})
		t.Cleanup(func() { close(release) })
		return func(context.Context, *job.Task) (any, error) {
			calls.Add(1)
			<-release
			return nil, nil
		}, calls
	}

	t.Run("a stop does not wait for work that ignores it", func(t *testing.T) {
		handler, calls := deaf(t)
		first := jobRunner(d, time.Hour, "deaf", handler)
		first.Every("deaf task", time.Hour, func(ctx context.Context) error { _, err := handler(ctx, nil); return err })
		stop, ended := background(t, first.Run), startJob(t, first, "deaf")
		chtest.Eventually(t, "both begin", func() bool { return calls.Load() == 2 })
		stop()
		background(t, jobRunner(d, time.Hour, "deaf", echo).Work)
		equal(t, "the end", ended(), "succeeded: 7")
	})

	t.Run("all work has a time limit", func(t *testing.T) {
		handler, calls := deaf(t)
		task, taskCalls := deaf(t)
		r := jobRunner(d, 16*time.Second, "endless", handler)
		r.Handle("slow", func(ctx context.Context, _ *job.Task) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
		r.Every("endless task", time.Millisecond, func(ctx context.Context) error { _, err := task(ctx, nil); return err })
		r.Configure("endless", job.Options{TimeLimit: time.Second, Leaves: "it left a mess"})
		r.Configure("slow", job.Options{TimeLimit: 50 * time.Millisecond})
		r.Configure("endless task", job.Options{TimeLimit: 50 * time.Millisecond})
		background(t, r.Run)
		endless, slow := startJob(t, r, "endless"), startJob(t, r, "slow")
		equal(t, "the end", slow(), "failed: the job passed its time limit of 50ms, and is not tried again; what it has already stored stays")
		equal(t, "the end", endless(), "failed: the job passed its time limit of 1s, and is not tried again; it left a mess")
		chtest.Eventually(t, "the task has run", func() bool { return taskCalls.Load() > 0 })
		equal(t, "the job or the task ran again on this gateway", max(calls.Load(), taskCalls.Load()) > 1, false)

		var taken atomic.Bool
		other := &job.Runner{DB: d, Log: zap.NewNop()}
		other.Every("endless task", time.Hour, func(context.Context) error { taken.Store(true); return nil })
		background(t, other.Run)
		chtest.Eventually(t, "another gateway gets the task", taken.Load)
	})

	t.Run("cancelling", func(t *testing.T) {
		g := start(t, d)
		const deletion = `{"external_ref":"order-1"}`
		g.call("POST deletions", deletion).is(202, "job_id=1")
		g.call("POST jobs/1/cancel", "").is(200, "status=failed", "error=the job was cancelled before it began")

		began, stopped := make(chan int64, 2), make(chan struct{})
		background(t, jobRunner(d, 8*time.Second, "deletion", func(ctx context.Context, task *job.Task) (any, error) {
			began <- task.ID
			<-ctx.Done()
			close(stopped)
			return nil, ctx.Err()
		}).Work)
		g.call("POST deletions", deletion).is(202)
		equal(t, "the job that another gateway begins", <-began, 2)
		failure := g.call("POST jobs/2/cancel", "").is(200, "status=failed", "result=null").get("error")
		equal(t, failure, strings.HasPrefix(failure, "the job was cancelled; what it has deleted is gone for good"), true)
		<-stopped

		g.call("GET jobs/2", "").is(200, "status=failed", "error="+failure)
		g.call("POST jobs/2/cancel", "").is(409, problem("illegal-transition"))
		g.call("POST jobs/3/cancel", "").is(404)
		g.call("POST jobs/x/cancel", "").is(404)
		g.call("GET audit-log", "").is(200, "items.0.action=job.cancel", "items.0.target=2", "items.0.before.status=running", "items.0.after.status=failed")
	})

	t.Run("a gateway that is cut off gives up before another takes over", func(t *testing.T) {
		dsn := chtest.DSN(t)
		var pools [2]*db.DB
		for i := range pools {
			pool, err := db.Open(dsn)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { pool.Close() })
			pools[i] = pool
		}
		if err := pools[0].Migrate(t.Context()); err != nil {
			t.Fatal(err)
		}
		var gaveUp atomic.Bool
		began := make(chan struct{})
		second := jobRunner(pools[1], 4*time.Second, "cut", func(context.Context, *job.Task) (any, error) { return gaveUp.Load(), nil })
		ended := startJob(t, second, "cut")
		background(t, jobRunner(pools[0], 4*time.Second, "cut", func(ctx context.Context, _ *job.Task) (any, error) {
			pools[0].Close()
			close(began)
			<-ctx.Done()
			gaveUp.Store(true)
			return nil, ctx.Err()
		}).Work)
		<-began
		background(t, second.Work)
		equal(t, "the end", ended(), "succeeded: true")
	})

	t.Run("a periodic task runs on one gateway at a time", func(t *testing.T) {
		var running, overlaps, often, seldom atomic.Int32
		for range 2 {
			r := &job.Runner{DB: d, Log: zap.NewNop()}
			r.Every("seldom", time.Hour, func(context.Context) error { seldom.Add(1); return nil })
			r.Every("often", 20*time.Millisecond, func(ctx context.Context) error {
				overlaps.Add(running.Add(1) - 1)
				defer running.Add(-1)
				often.Add(1)
				return d.Exec(ctx, "SELECT sleep(0.1)")
			})
			background(t, r.Run)
		}
		chtest.Eventually(t, "both have run", func() bool { return often.Load() >= 5 && seldom.Load() > 0 })
		equal(t, "overlaps", overlaps.Load(), 0)
		equal(t, "runs of the hourly task", seldom.Load(), 1)
	})

	t.Run("the queue is bounded", func(t *testing.T) {
		a := change.Actor{Project: uuid.New()}
		err := d.Exec(t.Context(), `INSERT INTO documents (kind, project_id, version, body) SELECT 'job_queue', ?, 1,
			concat(?, arrayStringConcat(arrayMap(i -> ?, range(99)), ','), ']}')`, a.Project, `{"last_id":99,"jobs":[`, `{"params":0}`)
		if err != nil {
			t.Fatal(err)
		}
		r := &job.Runner{DB: d}
		j, _ := r.Start(t.Context(), a, "idle", nil)
		equal(t, "the last id", j.ID, 100)
		_, err = r.Start(t.Context(), a, "idle", nil)
		p, ok := errors.AsType[*fault.Error](err)
		equal(t, "refused with 503", ok && p.Status == 503, true)
	})

	t.Run("pruning keeps what a swap may need", func(t *testing.T) {
		// Version 3 has a late rival, and was superseded only just now.
		for _, values := range []string{"(1, 'a', 9), (2, 'b', 8), (3, 'first', 7)", "(3, 'late', 6), (4, 'd', 0)"} {
			err := d.Exec(t.Context(), "INSERT INTO documents (kind, version, body, written_at) SELECT 'aged', c1, c2, now64(6) - toIntervalHour(c3) FROM values("+values+")")
			if err != nil {
				t.Fatal(err)
			}
		}
		var left string
		err := errors.Join(d.Prune(t.Context()), d.QueryRow(t.Context(),
			"SELECT toString(groupArray(body)) FROM (SELECT body FROM documents WHERE kind = 'aged' ORDER BY version, _block_number)").Scan(&left))
		equal(t, "error", err, nil)
		equal(t, "versions", left, "['first','late','d']")
	})
}
