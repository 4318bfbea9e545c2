package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/wire"
)

type reviewCmd struct {
	List    reviewListCmd    `cmd:"" help:"List items, in the order in which they are handed out."`
	Claim   reviewClaimCmd   `cmd:"" help:"Hold the next items for 15 minutes, and show them."`
	Label   reviewLabelCmd   `cmd:"" help:"Say what the right answer to an item is, or correct it."`
	Skip    reviewSkipCmd    `cmd:"" help:"Send an item to the back of the queue."`
	Release reviewReleaseCmd `cmd:"" help:"Return an item to its place in the queue."`
}

type reviewListCmd struct {
	listFlags
	Question  string `help:"Only this question, by name or id."`
	State     string `help:"Only those that are queued, claimed, labeled or closed."`
	RawStates bool   `help:"With --json, include raw states. Each read is in the audit log."`
}

func (c *reviewListCmd) Run(ctx context.Context) error {
	if c.RawStates && !c.JSON {
		return errors.New("--raw-states needs --json, since a table has no room for them")
	}
	filters := map[string]string{"question": c.Question, "state": c.State, "raw_state": strconv.FormatBool(c.RawStates)}
	return c.list(ctx, "/v1/review/items", filters, "item_id", "question_name", "state", "audit", "priority", "external_ref", "link")
}

type reviewClaimCmd struct {
	apiFlags
	Question string `help:"Only this question, by name or id."`
	Count    int    `default:"1" help:"How many, up to 50."`
}

func (c *reviewClaimCmd) Run(ctx context.Context) error {
	document, err := client.Post[json.RawMessage](ctx, c.api, "/v1/review/claim", map[string]any{"question": c.Question, "count": c.Count})
	return c.explain(printClaimed, document, err)
}

func printClaimed(w io.Writer, document []byte) error {
	var claimed struct{ Items []json.RawMessage }
	if err := json.Unmarshal(document, &claimed); err != nil {
		return err
	}
	if len(claimed.Items) == 0 {
		fmt.Fprintln(os.Stderr, "No item is free to review.")
	}
	for i, item := range claimed.Items {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := display.Fields(w, item); err != nil {
			return err
		}
	}
	return nil
}

// itemFlags is embedded in each command that acts on one item.
type itemFlags struct {
	apiFlags
	ID string `arg:"" help:"The item's id, from 'trimset review claim'."`
}

func (f *itemFlags) path() string { return "/v1/review/items/" + url.PathEscape(f.ID) }

type reviewLabelCmd struct {
	itemFlags
	Label    string `arg:"" help:"yes or no, an option, or a level."`
	Unlisted bool   `help:"The label is an option that was not on the item's list."`
}

func (c *reviewLabelCmd) Run(ctx context.Context) error {
	item, err := client.Get[review.Item](ctx, c.api, c.path()+"?raw_state=false")
	if err != nil {
		return err
	}
	if item.Definition == nil {
		return fmt.Errorf("the question of item %s is not on record; skip it", c.ID)
	}
	label, err := dataset.ParseLabel(item.Definition, c.Label)
	switch {
	case c.Unlisted && !item.OptionsVary:
		return errors.New("--unlisted is only for a question with options_vary")
	case c.Unlisted:
		label = wire.StringLabel(c.Label)
	case err != nil && item.OptionsVary:
		return fmt.Errorf("%w; add --unlisted if the right answer was not on the list", err)
	case err != nil:
		return err
	}
	return c.post(ctx, c.path()+"/label", map[string]any{"label": label})
}

type reviewSkipCmd struct{ itemFlags }

func (c *reviewSkipCmd) Run(ctx context.Context) error { return c.post(ctx, c.path()+"/skip", nil) }

type reviewReleaseCmd struct{ itemFlags }

func (c *reviewReleaseCmd) Run(ctx context.Context) error {
	return c.post(ctx, c.path()+"/release", nil)
}
