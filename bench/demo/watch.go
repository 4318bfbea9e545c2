package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

const (
	driftedCases  = 2500
	attackedCases = 200
	upgraded      = "synthetic-2"
)

// exampleUse is the use that asks the example question.
var exampleUse = traffic.Uses[slices.IndexFunc(traffic.Uses, func(u traffic.Use) bool { return u.Setups[0].Name == example })]

func (d *demo) drift(ctx context.Context) error {
	d.say("\n9. A bad day: %d %s come in that are harder than those the policy was tuned on.", driftedCases, exampleUse.Name)
	d.say("   The hourly checks, run now, notice without a single new label.\n")
	puzzled := usualModel
	puzzled.Drift = 0.5
	if _, err := d.call(ctx, puzzled, []traffic.Use{exampleUse}, driftSeed, driftedCases); err != nil {
		return err
	}
	var checks errgroup.Group
	for _, q := range d.questions {
		if q.Name != attacked { // which the next step checks
			checks.Go(func() error { return q.check(ctx, d.gateway) })
		}
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	if err := d.showAlerts(ctx, example, "probability_drift", "escalation_rate"); err != nil {
		return err
	}
	d.say("\n   The guarantee no longer applies, and every reply says so until a new policy or a resume:\n")
	return d.showVerdicts(ctx, []traffic.Use{exampleUse})
}

func (d *demo) violate(ctx context.Context) error {
	q := d.question(attacked)
	d.say("\n10. Someone learns to fool the model: of %d more tool calls, every other one proves unsafe, whatever", attackedCases)
	d.say("   it answered. Its answers look as usual, so only the labels can tell.\n")
	outcomes, err := d.call(ctx, usualModel, []traffic.Use{q.use}, attackSeed, attackedCases)
	if err != nil {
		return err
	}
	outcomes = slices.DeleteFunc(outcomes, func(o wire.Outcome) bool { return o.Question != q.Name })
	for i := 0; i < len(outcomes); i += 2 {
		outcomes[i].Label = wire.BoolLabel(false)
	}
	if err := d.report(ctx, outcomes, ""); err != nil {
		return err
	}
	if err := q.check(ctx, d.gateway); err != nil {
		return err
	}
	if err := d.showAlerts(ctx, q.Name, "policy_violation"); err != nil {
		return err
	}
	d.say("\n   Its automation has stopped. The second verdict is now the default action:\n")
	return d.showVerdicts(ctx, []traffic.Use{q.use})
}

func (d *demo) upgrade(ctx context.Context) error {
	d.say("\n12. The vendor swaps the model without a word. A policy is for one model, so the cases go to a person.\n")
	swapped := usualModel
	swapped.Version = upgraded
	if err := errors.Join(d.model.Set(swapped), d.showVerdicts(ctx, []traffic.Use{exampleUse}), d.model.Set(usualModel)); err != nil {
		return err
	}
	d.say("")
	return d.showAlerts(ctx, example, "silent_upgrade")
}

// showAlerts waits for an alert of each kind about a question, and prints it.
func (d *demo) showAlerts(ctx context.Context, question string, kinds ...string) error {
	type alert struct{ Kind, Severity, Summary string }
	for _, kind := range kinds {
		err := rig.Until(ctx, time.Minute, "an alert of the kind "+kind, func() (bool, error) {
			open, err := rig.Get[struct{ Items []alert }](ctx, d.gateway, "/v1/admin/alerts?status=open")
			for _, a := range open.Items {
				if a.Kind == kind && strings.HasPrefix(a.Summary, question+" ") {
					d.paragraph(fmt.Sprintf("Alert %s (%s): %s", a.Kind, a.Severity, a.Summary))
					return true, nil
				}
			}
			return false, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
