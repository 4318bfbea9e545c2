package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

// apiFlags is embedded in each command that calls the REST API. The key has no
// flag, because other users can see a command line.
type apiFlags struct {
	URL string `env:"TRIMSET_URL" default:"http://127.0.0.1:8800" help:"The gateway that commands call. The key comes from TRIMSET_KEY."`
	output

	api *client.Client
}

// connect comes before the command's Run. It makes no call.
func (f *apiFlags) connect() (err error) {
	f.api, err = client.New(f.URL, os.Getenv("TRIMSET_KEY"))
	return err
}

func (f *apiFlags) get(ctx context.Context, path string) error {
	return f.show(client.Get[json.RawMessage](ctx, f.api, path))
}

func (f *apiFlags) post(ctx context.Context, path string, body any) error {
	return f.show(client.Post[json.RawMessage](ctx, f.api, path, body))
}

// delete prints a receipt, since the API answers with nothing.
func (f *apiFlags) delete(ctx context.Context, path string, receipt map[string]any) error {
	if err := client.Delete(ctx, f.api, path); err != nil {
		return err
	}
	return f.show(json.Marshal(receipt))
}

// listFlags is embedded in each command that prints a list from the API.
type listFlags struct {
	apiFlags
	Limit uint `default:"10000" help:"The most rows to print."`
}

// list prints the list at path, with columns as display.Table takes them.
func (f *listFlags) list(ctx context.Context, path string, filters map[string]string, columns ...string) error {
	// One more than is printed shows whether there are more.
	query := map[string]string{"limit": fmt.Sprint(min(f.Limit, 999) + 1)}
	maps.Copy(query, filters)
	items := []json.RawMessage{}
	for item, err := range client.List[json.RawMessage](ctx, f.api, path, query) {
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
