package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"trimset.dev/trimset/bench/mock"
)

func (d *demo) startSeries(ctx context.Context) error {
	q := d.question(growing)
	series := map[string]any{"settings": map[string]any{"target": q.Target, "auto_activate": true}}
	if err := errors.Join(q.setUp(ctx, d.gateway), d.gateway.API(ctx, http.MethodPatch, "/v1/admin/questions/"+q.Name, series, nil)); err != nil {
		return err
	}
	return d.refit(ctx, "two days")
}

// refit runs now what the schedule runs each night, and notes the policy that is then active.
func (d *demo) refit(ctx context.Context, after string) error {
	q := d.question(growing)
	v, err := d.gateway.Refit(ctx, q.Name, mock.DefaultVersion)
	switch {
	case err != nil:
		return fmt.Errorf("refitting %s: %w", q.Name, err)
	case v.Policy == nil:
		d.series = append(d.series, after+"\t\tunchanged")
	default:
		q.View = v
		m := v.Policy.Metrics.Tune
		d.series = append(d.series, fmt.Sprintf("%s\t%d\tv%d, %s and %s\t%.0f%%", after, m.N, v.Policy.Version, v.GuaranteeStatus, v.State, 100*m.Automated))
	}
	return nil
}

func (d *demo) widen(ctx context.Context) error {
	d.say("\n6. With auto_activate, the policy for %q has widened by itself as labels arrived. Its refits", growing)
	d.say("   share one chance of being wrong, so looking every night does not weaken the guarantee.\n")
	if err := d.refit(ctx, "two weeks"); err != nil {
		return err
	}
	d.table(append([]string{"refit after\tlabels\tpolicy\tautomates"}, d.series...))
	return nil
}
