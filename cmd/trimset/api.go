package main

import (
	"context"
	"fmt"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/control/client/display"
)

// apiFlags is embedded in each command that calls the REST API. The key has no
// flag, because other users can see a command line.
type apiFlags struct {
	URL  string `env:"TRIMSET_URL" default:"http://127.0.0.1:8800" help:"The gateway's address. The key comes from TRIMSET_KEY."`
	JSON bool   `help:"Print JSON instead of a table."`
}

func (f *apiFlags) client() (*client.Client, error) {
	return client.New(f.URL, os.Getenv("TRIMSET_KEY"))
}

// show prints the document that request returns.
func (f *apiFlags) show(request func(*client.Client) (json.RawMessage, error)) error {
	api, err := f.client()
	if err != nil {
		return err
	}
	document, err := request(api)
	switch {
	case err != nil:
		return err
	case f.JSON:
		return display.JSON(os.Stdout, document)
	}
	return display.Fields(os.Stdout, document)
}

// get prints the document at path.
func (f *apiFlags) get(ctx context.Context, path string) error {
	return f.show(func(api *client.Client) (json.RawMessage, error) {
		return client.Get[json.RawMessage](ctx, api, path)
	})
}

// listFlags is embedded in each command that prints a list from the API.
type listFlags struct {
	apiFlags
	Limit uint `default:"10000" help:"The most rows to print."`
}

// list prints the list at path, with columns as display.Table takes them.
func (f *listFlags) list(ctx context.Context, path string, filters map[string]string, columns ...string) error {
	api, err := f.client()
	if err != nil {
		return err
	}
	items := []json.RawMessage{}
	for item, err := range client.List[json.RawMessage](ctx, api, path, filters) {
		if err != nil {
			return err
		}
		if uint(len(items)) == f.Limit {
			defer fmt.Fprintf(os.Stderr, "These are the newest %d. Raise --limit for more.\n", f.Limit)
			break
		}
		items = append(items, item)
	}
	if !f.JSON {
		return display.Table(os.Stdout, items, columns...)
	}
	document, err := json.Marshal(map[string]any{"items": items})
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, document)
}
