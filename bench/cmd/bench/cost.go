package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

// A series holds a process's cost in each round.
type series struct {
	micros []float64 // CPU time per reply
	ratios []float64 // to that of nginx in the same seconds
}

func (s *series) add(micros, nginx float64) {
	s.micros, s.ratios = append(s.micros, micros), append(s.ratios, micros/nginx)
}

type cost struct {
	nginx, haproxy, trimset, database series
	replies, rows                     int
}

// A heat is one run of a proxy beside nginx. Its costs are in µs per reply.
type heat struct {
	nginx, rival, database float64
	replies                int // the rival's
}

func benchCost(ctx context.Context, o options) error {
	return onStage(ctx, o, reference, func(s *stage) error {
		c, err := s.measureCost(ctx, o, true)
		if err != nil {
			return err
		}
		c.print(os.Stdout)
		if ratio := median(c.trimset.ratios); o.maxRatio > 0 && ratio > o.maxRatio {
			return fmt.Errorf("trimset takes %.2f times nginx's CPU per call, and the limit is %.2f", ratio, o.maxRatio)
		}
		return nil
	})
}

func benchShapes(ctx context.Context, o options) error {
	fmt.Printf("\n%-28s %8s %10s %12s %10s %14s\n", "CPU per call", "bytes", "nginx, µs", "trimset, µs", "nginx = 1", "ClickHouse, µs")
	for _, sh := range append([]shape{reference}, otherShapes()...) {
		err := onStage(ctx, o, sh, func(s *stage) error {
			c, err := s.measureCost(ctx, o, false)
			if err == nil {
				fmt.Printf("%-28s %8d %10.1f %12.1f %10.2f %14.1f\n", sh.name, len(sh.request)+len(sh.reply),
					median(c.nginx.micros), median(c.trimset.micros), median(c.trimset.ratios), median(c.database.micros))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", sh.name, err)
		}
	}
	return nil
}

func (s *stage) measureCost(ctx context.Context, o options, withHAProxy bool) (*cost, error) {
	var c cost
	// Round 0 warms up connections and caches. Its rows count, its costs do not.
	for round := range o.rounds + 1 {
		duration := o.duration
		if round == 0 {
			duration = time.Second
		}
		if withHAProxy {
			haproxy, err := s.race(ctx, s.haproxy, duration, 0)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				c.haproxy.add(haproxy.rival, haproxy.nginx)
			}
		}
		trimset, err := s.race(ctx, s.trimset, duration, c.rows)
		if err != nil {
			return nil, err
		}
		if err := s.countRows(ctx, &c, trimset.replies); err != nil {
			return nil, err
		}
		if round == 0 {
			continue
		}
		c.nginx.add(trimset.nginx, trimset.nginx)
		c.trimset.add(trimset.rival, trimset.nginx)
		c.database.add(trimset.database, trimset.nginx)
		fmt.Fprintf(os.Stderr, "round %d: nginx %.1f µs, trimset %.1f µs, ratio %.2f, %.0f calls/s\n",
			round, trimset.nginx, trimset.rival, trimset.rival/trimset.nginx, float64(trimset.replies)/duration.Seconds())
	}
	return &c, nil
}

// race saturates nginx and a rival at the same time. The clocks stop only when
// the gateway has delivered everything.
func (s *stage) race(ctx context.Context, rival target, d time.Duration, first int) (heat, error) {
	pids := []int{s.nginx.pid, rival.pid, s.enginePID}
	before, err := cpuTimes(pids...)
	if err != nil {
		return heat{}, err
	}
	var replies [2]int
	var group errgroup.Group
	for i, t := range []target{s.nginx, rival} {
		group.Go(func() (err error) {
			replies[i], err = s.saturate(ctx, t, connections, d, first)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return heat{}, err
	}
	if _, err := s.gateway.Drained(ctx); err != nil {
		return heat{}, err
	}
	after, err := cpuTimes(pids...)
	if err != nil {
		return heat{}, err
	}
	micros := func(i, calls int) float64 { return (after[i] - before[i]).Seconds() * 1e6 / float64(calls) }
	return heat{micros(0, replies[0]), micros(1, replies[1]), micros(2, replies[1]), replies[1]}, nil
}

// countRows fails unless each of a heat's replies became a row. wrk hangs up on
// one call per connection at most, and the gateway's count settles how many.
func (s *stage) countRows(ctx context.Context, c *cost, replies int) error {
	m, err := s.gateway.Drained(ctx)
	if err != nil {
		return err
	}
	rows, err := s.gatedRows(ctx)
	if err != nil {
		return err
	}
	if added := (rows - c.rows) / len(s.shape.questions); added < replies || added > replies+connections {
		return fmt.Errorf("%d replies became %d gated rows", replies, added)
	}
	if gated := m.Gated(); rows != gated {
		return fmt.Errorf("the gateway gated %d calls, and ClickHouse has %d gated rows", gated, rows)
	}
	c.replies, c.rows = c.replies+replies, rows
	return nil
}

func (c *cost) print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\nCPU per call, median of %d\tµs\tnginx = 1\trange\n", len(c.nginx.micros))
	row := func(name string, s series) {
		fmt.Fprintf(table, "%s\t%.1f\t%.2f\t%.2f to %.2f\n", name, median(s.micros), median(s.ratios), slices.Min(s.ratios), slices.Max(s.ratios))
	}
	row("nginx: relay", c.nginx)
	row("HAProxy: relay", c.haproxy)
	row("trimset: relay, gate, record", c.trimset)
	row("ClickHouse, beside trimset", c.database)
	table.Flush()
	fmt.Fprintf(w, "%d gated rows in ClickHouse: %d replies, and %d calls in flight when wrk stopped\n", c.rows, c.replies, c.rows-c.replies)
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	position := q * float64(len(sorted)-1)
	i := int(position)
	return sorted[i] + (position-float64(i))*(sorted[min(i+1, len(sorted)-1)]-sorted[i])
}
