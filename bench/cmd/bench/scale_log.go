package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

const manyInFlight = 16

// newQuestion returns a yes-or-no question.
func newQuestion(instructions string) (*wire.Question, error) {
	asked, err := wire.ParseQuestions(wire.SystemOne, fmt.Appendf(nil, `{"q":{"type":"noul","instructions":%q}}`, instructions))
	if err != nil {
		return nil, err
	}
	return asked[0].Question, nil
}

// logBodies returns the requests that log n decisions on a question. vary is given each with its number.
func logBodies(q *wire.Question, n int, vary func(record map[string]any, i int)) (bodies [][]byte, err error) {
	for from := 0; from < n; from += batchSize {
		records := make([]map[string]any, min(batchSize, n-from))
		for i := range records {
			now := time.Now()
			records[i] = map[string]any{
				"schema": wire.RecordSchema, "decision_id": wire.NewDecisionID(now), "ts": now, "question_id": q.ID(), "type": q.Type(),
				"model_requested": traffic.Model, "model_served": traffic.Model, "probabilities": []float64{float64(i) / batchSize},
				"latency_ms": 12.5, "verdict": "ESCALATE", "tags": map[string]string{"shop": "north"},
			}
			vary(records[i], from+i)
		}
		body, err := json.Marshal(map[string]any{"records": records, "questions": map[string]any{q.ID(): q}})
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, body)
	}
	return bodies, nil
}

// log sends n decisions on a new question, with so many batches in flight. It returns the time that sending took.
func (h *history) log(ctx context.Context, instructions string, n, inFlight int, vary func(record map[string]any, i int)) (*wire.Question, millis, error) {
	q, err := newQuestion(instructions)
	if err != nil {
		return nil, 0, err
	}
	bodies, err := logBodies(q, n, vary)
	if err != nil {
		return nil, 0, err
	}
	took, err := timed(1, func(int) error {
		var requests errgroup.Group
		requests.SetLimit(inFlight)
		for _, body := range bodies {
			requests.Go(func() error { return h.send(ctx, http.MethodPost, "/v1/decisions:log", body, io.Discard) })
		}
		return requests.Wait()
	})
	return q, took, err
}

func (h *history) timeLog(ctx context.Context) (string, error) {
	const records = 200 * batchSize
	if err := h.rest(ctx); err != nil {
		return "", err
	}
	var figures []string
	for _, inFlight := range []int{1, manyInFlight} {
		_, took, err := h.log(ctx, "Is it fraud?", records, inFlight, func(r map[string]any, i int) { r["external_ref"] = fmt.Sprint("case-", inFlight, "-", i) })
		if err != nil {
			return "", err
		}
		figures = append(figures, fmt.Sprintf("%.0f records/s with %d in flight", records/float64(took)*1000, inFlight))
	}
	return strings.Join(figures, ", "), nil
}

func (h *history) shareReference(ctx context.Context) (string, error) {
	q, _, err := h.log(ctx, "Is it shared?", 27_000, manyInFlight, func(r map[string]any, _ int) { r["external_ref"] = "shared" })
	if err != nil {
		return "", err
	}
	outcomes := make([]wire.Outcome, batchSize)
	for i := range outcomes {
		outcomes[i] = wire.Outcome{
			Schema: wire.OutcomeSchema, ExternalRef: "shared", Question: q.ID(), Label: wire.BoolLabel(i%2 == 0), Source: "downstream", ObservedAt: time.Now(),
		}
	}
	if err := h.api.API(ctx, http.MethodPost, "/v1/outcomes", map[string]any{"outcomes": outcomes}, nil); err != nil {
		return "", err
	}
	since := time.Now().Add(-time.Hour).UTC()
	view, errView := timed(1, func(int) error {
		return h.tables.Exec(ctx, "SELECT countIf(correct) FROM labeled_decisions WHERE question_id = ? AND ts > ?", q.ID(), since)
	})
	export, errExport := timed(1, func(int) error {
		return h.send(ctx, http.MethodGet, "/v1/admin/exports/decisions?question="+q.ID()+"&from="+since.Format(time.RFC3339), nil, io.Discard)
	})
	return fmt.Sprintf("labeled_decisions takes %v, and their export %v", view, export), cmp.Or(errView, errExport)
}

func (h *history) askAtLength(ctx context.Context) (string, error) {
	for i := range 300 {
		if _, _, err := h.log(ctx, fmt.Sprint(i, strings.Repeat(" and so on", 90_000)), 1, 1, func(map[string]any, int) {}); err != nil {
			return "", err
		}
	}
	var page bytes.Buffer
	took, err := timed(1, func(int) error { return h.send(ctx, http.MethodGet, "/v1/admin/questions?limit=1000", nil, &page) })
	return fmt.Sprintf("the longest page of questions takes %v and has %.1f MB", took, float64(page.Len())/1e6), err
}

func (h *history) renameModel(ctx context.Context) (string, error) {
	const idle = time.Minute // in which every periodic task runs
	_, _, errLog := h.log(ctx, "Which model?", 114_000, manyInFlight, func(r map[string]any, i int) { r["model_served"] = fmt.Sprint("model-", i) })
	engine, errPID := h.api.EnginePID()
	if err := cmp.Or(errLog, errPID, h.settle(ctx)); err != nil {
		return "", err
	}
	before, errBefore := cpuTimes(engine)
	time.Sleep(idle)
	after, errAfter := cpuTimes(engine)
	alerts, err := rig.Get[struct{ Items []json.RawMessage }](ctx, h.api, "/v1/admin/alerts?status=open&limit=1000")
	if err := cmp.Or(errBefore, errAfter, err); err != nil {
		return "", err
	}
	return fmt.Sprintf("the idle engine takes %.0f%% of a core, and %d alerts are open", 100*(after[0]-before[0]).Seconds()/idle.Seconds(), len(alerts.Items)), nil
}
