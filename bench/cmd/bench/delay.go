package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"text/tabwriter"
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

type delays struct {
	direct, nginx, trimset []float64 // µs
}

func benchLatency(ctx context.Context, o options) error {
	return onStage(ctx, o, reference, func(s *stage) error {
		visible, err := s.measureVisibility(ctx, visibilityProbes*o.rounds)
		if err != nil {
			return err
		}
		fmt.Printf("A decision is visible to SQL after %.2f s (median of %d, longest %.2f s)\n", median(visible), len(visible), slices.Max(visible))
		// They stand for other machines, where the database would not compete with them.
		if err := errors.Join(prefer(ctx, os.Getpid()), prefer(ctx, s.upstream.pid)); err != nil {
			fmt.Println("The caller and the upstream will wait for the database, so the figures are too high:", err)
		}
		d, err := s.measureDelays(ctx, o)
		if err != nil {
			return err
		}
		d.print(os.Stdout, "Latency")
		if d, err = s.measureDelaysWhileCompiling(ctx, o); err != nil {
			return err
		}
		d.print(os.Stdout, "While compiling")
		return nil
	})
}

// measureDelaysWhileCompiling has the gateway compile from a million labels, over and over.
func (s *stage) measureDelaysWhileCompiling(ctx context.Context, o options) (d *delays, err error) {
	const labels = 1_000_000
	h, err := newHistory(ctx, s.gateway, 2*labels, labels)
	if err != nil {
		return nil, err
	}
	defer h.tables.Close()
	if err := cmp.Or(h.write(ctx, 0, h.rows), h.settle(ctx)); err != nil {
		return nil, err
	}
	var measured atomic.Bool
	var group errgroup.Group
	group.Go(func() (err error) {
		for !measured.Load() && err == nil {
			_, err = h.compile(ctx)
		}
		return err
	})
	d, err = s.measureDelays(ctx, o)
	measured.Store(true)
	return d, errors.Join(err, group.Wait())
}

func (s *stage) measureDelays(ctx context.Context, o options) (*delays, error) {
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
		}
		if _, err := s.gateway.Drained(ctx); err != nil {
			return nil, err
		}
	}
	return &d, nil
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
func (s *stage) measureVisibility(ctx context.Context, probes int) ([]float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	load, stopLoad := context.WithCancel(ctx)
	group.Go(func() error {
		_, err := s.pace(load, s.trimset)
		return err
	})
	var seconds []float64
	group.Go(func() error {
		defer stopLoad()
		for n := range probes {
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
	err := group.Wait()
	return seconds, err
}

func (d *delays) print(w io.Writer, title string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	p50, p99 := median(d.direct), quantile(d.direct, 0.99)
	fmt.Fprintf(table, "\n%s at %d calls/s, µs\tmedian\tp99\n", title, rate)
	fmt.Fprintf(table, "upstream, called directly\t%.0f\t%.0f\n", p50, p99)
	fmt.Fprintf(table, "added by nginx\t%+.0f\t%+.0f\n", median(d.nginx)-p50, quantile(d.nginx, 0.99)-p99)
	fmt.Fprintf(table, "added by trimset\t%+.0f\t%+.0f\n", median(d.trimset)-p50, quantile(d.trimset, 0.99)-p99)
	table.Flush()
}
