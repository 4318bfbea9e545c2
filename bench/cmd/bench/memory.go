package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	crowd, crowdDelay = 8000, 200 * time.Millisecond
	distinctQuestions = 1_000_000
	idleTime          = time.Minute
)

// resident returns the megabytes that a process holds now, and the most that it has held.
func resident(pid int) (now, peak int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // A process that has gone holds none.
	field := func(name string) int {
		m := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
		if m == nil {
			return 0
		}
		kB, _ := strconv.Atoi(string(m[1]))
		return kB * 1024 / 1e6
	}
	return field("VmRSS"), field("VmHWM")
}

func (s *stage) printMemory(what string) {
	now, peak := resident(s.trimset.pid)
	engine, _ := resident(s.enginePID)
	fmt.Printf("%-44s gateway %4d MB (peak %4d), engine %4d MB\n", what, now, peak, engine)
}

func benchIdle(ctx context.Context, o options) error {
	return onStage(ctx, o, reference, func(s *stage) error {
		time.Sleep(10 * time.Second) // for the first runs of the periodic tasks
		before, errBefore := cpuTimes(s.trimset.pid, s.enginePID)
		time.Sleep(idleTime)
		after, err := cpuTimes(s.trimset.pid, s.enginePID)
		if errBefore != nil || err != nil {
			return fmt.Errorf("a process ended while idle: %w, %w", errBefore, err)
		}
		share := func(i int) float64 { return 100 * (after[i] - before[i]).Seconds() / idleTime.Seconds() }
		s.printMemory("Idle")
		fmt.Printf("Idle, they use %.1f%% and %.1f%% of a core\n", share(0), share(1))
		return nil
	})
}

// benchCrowd keeps many connections busy with a slow model.
func benchCrowd(ctx context.Context, o options) error {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	model := &fasthttp.Server{Handler: func(c *fasthttp.RequestCtx) {
		time.Sleep(crowdDelay)
		c.SuccessString("application/json", reference.reply)
	}}
	go func() { _ = model.Serve(ln) }() // It ends with the listener.
	defer ln.Close()
	slow := reference
	slow.upstream = ln.Addr().String()
	return onStage(ctx, o, slow, func(s *stage) error {
		const duration = time.Minute
		replies, err := s.saturate(ctx, crowd, duration)
		s.printMemory(fmt.Sprintf("%d connections, %.0f calls/s", crowd, float64(replies)/duration.Seconds()))
		return err
	})
}

// benchSoak keeps the gateway at full load.
func benchSoak(ctx context.Context, o options) error {
	return onStage(ctx, o, reference, func(s *stage) error {
		const steps = 10
		calls := 0
		for i := range steps {
			replies, err := s.saturate(ctx, connections, o.soak/steps)
			if err != nil {
				return err
			}
			calls += replies
			s.printMemory(fmt.Sprintf("Full load for %s, %d calls", o.soak/steps*time.Duration(i+1), calls))
		}
		_, err := s.checkRows(ctx, calls)
		return err
	})
}

// benchQuestions asks a question of its own in every call.
func benchQuestions(ctx context.Context, o options) error {
	return onStage(ctx, o, newOptions(), func(s *stage) error {
		calls := 0
		for calls < distinctQuestions {
			replies, err := s.saturate(ctx, connections, 15*time.Second)
			if err != nil {
				return err
			}
			calls += replies
			s.printMemory(fmt.Sprintf("%d distinct questions", calls))
		}
		_, err := s.checkRows(ctx, calls)
		return err
	})
}
