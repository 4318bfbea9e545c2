package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/client"
)

const (
	driftedCases = 2500
	upgraded     = "synthetic-2"
)

// exampleUse is the use that asks the example question.
var exampleUse = traffic.Uses[slices.IndexFunc(traffic.Uses, func(u traffic.Use) bool { return u.Setups[0].Name == example })]

func (d *demo) drift(ctx context.Context) error {
	d.say("\n6. A bad day: %d %s come in that are harder than those the policy was tuned on.", driftedCases, exampleUse.Name)
	d.say("   The hourly checks, run now, notice without a single new label.\n")
	puzzled := usualModel
	puzzled.Drift = 0.5
	if _, err := d.call(ctx, puzzled, []traffic.Use{exampleUse}, driftSeed, driftedCases); err != nil {
		return err
	}
	var checks errgroup.Group
	for _, q := range d.questions {
		checks.Go(func() error {
			_, err := client.RunJob[json.RawMessage](ctx, d.api, client.Admin("questions", q.Name, "drift-checks"), map[string]any{"model_served": mock.DefaultVersion}, nil)
			return err
		})
	}
	if err := checks.Wait(); err != nil {
		return fmt.Errorf("running the checks: %w", err)
	}
	if err := d.showAlerts(ctx, "probability_drift", "escalation_rate"); err != nil {
		return err
	}
	d.say("\n   The guarantee no longer applies, and every reply says so until a new policy or a resume:\n")
	return d.showVerdicts(ctx, []traffic.Use{exampleUse})
}

func (d *demo) upgrade(ctx context.Context) error {
	d.say("\n7. The vendor swaps the model without a word. A policy is for one model, so the cases go to a person.\n")
	swapped := usualModel
	swapped.Version = upgraded
	if err := errors.Join(d.model.Set(swapped), d.showVerdicts(ctx, []traffic.Use{exampleUse}), d.model.Set(usualModel)); err != nil {
		return err
	}
	d.say("")
	return d.showAlerts(ctx, "silent_upgrade")
}

// showAlerts waits for an alert of each kind, and prints it.
func (d *demo) showAlerts(ctx context.Context, kinds ...string) error {
	type alert struct{ Kind, Severity, Summary string }
	for _, kind := range kinds {
		err := rig.Until(ctx, time.Minute, "an alert of the kind "+kind, func() (bool, error) {
			for a, err := range client.List[alert](ctx, d.api, client.Admin("alerts"), map[string]string{"status": "open"}) {
				if err != nil {
					return false, err
				}
				if a.Kind == kind {
					d.paragraph(fmt.Sprintf("Alert %s (%s): %s", a.Kind, a.Severity, a.Summary))
					return true, nil
				}
			}
			return false, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
