package client

import (
	"context"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// Check runs a group's checks, and returns their drift_report/1 documents.
func (g *Group) Check(ctx context.Context, c *Client, progress *display.Progress) ([]json.RawMessage, error) {
	q, err := g.find(ctx, c)
	if err != nil {
		return nil, err
	}
	done, err := RunJob[struct {
		IDs []string `json:"report_ids"`
	}](ctx, c, q.path("drift-checks"), request{Model: g.Model}, progress)
	if err != nil {
		return nil, err
	}
	reports := make([]json.RawMessage, len(done.IDs))
	for i, id := range done.IDs {
		if reports[i], err = Get[json.RawMessage](ctx, c, Admin("drift-reports", id)); err != nil {
			return nil, err
		}
	}
	return reports, nil
}
