// Command bench measures the gateway beside nginx and HAProxy, on Linux with
// two cores or more.
//
// Costs on a shared machine drift too fast to compare runs made one after the
// other. So two proxies always run at the same time on one core, and the result
// is the ratio of their CPU time per reply.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	trimset  string
	profile  string
	rounds   int
	duration time.Duration
	maxRatio float64
}

func main() {
	var o options
	flag.StringVar(&o.trimset, "trimset", "bin/trimset", "the binary to measure")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds of each measurement")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "length of a round, in whole seconds")
	flag.Float64Var(&o.maxRatio, "max-ratio", 0, "fail if trimset's CPU per call passes this multiple of nginx's")
	flag.StringVar(&o.profile, "profile", "", "write the gateway's CPU profile to this file")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.rounds < 1 || o.duration < time.Second || o.duration%time.Second != 0 {
		return errors.New("give at least one round, and a duration in whole seconds")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var s stage
	defer s.close()
	if err := s.open(ctx, o); err != nil {
		return err
	}
	fmt.Println(describeMachine())
	cost, err := s.measureCost(ctx, o)
	if err != nil {
		return err
	}
	cost.print(os.Stdout)
	delays, err := s.measureDelays(ctx, o)
	if err != nil {
		return err
	}
	delays.print(os.Stdout)
	if ratio := median(cost.trimset.ratios); o.maxRatio > 0 && ratio > o.maxRatio {
		return fmt.Errorf("trimset takes %.2f times nginx's CPU per call, and the limit is %.2f", ratio, o.maxRatio)
	}
	return nil
}
