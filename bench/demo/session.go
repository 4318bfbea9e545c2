package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const session = "run-42"

// stall has an agent make three calls of one run, of which the model answers only the first.
func (d *demo) stall(ctx context.Context) error {
	d.say("\n7. The model stalls in the middle of an agent's run. Each call still gets its verdicts in time.\n")
	stalled := usualModel
	stalled.Delay = time.Minute
	setFallback := func(fallback any) error {
		return d.gateway.API(ctx, http.MethodPatch, "/v1/admin/project", map[string]any{"upstream": map[string]any{"fallback": fallback}}, nil)
	}
	rows := []string{"call\ttook\tX-Trimset-Action\tX-Trimset-Source"}
	ask := func(name, deadlineMS string) error {
		c, start := d.question(attacked).use.Case(shownSeed, len(rows)), time.Now()
		reply, err := d.gateway.Ask(ctx, c.Request, "X-Trimset-Session", session, "X-Trimset-Deadline-Ms", deadlineMS, "X-Trimset-Tags", c.Tags+","+synthetic)
		if reply.Action == "" { // A call that misses its deadline is an error with verdicts.
			return fmt.Errorf("the call %q got no verdict: %w", name, err)
		}
		rows = append(rows, fmt.Sprintf("%s\t%d ms\t%s\t%s", name, time.Since(start).Milliseconds(), reply.Action, reply.Source))
		return nil
	}
	if err := errors.Join(
		ask("as usual", "5000"),
		d.model.Set(stalled),
		ask("deadline of 200 ms", "200"),
		setFallback(map[string]any{"name": "spare", "after_ms": 50}),
		ask("fallback after 50 ms", "5000"),
		setFallback(nil),
		d.model.Set(usualModel),
	); err != nil {
		return err
	}
	d.table(rows)
	return d.showSession(ctx)
}

func (d *demo) showSession(ctx context.Context) error {
	d.say("\n   The calls had X-Trimset-Session: %s. These are its rows in decisions and failed_calls:\n", session)
	if _, err := d.gateway.Drained(ctx); err != nil {
		return err
	}
	rows, err := d.gateway.SQL(ctx, fmt.Sprintf(`SELECT substring(toString(ts), 12, 12), question, result FROM (
		SELECT ts, question_name AS question, verdict AS result FROM decisions WHERE session = '%[1]s' UNION ALL
		SELECT ts, arrayStringConcat(question_names, ','), concat(status, ' ', reason) FROM failed_calls WHERE session = '%[1]s'
	) ORDER BY ts, question DESC`, session))
	if err != nil {
		return err
	}
	d.table(strings.Split("time (UTC)\tquestion\tresult\n"+rows, "\n"))
	return nil
}
