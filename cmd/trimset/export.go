package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type exportCmd struct {
	apiFlags
	decisionFlags
}

func (c *exportCmd) Run(ctx context.Context) error {
	progress := c.api.Progress
	if term.IsTerminal(int(os.Stdout.Fd())) {
		progress = nil // It would garble the lines.
	}
	defer progress.Clear()

	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	var count int64
	err := client.Stream(ctx, c.api, client.Admin("exports", "decisions"), c.filters(), func(line []byte) error {
		count++
		if progress.Due() {
			progress.Show("Exported %s decisions", humanize.Comma(count))
		}
		_, err := out.Write(line)
		return err
	})
	if unwritten := out.Flush(); err == nil {
		err = unwritten
	}
	if err != nil && count > 0 {
		return fmt.Errorf("the export is incomplete, at %s decisions: %w", humanize.Comma(count), err)
	}
	return err
}
