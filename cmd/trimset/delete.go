package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/goccy/go-json"
	"golang.org/x/term"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type deleteCmd struct {
	apiFlags
	ExternalRef string `help:"Delete those with this reference."`
	Session     string `help:"Delete those of this session."`
	periodFlags
	AllProjectData bool `help:"Delete all of the project's."`
	Yes            bool `help:"Do not ask before --all-project-data."`
}

func (c *deleteCmd) Run(ctx context.Context) error {
	var requests []map[string]any
	if c.ExternalRef != "" {
		requests = append(requests, map[string]any{"external_ref": c.ExternalRef})
	}
	if c.Session != "" {
		requests = append(requests, map[string]any{"session": c.Session})
	}
	from, to := c.From.String(), c.To.String()
	if from != "" && to != "" {
		requests = append(requests, map[string]any{"from": from, "to": to})
	}
	if c.AllProjectData {
		requests = append(requests, map[string]any{"all_project_data": true})
	}
	if len(requests) != 1 || (from == "") != (to == "") {
		return errors.New("say what to delete in one way: --external-ref, --session, --from with --to, or --all-project-data")
	}
	if c.AllProjectData && !c.Yes {
		if err := confirmDeletion(ctx, c.api); err != nil {
			return err
		}
	}
	return c.show(client.RunJob[json.RawMessage](ctx, c.api, client.Admin("deletions"), requests[0]))
}

// confirmDeletion names the project, because the key alone decides which it is.
func confirmDeletion(ctx context.Context, api *client.Client) error {
	project, err := client.Get[struct{ Name string }](ctx, api, client.Admin("project"))
	if err != nil {
		return err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("this deletes every decision of the project %q; add --yes to go ahead", project.Name)
	}
	fmt.Fprintf(os.Stderr, "Delete every decision of the project %q for good? [y/N] ", project.Name)
	// Nothing can interrupt a read of the terminal, so this one may last until the process exits.
	answers := make(chan string, 1)
	go func() {
		in := bufio.NewScanner(os.Stdin)
		in.Scan()
		answers <- strings.ToLower(strings.TrimSpace(in.Text()))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was deleted")
}
