package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type options struct {
	trimset  string
	profile  string
	rounds   int
	duration time.Duration
	soak     time.Duration
	rows     int
	fileRows int
	keep     string
	only     string
}

var benchmarks = map[string]func(context.Context, options) error{
	"table": benchTable,
	"idle":  benchIdle, "crowd": benchCrowd, "questions": benchQuestions, "soak": benchSoak,
	"scale": benchScale, "import": benchImport,
}

func main() {
	var o options
	flag.StringVar(&o.trimset, "trimset", "bin/trimset", "the binary to measure")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds of each measurement")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "length of a round, in whole seconds")
	flag.StringVar(&o.profile, "profile", "", "write the gateway's CPU profile to this file")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "length of the soak")
	flag.IntVar(&o.rows, "rows", 100_000_000, "decisions for scale, of which one in a hundred gets a label")
	flag.IntVar(&o.fileRows, "file-rows", 1_000_000, "rows of the file for import")
	flag.StringVar(&o.keep, "keep", "", "a folder in which scale leaves its data, or finds that of an earlier run")
	flag.StringVar(&o.only, "only", "", "for table, some of "+trialNames()+", with commas between; for scale and import, parts of the names to time, likewise")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, names []string) error {
	if o.rounds < 1 || o.duration < time.Second || o.duration%time.Second != 0 || o.soak < 10*time.Second || o.rows < 1_000_000 {
		return errors.New("give at least one round, a duration in whole seconds, a soak of 10 s and a million rows")
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return benchmarks[name] == nil }) {
		return fmt.Errorf("name some of %v", slices.Sorted(maps.Keys(benchmarks)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println(describeMachine())
	for _, name := range names {
		if err := benchmarks[name](ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
