package demo

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
)

const (
	cascaded   = "reply_kind"
	largeModel = "synthetic-1-large"
	pairCalls  = 1000
	laterCalls = 2000

	savingsQuery = `SELECT countIf(role = 'primary') AS n, round(100 * countIf(role = 'primary' AND stage = 1) / n, 1),
  round(100 - 100 * sum(cost_usd) / (sumIf(cost_usd, stage = 2) / sumIf(input_tokens, stage = 2) * sumIf(input_tokens, stage = 1))),
  round(avgIf(latency_ms, stage = 2) - sumIf(latency_ms, stage = 1 OR role = 'primary') / n)
FROM decisions WHERE stage IS NOT NULL AND external_ref LIKE 'later-%'`
)

var largeSettings = mock.Settings{Version: largeModel, Skill: 2, Delay: 4 * modelDelay}

// cascade puts a better and dearer model behind the usual one, for a question that never gets a label.
func (d *demo) cascade(ctx context.Context) error {
	d.say("\n8. A new question, %q, has no labels at all. A model at five times the price answers half of %d calls", cascaded, pairCalls)
	d.say("   as audits. That certifies where the cheap one agrees with it, and from then on it gets only the rest.\n")
	set := func(settings map[string]any) error {
		return d.gateway.API(ctx, http.MethodPatch, "/v1/admin/questions/"+cascaded, map[string]any{"settings": settings}, nil)
	}
	if err := d.askCascaded(ctx, "first", 1); err != nil {
		return err
	}
	err := set(map[string]any{
		"cascade": map[string]string{"model": largeModel, "upstream": "large"}, "audit_fraction": 0.5, "review": map[string]bool{"queue_audit": false},
	})
	if err != nil {
		return err
	}
	if err := d.askCascaded(ctx, "paired", pairCalls); err != nil {
		return err
	}
	if err := set(map[string]any{"audit_fraction": nil}); err != nil {
		return err
	}
	view, err := d.gateway.Compile(ctx, cascaded, mock.DefaultVersion,
		gate.Target{Kind: "risk", Metric: "error_budget", Alpha: 0.05, Delta: 0.05, Against: gate.AgainstCascade})
	if err != nil {
		return fmt.Errorf("compiling %s: %w", cascaded, err)
	}
	return d.showCascade(ctx, view)
}

func (d *demo) showCascade(ctx context.Context, view policy.View) error {
	if _, err := d.gateway.Enact(ctx, view); err != nil {
		return err
	}
	d.paragraph(view.Policy.Guarantee.Statement)
	if err := d.askCascaded(ctx, "later", laterCalls); err != nil {
		return err
	}
	rows, err := d.gateway.SQL(ctx, savingsQuery)
	if err != nil {
		return err
	}
	d.say("")
	d.table(strings.Split("later calls\t% by the cheap model\t% of money saved\tms saved a call\n"+rows, "\n"))
	return nil
}

// askCascaded returns once its n calls are stored.
func (d *demo) askCascaded(ctx context.Context, batch string, n int) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(callersPerUse)
	for i := range n {
		group.Go(func() error {
			ref := fmt.Sprint(batch, "-", i)
			request := fmt.Appendf(nil, `{"state":"Message %s","questions":{%q:{"instructions":"What should the reply be?","options":["canned","written"]}}}`, ref, cascaded)
			_, err := d.gateway.Ask(groupCtx, request, "X-Trimset-External-Ref", ref, "X-Trimset-Tags", synthetic)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("asking %s: %w", cascaded, err)
	}
	_, err := d.gateway.Drained(ctx)
	return err
}
