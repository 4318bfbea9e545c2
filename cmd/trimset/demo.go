package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"trimset.dev/trimset/bench/demo"
)

type demoCmd struct {
	Exit bool `xor:"end" help:"End after the tour, even on a terminal."`
	Wait bool `xor:"end" help:"Keep serving until Ctrl-C, even when not on a terminal."`
}

func (c *demoCmd) Run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding the trimset binary: %w", err)
	}
	// A closed terminal or pipe must not leave the gateway or its folder behind.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)

	stay := c.Wait || !c.Exit && term.IsTerminal(int(os.Stdout.Fd()))
	return demo.Run(ctx, demo.Config{Binary: self, Out: os.Stdout, Stay: stay})
}
