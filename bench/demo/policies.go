package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
)

// promises says what each metric bounds.
var promises = map[string]string{
	"error_budget": "at most %s of automated cases wrong",
	"false_pass":   "at most %s of accepted cases bad",
	"miss_rate":    "at most %s of bad cases accepted",
}

func (d *demo) compile(ctx context.Context) error {
	d.say("\n3. Compile a policy for each question: certify thresholds on the model's answers for a target.\n")
	for _, q := range d.compiled() {
		if err := q.setUp(ctx, d.gateway); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	group.Go(func() error { return d.refit(ctx, "a week") })
	for _, q := range d.compiled() {
		group.Go(func() (err error) {
			q.View, err = q.compile(ctx, d.gateway, q.Target)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rows := []string{"question\t\ttarget\tguarantee\tautomates"}
	for _, q := range d.questions {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%.0f%%", q.Name, q.About,
			fmt.Sprintf(promises[q.Target.Metric], compile.Percent(q.Target.Alpha)), q.GuaranteeStatus, 100*q.Policy.Metrics.Tune.Automated))
	}
	d.table(rows)
	for _, q := range d.questions {
		for _, warning := range q.Warnings {
			d.paragraph(q.Name + ": " + warning)
		}
	}
	return nil
}

func (d *demo) explain(ctx context.Context) error {
	p := d.question(example).Policy
	d.say("\n   The other cases go to a person. The guarantee for %q reads:\n", example)
	d.paragraph(p.Guarantee.Statement)

	simulation, err := rig.Post[policy.Simulation](ctx, d.gateway, "/v1/admin/questions/"+example+"/simulate",
		map[string]any{"model_served": p.ModelServed, "fit_id": p.FitID})
	if err != nil {
		return fmt.Errorf("simulating other thresholds: %w", err)
	}
	points := []gate.Metrics{p.Metrics.Tune}
	for _, share := range []float64{0.4, 0.6, 0.9, 1} {
		if i := slices.IndexFunc(simulation.Rows, func(r compile.Row) bool { return r.Metrics.Automated >= share }); i >= 0 {
			points = append(points, simulation.Rows[i].Metrics)
		}
	}
	slices.SortFunc(points, func(a, b gate.Metrics) int { return cmp.Compare(a.Automated, b.Automated) })
	automated, wrong, chosen := "automated", "wrong", ""
	for _, m := range points {
		rule := m.Rules[p.Rules[0].ID]
		automated += fmt.Sprintf("\t%.0f%%", 100*m.Automated)
		wrong += fmt.Sprintf("\t%.1f%%", 100*float64(rule.Wrong)/float64(rule.Fired))
		chosen += "\t"
		if m.Automated == p.Metrics.Tune.Automated {
			chosen += "^ policy"
		}
	}
	d.say("\n   Its trade-off, on the labelled cases. The policy stays short of the target to allow for chance.\n")
	d.table([]string{automated, wrong, strings.TrimRight(chosen, "\t")})
	return nil
}

// explainFraud compiles a draft that is never activated.
func (d *demo) explainFraud(ctx context.Context) error {
	const budget = 0.05
	q := d.question(rare)
	draft, err := q.compile(ctx, d.gateway, traffic.Target{Kind: "risk", Metric: "error_budget", Alpha: budget, Delta: 0.05})
	if err != nil {
		return err
	}
	d.say("\n   Fraud is so rare that accepting every refund would meet an error budget of %s. Compiled for that", compile.Percent(budget))
	d.say("   target, %q still stops where fraud becomes the likelier answer:\n", rare)
	d.paragraph(draft.Policy.Guarantee.Statement)
	d.say("\n   That accepts %.0f%% of the fraud. The policy above bounds this share itself, and accepts %.0f%%.",
		100**draft.Policy.Metrics.Tune.MissRate, 100**q.Policy.Metrics.Tune.MissRate)
	return nil
}

func (d *demo) activate(ctx context.Context) error {
	d.say("\n4. Approve and activate the policies. Each reply is still the model's, and now has a verdict:\n")
	for _, q := range d.compiled() {
		if _, err := d.gateway.Enact(ctx, q.View); err != nil {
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
