package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/wire"
)

// A recorder posts answers as records, and then their labels as outcomes.
type recorder struct {
	api     *client.Client
	file    *answerFile
	name    string
	summary *Summary
	labels  sender
	batch   []*answer
	sent    int
}

func newRecorder(api *client.Client, f *answerFile, name string, summary *Summary) *recorder {
	labels := sender{api: api, options: Outcomes{DryRun: f.DryRun}, labels: f.labels.All()}
	return &recorder{api: api, file: f, name: name, summary: summary, labels: labels}
}

func (r *recorder) run(ctx context.Context) error {
	err := r.file.each(ctx, func(a *answer) error {
		r.file.Progress.Show("Sending row %d of %d", r.sent+len(r.batch)+1, r.summary.Rows)
		if r.batch = append(r.batch, a); len(r.batch) < maxBatchItems {
			return nil
		}
		return r.flush(ctx)
	})
	if err == nil {
		err = r.flush(ctx)
	}
	if refused := r.labels.report.Rejected; err == nil && refused > 0 {
		err = fmt.Errorf("the gateway rejected %d labels", refused)
	}
	r.summary.Labels = r.labels.report.Matched
	if r.file.DryRun {
		r.summary.Labels += r.labels.report.Held
	}
	return err
}

// decisionID takes a row's place among the rows for its line, so that titles
// and empty rows make no difference. Only a reference shows that two rows with
// different labels are one case, so only then may a label be corrected.
func (r *recorder) decisionID(a *answer, place int) uuid.UUID {
	label := a.label
	if a.ref != "" {
		label = wire.Label{}
	}
	return uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "import1 %s %q %d %.9g %d %q %s",
		r.file.question.ID(), r.file.Model, place, a.probabilities, a.time.UnixMicro(), a.ref, label.JSON()), 8)
}

// flush asks which decisions the gateway has before it sends any. The gateway
// knows a repeat by its id and time, and an undated row gets a new time in
// each import.
func (r *recorder) flush(ctx context.Context) error {
	now, q := time.Now().UTC(), r.file.question
	probes := make([]wire.Outcome, len(r.batch))
	for i, a := range r.batch {
		id := r.decisionID(a, r.sent+i)
		probes[i] = wire.Outcome{Schema: wire.OutcomeSchema, DecisionID: &id, Label: q.Label(0), Source: "downstream", ObservedAt: now}
	}
	found, err := r.labels.post(ctx, probes, true)
	if err != nil {
		return err
	}
	var records []record
	for i, a := range r.batch {
		known, outcome := len(found[i].DecisionIDs) > 0, probes[i]
		if known {
			r.summary.Duplicates++
		} else {
			records = append(records, record{
				Schema: wire.RecordSchema, ID: *outcome.DecisionID, TS: cmp.Or(a.time, now),
				QuestionID: q.ID(), Name: r.name, Type: q.Type(), Format: wire.Direct,
				Requested: "import", Served: r.file.Model, Probabilities: a.probabilities, Ref: a.ref,
			})
		}
		if outcome.Label, outcome.ObservedAt = a.label, a.time; !a.label.IsZero() {
			r.labels.batch = append(r.labels.batch, &row{Outcome: outcome, line: a.line, first: !known || a.ref == ""})
		}
	}
	if err := r.store(ctx, records); err != nil {
		return err
	}
	r.sent, r.batch, r.labels.now = r.sent+len(r.batch), r.batch[:0], now
	return r.labels.flush(ctx)
}

// A record is the part of record/1 that a file can fill.
type record struct {
	Schema        string      `json:"schema"`
	ID            uuid.UUID   `json:"decision_id"`
	TS            time.Time   `json:"ts"`
	QuestionID    string      `json:"question_id"`
	Name          string      `json:"question_name,omitempty"`
	Type          wire.Type   `json:"type"`
	Format        wire.Format `json:"format"`
	Requested     string      `json:"model_requested"`
	Served        string      `json:"model_served"`
	Probabilities []float64   `json:"probabilities"`
	Ref           string      `json:"external_ref,omitempty"`
}

func (r *recorder) store(ctx context.Context, records []record) error {
	if r.file.DryRun {
		r.summary.Stored += len(records)
		return nil
	}
	type receipt struct {
		Stored, Duplicates int
		Errors             []client.ItemError
	}
	q := r.file.question
	return inBatches(records, len(q.Definition()), func(items []json.RawMessage) error {
		body := map[string]any{"records": items, "questions": map[string]*wire.Question{q.ID(): q}}
		reply, err := client.Retry(ctx, func() (receipt, error) { return client.Post[receipt](ctx, r.api, "/v1/decisions:log", body) })
		if len(reply.Errors) > 0 {
			return fmt.Errorf("the gateway rejected %d rows, the first because %q", len(reply.Errors), reply.Errors[0].Message)
		}
		r.summary.Stored += reply.Stored
		r.summary.Duplicates += reply.Duplicates
		r.summary.withheld += reply.Duplicates
		return err
	})
}
