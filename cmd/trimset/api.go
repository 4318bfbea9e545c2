package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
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
	// One more than is printed shows whether there are more.
	query := map[string]string{"limit": fmt.Sprint(min(f.Limit, 999) + 1)}
	maps.Copy(query, filters)
	items := []json.RawMessage{}
	for item, err := range client.List[json.RawMessage](ctx, api, path, query) {
		if err != nil {
			return err
		}
		if uint(len(items)) == f.Limit {
			defer fmt.Fprintf(os.Stderr, "These are the first %d. Raise --limit for more.\n", f.Limit)
			break
		}
		items = append(items, item)
	}
	return f.table(items, columns...)
}

// table prints items, with columns as display.Table takes them.
func (f *apiFlags) table(items []json.RawMessage, columns ...string) error {
	if !f.JSON {
		return display.Table(os.Stdout, items, columns...)
	}
	document, err := json.Marshal(map[string]any{"items": items})
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, document)
}

// periodFlags is embedded in each command that takes a stretch of time.
type periodFlags struct {
	From client.Moment `placeholder:"TIME" help:"From this date (UTC) or RFC 3339 time on."`
	To   client.Moment `placeholder:"TIME" help:"Up to this date (UTC) or RFC 3339 time, which is left out."`
}

func (f *periodFlags) Validate() error {
	if !f.To.Time().IsZero() && !f.From.Time().Before(f.To.Time()) {
		return errors.New("--to must be later than --from; for one day, give the next as --to")
	}
	return nil
}

// during adds the period to the filters of a request.
func (f *periodFlags) during(filters map[string]string) map[string]string {
	filters["from"], filters["to"] = f.From.String(), f.To.String()
	return filters
}
