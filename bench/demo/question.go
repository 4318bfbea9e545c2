package demo

import (
	"context"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/gate"
)

// The questions that have a part of their own in the tour.
const (
	example  = "team"     // its guarantee and trade-off are shown in full, and it drifts
	rare     = "fraud"    // accepting all of it would meet an error budget
	growing  = "tool"     // a series widens its policy
	attacked = "safe"     // labels prove its policy wrong
	doubted  = "severity" // some of its labels are withdrawn
)

// commonSettings let every label count in the checks, and not only those of audits.
var commonSettings = json.RawMessage(`{"labels":"random","review":{"link_template":"https://example.com/cases/{external_ref}"}}`)

// A question is one that a use asks, with its policy once it has one.
type question struct {
	traffic.Setup
	view
	use traffic.Use
}

// A view is the API's view of a policy.
type view struct {
	Policy   gate.Policy
	State    string
	Status   gate.GuaranteeStatus `json:"guarantee_status"`
	Warnings []string
	document json.RawMessage
}

func readView(document json.RawMessage, err error) (view, error) {
	v := view{document: document}
	if err == nil {
		err = json.Unmarshal(document, &v)
	}
	return v, err
}

func (d *demo) question(name string) *question {
	return d.questions[slices.IndexFunc(d.questions, func(q *question) bool { return q.Name == name })]
}

func (q *question) group() client.Group {
	return client.Group{Question: q.Name, Model: mock.DefaultVersion}
}

// target is q's, as the flags of a command give it.
func (q *question) target() client.Target {
	return client.Target{Metric: q.Target.Metric, Alpha: new(client.Share(q.Target.Alpha)), Delta: new(client.Share(q.Target.Delta))}
}

func (q *question) setUp(ctx context.Context, api *client.Client) error {
	for _, settings := range []json.RawMessage{q.Settings, commonSettings} {
		if _, err := client.Patch[json.RawMessage](ctx, api, client.Admin("questions", q.Name), map[string]any{"settings": settings}); err != nil {
			return fmt.Errorf("setting up the question %s: %w", q.Name, err)
		}
	}
	return nil
}

func (q *question) compile(ctx context.Context, api *client.Client, target client.Target) (view, error) {
	compilation := client.Compilation{Group: q.group(), Target: target}
	v, err := readView(compilation.Compile(ctx, api, nil))
	if err != nil {
		return v, fmt.Errorf("compiling a policy for %s: %w", q.Name, err)
	}
	return v, nil
}

func (q *question) check(ctx context.Context, api *client.Client) error {
	if _, err := client.RunJob[json.RawMessage](ctx, api, client.Admin("questions", q.Name, "drift-checks"), map[string]any{"model_served": mock.DefaultVersion}, nil); err != nil {
		return fmt.Errorf("running the checks of %s: %w", q.Name, err)
	}
	return nil
}

// compiled returns the questions that have no series.
func (d *demo) compiled() []*question {
	return slices.DeleteFunc(slices.Clone(d.questions), func(q *question) bool { return q.Name == growing })
}
