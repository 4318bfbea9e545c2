package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"trimset.dev/trimset/cmd/trimset/internal/offline"
	"trimset.dev/trimset/gate"
)

type gateCmd struct {
	Bundle  string            `required:"" placeholder:"FILE" help:"A bundle, as 'trimset policies bundle' prints it."`
	Default map[string]string `placeholder:"NAME=ACTION" mapsep:"none" help:"A question's action when no policy applies. Repeatable."`
	File    string            `arg:"" default:"-" help:"JSON lines: {question, model_served?, decision_id?, question_def?, tags?} with one of p, probabilities and answer. Default: standard input."`
}

func (c *gateCmd) Run(context.Context) error {
	// A read cannot be cancelled and nothing needs closing, so signals may kill.
	signal.Reset()

	defaults := map[string]gate.Action{}
	for name, text := range c.Default {
		action, err := gate.ParseAction(text)
		if err != nil {
			return fmt.Errorf("--default for %q: %w", name, err)
		}
		defaults[name] = action
	}
	if c.Bundle == "-" && c.File == "-" {
		return errors.New("the bundle and the answers cannot both be standard input; name a file for one")
	}
	bundle, err := readDocument(c.Bundle)
	if err != nil {
		return err
	}
	g, err := gate.Load(bundle, nil)
	if err != nil {
		return fmt.Errorf("%s: %w; save one with `trimset policies bundle`", c.Bundle, err)
	}
	for _, warning := range g.Warnings() {
		fmt.Fprintf(os.Stderr, "trimset: warning: %s: %v\n", c.Bundle, warning)
	}
	in, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	return offline.Run(os.Stdout, os.Stderr, in, g, defaults)
}
