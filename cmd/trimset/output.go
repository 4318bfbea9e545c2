package main

import (
	"errors"
	"io"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// output is embedded in each command that prints for people or for programs.
type output struct {
	JSON bool `help:"Print JSON instead of a table."`
}

// explain prints the result of a request in words, or as JSON. With --json a refusal is a document too.
func (o output) explain(words func(io.Writer, []byte) error, document json.RawMessage, err error) error {
	refusal, refused := errors.AsType[*client.RefusalError](err)
	switch {
	case refused && o.JSON:
		return errors.Join(err, printJSON(refusal))
	case err != nil:
		return err
	case o.JSON:
		return display.JSON(os.Stdout, document)
	}
	return words(os.Stdout, document)
}

// show is explain for a document whose fields speak for themselves.
func (o output) show(document json.RawMessage, err error) error {
	return o.explain(display.Fields, document, err)
}

// table prints items, with columns as display.Table takes them.
func (o output) table(items []json.RawMessage, columns ...string) error {
	if !o.JSON {
		return display.Table(os.Stdout, items, columns...)
	}
	return printJSON(map[string]any{"items": items})
}

func printJSON(value any) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, document)
}

// report prints what became of a file.
func (o output) report(r interface{ Print(io.Writer) error }) error {
	if o.JSON {
		return printJSON(r)
	}
	return r.Print(os.Stdout)
}
