package imports

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch/imports/internal/spill"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/wire"
)

// answerSource is that of the labels in a file of answers.
const answerSource = decision.AnswerSource

// A recorder posts new answers with their labels, and the labels that change those of stored ones.
type recorder struct {
	run     *run
	file    *answerFile
	summary *Summary
	labels  sender

	requests pipeline
	waiting  []json.RawMessage
	size     int       // of those
	now      time.Time // of those that have no time
}

// record passes over the file, some of whose rows have these fates.
func record(ctx context.Context, run *run, f *answerFile, fates *spill.List[fate], summary *Summary) error {
	summary.Duplicates = summary.Rows
	if fates.Len() == 0 {
		return nil
	}
	r := recorder{run: run, file: f, summary: summary, labels: sender{run: run, now: time.Now().UTC()}}
	due, place := fates.Read(), uint32(0)
	err := f.Each(ctx, func(a *dataset.Answer) error {
		place++
		if f.im.due() {
			f.im.show("Sending row %d of %d", place, summary.Rows)
		}
		if !due.More() || due.Peek().place != place-1 {
			return nil
		}
		return r.add(ctx, a, due.Take())
	})
	if err == nil {
		err = cmp.Or(fates.Err(), r.flush(ctx))
	}
	err = r.labels.finish(ctx, r.requests.wait(err))
	if refused := r.labels.report.Rejected; err == nil && refused > 0 {
		err = fmt.Errorf("the gateway rejected %d labels", refused)
	}
	summary.Labels += r.labels.report.Matched
	summary.Duplicates -= summary.Stored + summary.Withheld
	return err
}

// An answer is a row as the gateway takes it.
type answer struct {
	ID            uuid.UUID         `json:"decision_id"`
	TS            time.Time         `json:"ts"`
	Undated       bool              `json:"undated,omitempty"`
	Model         string            `json:"model_served"`
	Probabilities []float64         `json:"probabilities"`
	Label         *wire.Label       `json:"label,omitempty"`
	OutcomeID     string            `json:"outcome_id,omitempty"`
	Ref           string            `json:"external_ref,omitempty"`
	Session       string            `json:"session,omitempty"`
	TraceID       string            `json:"trace_id,omitempty"`
	Tags          map[string]string `json:"tags,omitempty"`
	CostUSD       *float64          `json:"cost_usd,omitempty"`
	LatencyMS     *float64          `json:"latency_ms,omitempty"`
}

func (r *recorder) add(ctx context.Context, a *dataset.Answer, f fate) error {
	label := outcome{Outcome: dataset.Outcome{Line: a.Line, DecisionID: f.id, Label: a.Label, Time: a.Time}, source: answerSource, revision: f.revision}
	switch {
	case f.stored && a.Label.IsZero():
		return nil
	case f.stored:
		return r.labels.add(ctx, label)
	case r.run.dryRun:
		r.summary.Stored++
		if !a.Label.IsZero() {
			r.summary.Labels++
		}
		return nil
	case len(r.waiting) == 0:
		r.now = time.Now().UTC()
	}
	out := answer{ID: f.id, TS: cmp.Or(a.Time, r.now), Undated: a.Time.IsZero(), Model: a.Model, Probabilities: a.Probabilities, Ref: a.Ref, Session: a.Session, TraceID: a.TraceID}
	if !a.Label.IsZero() {
		out.Label, out.OutcomeID = &a.Label, label.id()
	}
	if a.CostUSD.Valid {
		out.CostUSD = &a.CostUSD.Value
	}
	if a.LatencyMS.Valid {
		out.LatencyMS = &a.LatencyMS.Value
	}
	if len(a.Tags) > 0 {
		out.Tags = make(map[string]string, len(a.Tags))
	}
	for _, tag := range a.Tags {
		out.Tags[tag.Key] = tag.Value
	}
	encoded, err := json.Marshal(&out)
	if err != nil {
		return err
	}
	if len(r.waiting) == decision.MaxAnswers || r.size+len(encoded)+len(r.file.Question.Definition()) > maxRequestBytes {
		if err := r.flush(ctx); err != nil {
			return err
		}
		r.now = time.Now().UTC()
	}
	r.waiting, r.size = append(r.waiting, encoded), r.size+len(encoded)+1
	return nil
}

func (r *recorder) flush(ctx context.Context) error {
	if len(r.waiting) == 0 {
		return nil
	}
	batchID, err := r.run.batchID(ctx)
	if err != nil {
		return err
	}
	body := map[string]any{"question": r.file.Question, "answers": r.waiting}
	if r.file.name != "" {
		body["question_name"] = r.file.name
	}
	r.waiting, r.size = nil, 0
	return r.requests.start(func() func() error {
		reply, err := r.run.gateway.Answers(ctx, *batchID, body)
		return func() error {
			r.summary.Stored += reply.Stored
			r.summary.Labels += reply.Labels
			r.summary.Withheld += reply.Withheld
			return err
		}
	})
}
