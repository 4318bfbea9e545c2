package importer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/wire"
)

// answerSource is that of the labels in a file of answers.
const answerSource = "downstream"

// A recorder posts answers as records, and then their labels as outcomes.
type recorder struct {
	run     *run
	file    *answerFile
	name    string
	summary *Summary
	labels  sender
	waiting []record
}

// send passes over the file, whose rows have these fates.
func (r *recorder) send(ctx context.Context, fates []fate) error {
	q, place := r.file.question, 0
	err := r.file.each(ctx, func(a *answer) error {
		fate := &fates[place]
		place++
		r.run.api.Progress.Show("Sending row %d of %d", place, len(fates))
		if fate.stored {
			r.summary.Duplicates++
		} else {
			r.waiting = append(r.waiting, record{
				Schema: wire.RecordSchema, ID: fate.id, TS: a.time,
				QuestionID: q.ID(), Name: r.name, Type: q.Type(), Format: wire.Direct,
				Requested: "import", Served: r.file.Model, Probabilities: a.probabilities, Ref: a.ref,
			})
		}
		if !fate.labeled && !a.label.IsZero() {
			outcome := wire.Outcome{Schema: wire.OutcomeSchema, DecisionID: &fate.id, Label: a.label, Source: answerSource, ObservedAt: a.time}
			r.labels.waiting = append(r.labels.waiting, &row{Outcome: outcome, line: a.line, revision: fate.revision})
		}
		if max(len(r.waiting), len(r.labels.waiting)) < maxRequestItems {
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

// flush gives an undated row and its label one time, by which a later import knows that they came together.
func (r *recorder) flush(ctx context.Context) error {
	r.labels.now = time.Now().UTC()
	for i := range r.waiting {
		r.waiting[i].TS = cmp.Or(r.waiting[i].TS, r.labels.now)
	}
	if err := r.store(ctx, r.waiting); err != nil {
		return err
	}
	r.waiting = r.waiting[:0]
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
	q := r.file.question
	return inRequests(records, len(q.Definition()), func(items []json.RawMessage) error {
		batchID, err := r.run.batchID(ctx)
		if err != nil {
			return err
		}
		body := map[string]any{"batch_id": batchID, "records": items, "questions": map[string]*wire.Question{q.ID(): q}}
		reply, err := post[decision.Receipt](ctx, r.run.api, "/v1/decisions:log", body)
		if len(reply.Errors) > 0 {
			return fmt.Errorf("the gateway rejected %d rows, the first because %q", len(reply.Errors), reply.Errors[0].Message)
		}
		r.summary.Stored += reply.Stored
		r.summary.Duplicates += reply.Duplicates
		r.summary.withheld += reply.Duplicates
		return err
	})
}
