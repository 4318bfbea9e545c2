package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/gate"
)

// example is the question whose guarantee and trade-off are shown in full.
const example = "team"

// commonSettings let every label count in the checks, and not only those of audits.
var commonSettings = json.RawMessage(`{"labels":"random","review":{"link_template":"https://example.com/cases/{external_ref}"}}`)

// promises says what each metric bounds.
var promises = map[string]string{
	"error_budget": "at most %s of automated cases wrong",
	"false_pass":   "at most %s of accepted cases bad",
	"miss_rate":    "at most %s of bad cases accepted",
}

// A question is one that a use asks, with its policy once that is compiled.
type question struct {
	traffic.Setup
	view     json.RawMessage
	Policy   gate.Policy
	Warnings []string
}

func (d *demo) compile(ctx context.Context) error {
	d.say("\n3. Compile a policy for each question: calibrate the model, then certify thresholds for a target.\n")
	for _, u := range traffic.Uses {
		for _, s := range u.Setups {
			for _, settings := range []json.RawMessage{s.Settings, commonSettings} {
				if _, err := client.Patch[json.RawMessage](ctx, d.api, client.Admin("questions", s.Name), map[string]any{"settings": settings}); err != nil {
					return fmt.Errorf("setting up the question %s: %w", s.Name, err)
				}
			}
			d.questions = append(d.questions, &question{Setup: s})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for _, q := range d.questions {
		group.Go(func() error {
			if err := q.compile(ctx, d.api); err != nil {
				return fmt.Errorf("compiling a policy for %s: %w", q.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rows := []string{"question\t\ttarget\tguarantee\tautomates"}
	for _, q := range d.questions {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%.0f%%", q.Name, q.About,
			fmt.Sprintf(promises[q.Target.Metric], percent(q.Target.Alpha)), q.Policy.Guarantee.Status, 100*q.Policy.Metrics.Tune.Automated))
	}
	d.table(rows)
	for _, q := range d.questions {
		for _, warning := range q.Warnings {
			d.paragraph(q.Name + ": " + warning)
		}
	}
	return nil
}

func (q *question) compile(ctx context.Context, api *client.Client) error {
	result, err := client.RunJob[struct {
		PolicyID string `json:"policy_id"`
		client.RefusalError
	}](ctx, api, client.Admin("questions", q.Name, "compile"), map[string]any{"model_served": mock.DefaultVersion, "target": q.Target}, nil)
	if err != nil {
		return err
	}
	if result.PolicyID == "" {
		return fmt.Errorf("it was refused: %w", &result.RefusalError)
	}
	if q.view, err = client.Get[json.RawMessage](ctx, api, client.Admin("policies", result.PolicyID)); err != nil {
		return err
	}
	var view struct {
		Policy   gate.Policy
		Warnings []string
	}
	if err := json.Unmarshal(q.view, &view); err != nil {
		return fmt.Errorf("reading the policy: %w", err)
	}
	q.Policy, q.Warnings = view.Policy, view.Warnings
	return nil
}

func (d *demo) explain(ctx context.Context) error {
	p := d.questions[slices.IndexFunc(d.questions, func(q *question) bool { return q.Name == example })].Policy
	d.say("\n   The other cases go to a person. The guarantee for %q reads:\n", example)
	d.paragraph(p.Guarantee.Statement)

	type row struct{ Metrics gate.Metrics }
	simulation, err := client.Post[struct{ Rows []row }](ctx, d.api, client.Admin("questions", example, "simulate"),
		map[string]any{"model_served": p.ModelServed, "fit_id": p.FitID})
	if err != nil {
		return fmt.Errorf("simulating other thresholds: %w", err)
	}
	points := []gate.Metrics{p.Metrics.Tune}
	for _, share := range []float64{0.4, 0.6, 0.9, 1} {
		if i := slices.IndexFunc(simulation.Rows, func(r row) bool { return r.Metrics.Automated >= share }); i >= 0 {
			points = append(points, simulation.Rows[i].Metrics)
		}
	}
	slices.SortFunc(points, func(a, b gate.Metrics) int { return cmp.Compare(a.Automated, b.Automated) })
	automated, wrong, chosen := "automated", "wrong", ""
	for _, m := range points {
		rule := m.Rules[p.Rules[0].ID]
		automated += fmt.Sprintf("\t%.0f%%", 100*m.Automated)
		wrong += fmt.Sprintf("\t%.1f%%", 100*float64(rule.Wrong)/float64(rule.Fired))
		if chosen += "\t"; m.Automated == p.Metrics.Tune.Automated {
			chosen += "^ policy"
		}
	}
	d.say("\n   Its trade-off, on the labelled cases. The policy stays short of the target to allow for chance.\n")
	d.table([]string{automated, wrong, strings.TrimRight(chosen, "\t")})
	return nil
}

func (d *demo) activate(ctx context.Context) error {
	d.say("\n4. Approve and activate the policies. Each reply is still the model's, and now has a verdict:\n")
	for _, q := range d.questions {
		if _, err := client.Activate(ctx, d.api, q.view); err != nil {
			return fmt.Errorf("activating the policy for %s: %w", q.Name, err)
		}
	}
	return d.showVerdicts(ctx, traffic.Uses)
}

// showVerdicts makes one call for each use, and prints its headers.
func (d *demo) showVerdicts(ctx context.Context, uses []traffic.Use) error {
	rows := []string{"use\tX-Trimset-Action\tX-Trimset-Source"}
	for _, u := range uses {
		reply, err := d.gateway.Ask(ctx, u.Case(shownSeed, 0).Request, "X-Trimset-Tags", synthetic)
		if err != nil {
			return err
		}
		rows = append(rows, u.Name+"\t"+reply.Action+"\t"+reply.Source)
	}
	d.table(rows)
	return nil
}

func percent(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }
