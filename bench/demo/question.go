package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
)

// The questions that have a part of their own in the tour.
const (
	example     = "team"     // its guarantee and trade-off are shown in full, and it drifts
	rare        = "fraud"    // accepting all of it would meet an error budget
	growing     = "tool"     // a series widens its policy
	attacked    = "safe"     // labels prove its policy wrong
	mislabelled = "severity" // some of its labels are withdrawn
)

// commonSettings let every label count in the checks, and not only those of audits.
var commonSettings = json.RawMessage(`{"labels":"random","review":{"link_template":"https://example.com/cases/{external_ref}"}}`)

// A question is one that a use asks, with its policy once it has one.
type question struct {
	traffic.Setup
	policy.View
	use traffic.Use
}

func (d *demo) question(name string) *question {
	return d.questions[slices.IndexFunc(d.questions, func(q *question) bool { return q.Name == name })]
}

func (q *question) setUp(ctx context.Context, api *rig.Gateway) error {
	for _, settings := range []json.RawMessage{q.Settings, commonSettings} {
		if err := api.API(ctx, http.MethodPatch, "/v1/admin/questions/"+q.Name, map[string]any{"settings": settings}, nil); err != nil {
			return fmt.Errorf("setting up the question %s: %w", q.Name, err)
		}
	}
	return nil
}

func (q *question) compile(ctx context.Context, api *rig.Gateway, target traffic.Target) (policy.View, error) {
	v, err := api.Compile(ctx, q.Name, mock.DefaultVersion, target)
	if err != nil {
		return v, fmt.Errorf("compiling a policy for %s: %w", q.Name, err)
	}
	return v, nil
}

func (q *question) check(ctx context.Context, api *rig.Gateway) error {
	if _, err := rig.RunJob[json.RawMessage](ctx, api, "/v1/admin/questions/"+q.Name+"/drift-checks", map[string]any{"model_served": mock.DefaultVersion}); err != nil {
		return fmt.Errorf("running the checks of %s: %w", q.Name, err)
	}
	return nil
}

// compiled returns the questions that have no series.
func (d *demo) compiled() []*question {
	return slices.DeleteFunc(slices.Clone(d.questions), func(q *question) bool { return q.Name == growing })
}
