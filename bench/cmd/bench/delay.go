package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

const (
	rate             = 2000 // calls a second
	visibilityProbes = 2    // in each round
)

// delays holds the latencies of calls to each target, in µs.
type delays struct {
	direct, nginx, trimset []float64
}

// added returns by how much each proxy raises a quantile.
func (d *delays) added(q float64) (nginx, trimset float64) {
	direct := quantile(d.direct, q)
	return quantile(d.nginx, q) - direct, quantile(d.trimset, q) - direct
}

func (d *delays) line(name string, q float64, target string) line {
	nginx, trimset := d.added(q)
	return line{name, fmt.Sprintf("%.2f", trimset/nginx), target, fmt.Sprintf("%.0f µs; nginx %.0f µs", trimset, nginx)}
}

func (s *stage) measureLatency(ctx context.Context, o options) ([]line, error) {
	d, err := s.measureDelays(ctx, o)
	if err != nil {
		return nil, err
	}
	return []line{d.line(fmt.Sprintf("Added latency at %d calls/s, p50", rate), 0.5, "1.3"), d.line("  p99", 0.99, "1.5")}, nil
}

// measureBusyDisk has another process write and sync large files beside the spool.
func (s *stage) measureBusyDisk(ctx context.Context, o options) ([]line, error) {
	d, err := s.measureDelaysDuring(ctx, o, func() error {
		// It must not inherit real-time priority.
		return execute(pinned(ctx, databaseCores(), "chrt", "--other", "0",
			"dd", "if=/dev/zero", "of="+filepath.Join(s.dir, "ballast"), "bs=1M", "count=512", "conv=fsync"))
	})
	if err != nil {
		return nil, err
	}
	nginx, trimset := d.added(0.999)
	detail := fmt.Sprintf("nginx %.1f ms; on top of %.1f ms without a proxy", nginx/1e3, quantile(d.direct, 0.999)/1e3)
	return []line{{"Added latency with the disk kept busy, p99.9, ms", fmt.Sprintf("%.1f", trimset/1e3), "5", detail}}, nil
}

// measureWhileCompiling has the gateway compile from a million labels, over and over.
func (s *stage) measureWhileCompiling(ctx context.Context, o options) ([]line, error) {
	const labels = 1_000_000
	h, err := newHistory(ctx, s.gateway, 2*labels, labels)
	if err != nil {
		return nil, err
	}
	defer h.tables.Close()
	if err := cmp.Or(h.write(ctx, 0, h.rows), h.settle(ctx)); err != nil {
		return nil, err
	}
	d, err := s.measureDelaysDuring(ctx, o, func() error {
		_, err := h.compile(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []line{d.line("Added latency while compiling, p50", 0.5, ""), d.line("  p99", 0.99, "")}, nil
}

// measureDelaysDuring repeats work for as long as it measures.
func (s *stage) measureDelaysDuring(ctx context.Context, o options, work func() error) (*delays, error) {
	var measured atomic.Bool
	var group errgroup.Group
	group.Go(func() (err error) {
		for !measured.Load() && err == nil {
			err = work()
		}
		return err
	})
	d, err := s.measureDelays(ctx, o)
	measured.Store(true)
	return d, errors.Join(err, group.Wait())
}

// measureDelays calls the targets in turn, and checks that the gateway stored each call.
func (s *stage) measureDelays(ctx context.Context, o options) (*delays, error) {
	// The caller and the upstream stand for other machines, where the database would not compete with them.
	for _, pid := range []int{os.Getpid(), s.upstream.pid} {
		restore, err := prefer(ctx, pid)
		if err != nil {
			fmt.Fprintln(os.Stderr, "  the caller and the upstream will wait for the database, so the latencies are too high:", err)
			break
		}
		defer restore()
	}
	var d delays
	for range o.rounds {
		for _, run := range []struct {
			target
			into *[]float64
		}{{s.upstream, &d.direct}, {s.nginx, &d.nginx}, {s.trimset, &d.trimset}} {
			limited, cancel := context.WithTimeout(ctx, o.duration)
			latencies, err := s.pace(limited, run.target)
			cancel()
			if err != nil {
				return nil, err
			}
			*run.into = append(*run.into, latencies...)
			fmt.Fprintf(os.Stderr, "  %-8s p50 %.0f µs, p99 %.0f µs, p99.9 %.0f µs\n",
				run.name, median(latencies), quantile(latencies, 0.99), quantile(latencies, 0.999))
		}
		if _, err := s.gateway.Drained(ctx); err != nil {
			return nil, err
		}
	}
	_, err := s.checkRows(ctx, len(d.trimset))
	return &d, err
}

// pace sends calls at the fixed rate, and when ctx ends, those that were due by
// then. A call's latency runs from when it was due, not from when it left, so a
// stall counts against every call that it held up.
func (s *stage) pace(ctx context.Context, t target) ([]float64, error) {
	client := fasthttp.HostClient{Addr: t.address, ReadTimeout: 10 * time.Second}
	defer client.CloseIdleConnections()
	var request fasthttp.Request
	var response fasthttp.Response
	request.SetRequestURI("http://" + t.address + traffic.Path)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("X-Trimset-Key", s.gateway.ProxyKey)

	var latencies []float64
	var end time.Time
	for due := time.Now(); end.IsZero() || due.Before(end); due = due.Add(time.Second / rate) {
		request.SetBodyRaw(traffic.Request(traffic.State(len(latencies))))
		sleepUntil(due)
		if err := client.Do(&request, &response); err != nil {
			return nil, fmt.Errorf("calling %s: %w", t.name, err)
		}
		latencies = append(latencies, time.Since(due).Seconds()*1e6)
		if string(response.Body()) != traffic.Reply {
			return nil, fmt.Errorf("%s answered %d %s", t.name, response.StatusCode(), response.Body())
		}
		if end.IsZero() && ctx.Err() != nil {
			end = time.Now()
		}
	}
	return latencies, nil
}

// sleepUntil sleeps in the kernel, because Go's timers wake a millisecond late.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		timeout := unix.NsecToTimeval(int64(left))
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // A signal only shortens it.
	}
}

// measureVisibility times single decisions from their call until a query finds
// them, under the fixed rate. Each call follows the batch that showed the last
// one, so it has close to the longest wait, and the query's own time is included.
func (s *stage) measureVisibility(ctx context.Context, o options) ([]line, error) {
	group, ctx := errgroup.WithContext(ctx)
	load, stopLoad := context.WithCancel(ctx)
	group.Go(func() error {
		_, err := s.pace(load, s.trimset)
		return err
	})
	var seconds []float64
	group.Go(func() error {
		defer stopLoad()
		for n := range visibilityProbes * o.rounds {
			start := time.Now()
			reply, err := s.gateway.Ask(ctx, traffic.Request(traffic.State(n)))
			if err != nil {
				return err
			}
			condition := fmt.Sprintf("ts >= toDateTime(%d) AND decision_id = '%s'", start.Unix(), reply.DecisionID)
			if err := rig.Until(ctx, time.Minute, "a decision to be visible", func() (bool, error) {
				found, err := s.gateway.Count(ctx, condition)
				return found == 1, err
			}); err != nil {
				return err
			}
			seconds = append(seconds, time.Since(start).Seconds())
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return []line{{"Seconds until SQL sees a decision", fmt.Sprintf("%.2f", median(seconds)), "", fmt.Sprintf("at most %.2f", slices.Max(seconds))}}, nil
}
