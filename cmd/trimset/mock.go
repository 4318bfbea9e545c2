package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/cmd/trimset/internal/replay"
)

type mockCmd struct {
	Listen         string        `default:"127.0.0.1:8787" help:"Address to listen on."`
	Key            string        `env:"TRIMSET_MOCK_KEY" help:"The --key that callers of trimset mock must send. Without one, anyone may call."`
	Seed           uint64        `help:"Picks the answers, and the truths of questions other than the demo's."`
	Version        string        `help:"The model's name in replies (default: synthetic-1). Each version makes its own mistakes."`
	Miscalibration float64       `help:"From -1 to 10: overconfident above 0, timid below."`
	Drift          float64       `help:"From 0 to 1: how much harder the cases are."`
	Skill          float64       `help:"From 0 to 10: how much better the model is than usual."`
	Delay          time.Duration `help:"Wait before each answer, such as 20ms."`
	ErrorRate      float64       `help:"Share of calls that fail with status 500."`
	Replay         string        `placeholder:"FILE" help:"Answer with the rows of a CSV file of probabilities."`
}

func (c *mockCmd) Run(ctx context.Context) error {
	settings := mock.Settings{
		Seed: c.Seed, Version: c.Version, Key: c.Key,
		Miscalibration: c.Miscalibration, Drift: c.Drift, Skill: c.Skill, Delay: c.Delay, ErrorRate: c.ErrorRate,
	}
	answers := "Its answers are synthetic."
	if c.Replay != "" {
		file, err := os.Open(c.Replay)
		if err != nil {
			return err
		}
		defer file.Close()
		if settings.Replay, err = replay.Read(file); err != nil {
			return fmt.Errorf("reading %s: %w", c.Replay, err)
		}
		answers = fmt.Sprintf("It replays the %d rows of %s.", settings.Replay.Len(), c.Replay)
	}
	server, err := mock.Start(c.Listen, settings)
	if err != nil {
		return err
	}
	fmt.Printf("This is a stand-in model. %s\nListening on %s\n", answers, server.URL)
	<-ctx.Done()
	return server.Close()
}
