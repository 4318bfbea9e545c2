package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// A trial measures some lines of the table, with servers of its own.
type trial struct {
	name    string
	shape   shape
	measure func(*stage, context.Context, options) ([]line, error)
	extra   bool // it runs only when it is named
}

// A line is one figure of the table.
type line struct {
	name, figure, target, detail string
}

var trials = []trial{
	{name: "small", shape: reference, measure: cost("1.3", "0.3")},
	{name: "cascade", shape: inCascade(), measure: cost("1.3", "")},
	{name: "conversation", shape: conversation(), measure: cost("2.5", "")},
	{name: "questions", shape: manyQuestions(), measure: cost("2.2", "")},
	{name: "options", shape: newOptions(), measure: cost("1.6", "")},
	{name: "rows", shape: manyQuestions(), measure: (*stage).measureRows},
	{name: "latency", shape: reference, measure: (*stage).measureLatency},
	{name: "disk", shape: reference, measure: (*stage).measureBusyDisk},
	{name: "openai", shape: openAI(), measure: cost("", ""), extra: true},
	{name: "tls", shape: overTLS(), measure: cost("", ""), extra: true},
	{name: "compiling", shape: reference, measure: (*stage).measureWhileCompiling, extra: true},
	{name: "visible", shape: reference, measure: (*stage).measureVisibility, extra: true},
}

func trialNames() string {
	var names []string
	for _, t := range trials {
		names = append(names, t.name)
	}
	return strings.Join(names, ", ")
}

// chooseTrials takes names with commas between them, or none for the usual trials.
func chooseTrials(names string) ([]trial, error) {
	if names == "" {
		return slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.extra }), nil
	}
	var chosen []trial
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(trials, func(t trial) bool { return t.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, trialNames())
		}
		chosen = append(chosen, trials[i])
	}
	return chosen, nil
}

// benchTable prints what it has measured even if a later trial fails.
func benchTable(ctx context.Context, o options) error {
	chosen, err := chooseTrials(o.only)
	if err != nil {
		return err
	}
	if o.profile != "" && len(chosen) > 1 {
		return fmt.Errorf("a profile is of one trial: give -only with one of %s", trialNames())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nCPU per call with nginx = 1, unless it says otherwise\tMeasured\tTarget\t")
	for _, t := range chosen {
		fmt.Fprintf(os.Stderr, "measuring %s\n", t.name)
		err := onStage(ctx, o, t.shape, func(s *stage) error {
			lines, err := t.measure(s, ctx, o)
			for _, l := range lines {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", l.name, l.figure, l.target, l.detail)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return nil
}
