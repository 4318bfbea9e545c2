package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A heat is one run of the gateway beside nginx. Its costs are in µs per reply.
type heat struct {
	nginx, gateway, database float64
	replies                  int // the gateway's
}

// A series holds a process's cost in each heat.
type series struct {
	micros []float64 // CPU time per reply
	ratios []float64 // to that of nginx in the same seconds
}

func (s *series) add(micros, nginx float64) {
	s.micros = append(s.micros, micros)
	s.ratios = append(s.ratios, micros/nginx)
}

func (s *series) line(name string, ratio float64, target, more string) line {
	detail := fmt.Sprintf("%.2f to %.2f, median %.2f or %.1f µs; %s", slices.Min(s.ratios), slices.Max(s.ratios), median(s.ratios), median(s.micros), more)
	return line{name, fmt.Sprintf("%.2f", ratio), target, detail}
}

// cost returns the measurement of the CPU that the gateway and the database take for a call.
func cost(gatewayTarget, databaseTarget string) func(*stage, context.Context, options) ([]line, error) {
	return func(s *stage, ctx context.Context, o options) ([]line, error) {
		// This warms up connections and caches. Its rows count, and its costs do not.
		warmUp, err := s.race(ctx, time.Second)
		if err != nil {
			return nil, err
		}
		replies := warmUp.replies
		var nginx []float64
		var gateway, database series
		var databaseTotal, nginxTotal float64
		for range o.rounds {
			h, err := s.race(ctx, o.duration)
			if err != nil {
				return nil, err
			}
			replies += h.replies
			nginx = append(nginx, h.nginx)
			gateway.add(h.gateway, h.nginx)
			database.add(h.database, h.nginx)
			databaseTotal += h.database * float64(h.replies)
			nginxTotal += h.nginx * float64(h.replies)
			fmt.Fprintf(os.Stderr, "  nginx %.1f µs, trimset %.1f µs, ClickHouse %.1f µs, %.0f calls/s\n",
				h.nginx, h.gateway, h.database, float64(h.replies)/o.duration.Seconds())
		}
		rows, err := s.checkRows(ctx, replies)
		if err != nil {
			return nil, err
		}
		return []line{
			gateway.line(s.shape.name, median(gateway.ratios), gatewayTarget, fmt.Sprintf("nginx %.1f µs", median(nginx))),
			// A median would leave out the merges and rollups that come in only some rounds.
			database.line("  ClickHouse's share", databaseTotal/nginxTotal, databaseTarget, fmt.Sprintf("%d rows for %d replies", rows, replies)),
		}, nil
	}
}

// race saturates nginx and the gateway at the same time. The clocks stop only
// when the gateway has delivered everything.
func (s *stage) race(ctx context.Context, d time.Duration) (heat, error) {
	pids := []int{s.nginx.pid, s.trimset.pid, s.enginePID}
	before, err := cpuTimes(pids...)
	if err != nil {
		return heat{}, err
	}
	var relayed, gated int
	var group errgroup.Group
	group.Go(func() (err error) {
		relayed, err = s.wrk(ctx, s.nginx, connections, d, 0)
		return err
	})
	group.Go(func() (err error) {
		gated, err = s.saturate(ctx, connections, d)
		return err
	})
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
	return heat{micros(0, relayed), micros(1, gated), micros(2, gated), gated}, nil
}
