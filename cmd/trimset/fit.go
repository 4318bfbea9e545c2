package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
)

type fitCmd struct {
	apiFlags
	client.Fitting
}

func (c *fitCmd) Run(ctx context.Context) error {
	return c.explain(explain.Fit, func(api *client.Client) (json.RawMessage, error) {
		return c.Fit(ctx, api, display.NewProgress(os.Stderr))
	})
}

// explain is show for a document that words tell better than its fields do.
// With --json a refusal is a document too.
func (f *apiFlags) explain(words func(io.Writer, []byte) error, request func(*client.Client) (json.RawMessage, error)) error {
	if f.JSON {
		err := f.show(request)
		if refusal, ok := errors.AsType[*client.RefusalError](err); ok {
			return errors.Join(err, printJSON(refusal))
		}
		return err
	}
	api, err := f.client()
	if err != nil {
		return err
	}
	document, err := request(api)
	if err != nil {
		return err
	}
	return words(os.Stdout, document)
}
