package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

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

// A moment is a flag that takes a date, meaning its start in UTC, or a time.
type moment struct{ time time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			m.time = t.UTC()
			return nil
		}
	}
	return fmt.Errorf("%q is neither a date such as 2026-03-01 nor a time such as 2026-03-01T09:30:00Z", text)
}

// String returns m as the API takes it, or "" if the flag was not given.
func (m *moment) String() string {
	if m.time.IsZero() {
		return ""
	}
	return m.time.Format(time.RFC3339Nano)
}

// periodFlags is embedded in each command that takes a stretch of time.
type periodFlags struct {
	From moment `placeholder:"TIME" help:"From this date (UTC) or RFC 3339 time on."`
	To   moment `placeholder:"TIME" help:"Up to this date (UTC) or RFC 3339 time, which is left out."`
}

func (f *periodFlags) Validate() error {
	if !f.To.time.IsZero() && !f.From.time.Before(f.To.time) {
		return errors.New("--to must be later than --from; for one day, give the next as --to")
	}
	return nil
}

// during adds the period to the filters of a request.
func (f *periodFlags) during(filters map[string]string) map[string]string {
	filters["from"], filters["to"] = f.From.String(), f.To.String()
	return filters
}
