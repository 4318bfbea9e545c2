package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/wire"
)

const (
	maxBatchItems = 1000
	maxBatchBytes = 990_000 // leaves room for what is around the items
	maxRevisions  = 1000
)

// A sender posts rows in batches and keeps the report.
type sender struct {
	api     *client.Client
	options Outcomes
	labels  []wire.Label
	now     time.Time
	batch   []*row
	report  Report
}

func (s *sender) add(ctx context.Context, r *row) error {
	if s.batch = append(s.batch, r); len(s.batch) < maxBatchItems {
		return nil
	}
	return s.flush(ctx)
}

func (s *sender) flush(ctx context.Context) error {
	if err := s.revise(ctx, slices.DeleteFunc(slices.Clone(s.batch), func(r *row) bool { return r.first })); err != nil {
		return err
	}
	outcomes := make([]wire.Outcome, len(s.batch))
	for i, r := range s.batch {
		outcomes[i] = r.Outcome
		outcomes[i].OutcomeID = outcomeID(r.subject(), r.revision, r.Label)
		if r.ObservedAt.IsZero() {
			outcomes[i].ObservedAt = s.now
			s.report.Undated++
		}
	}
	results, err := s.post(ctx, outcomes, s.options.DryRun)
	if err != nil {
		return err
	}
	for i, r := range s.batch {
		s.count(r, results[i])
	}
	s.batch = s.batch[:0]
	return nil
}

// outcomeID sorts by revision within a subject. Ids break a tie of times, so a
// corrected label wins even if its date is unchanged.
func outcomeID(about subject, revision int, label wire.Label) string {
	return fmt.Sprintf("import1-%x-%03d-%08x", about, revision, checksum(label))
}

// revise gives each row the newest stored revision of its subject if that has
// the row's label, and otherwise the next. It learns which ids are stored from
// dry runs, a revision at a time.
func (s *sender) revise(ctx context.Context, rows []*row) error {
	for revision := 0; len(rows) > 0; revision++ {
		if revision == maxRevisions {
			return fmt.Errorf("line %d: imports have changed this label %d times; give it a later date", rows[0].line, maxRevisions)
		}
		var probes []wire.Outcome
		var askers []*row
		for _, r := range rows {
			about, labels := r.subject(), s.labels
			if !slices.Contains(labels, r.Label) {
				labels = append(slices.Clip(labels), r.Label)
			}
			for _, label := range labels {
				askers = append(askers, r)
				probes = append(probes, wire.Outcome{
					Schema: wire.OutcomeSchema, OutcomeID: outcomeID(about, revision, label),
					DecisionID: &uuid.Max, Label: label, Source: r.Source, ObservedAt: s.now,
				})
			}
		}
		results, err := s.post(ctx, probes, true)
		if err != nil {
			return err
		}
		rows = nil
		for i, r := range askers {
			if results[i].Status != "duplicate" {
				continue
			}
			if r.revision = revision; probes[i].Label != r.Label {
				r.revision++
			}
			rows = append(rows, r)
		}
		rows = slices.Compact(rows)
	}
	return nil
}

type result struct {
	Status      string   `json:"status"`
	DecisionIDs []string `json:"decision_ids"`
	Message     string   `json:"message"`
}

// post returns a result for each outcome, from as many requests as the limits call for.
func (s *sender) post(ctx context.Context, outcomes []wire.Outcome, dryRun bool) ([]result, error) {
	var results []result
	err := inBatches(outcomes, 0, func(items []json.RawMessage) error {
		answered, err := s.request(ctx, items, dryRun)
		results = append(results, answered...)
		return err
	})
	return results, err
}

// inBatches encodes items and sends as many at a time as a request may hold
// beside the reserved bytes.
func inBatches[T any](items []T, reserved int, send func([]json.RawMessage) error) error {
	for len(items) > 0 {
		var batch []json.RawMessage
		size := reserved
		for _, item := range items[:min(len(items), maxBatchItems)] {
			encoded, err := json.Marshal(item)
			if err != nil {
				return err
			}
			if size += len(encoded) + 1; size > maxBatchBytes && len(batch) > 0 {
				break
			}
			batch = append(batch, encoded)
		}
		if err := send(batch); err != nil {
			return err
		}
		items = items[len(batch):]
	}
	return nil
}

func (s *sender) request(ctx context.Context, items []json.RawMessage, dryRun bool) ([]result, error) {
	type receipt struct{ Results []result }
	path := "/v1/outcomes"
	if dryRun {
		path += "?dry_run=true"
	}
	reply, err := client.Retry(ctx, func() (receipt, error) {
		return client.Post[receipt](ctx, s.api, path, map[string]any{"outcomes": items})
	})
	if refusal, ok := errors.AsType[*client.ProblemError](err); ok && len(refusal.Errors) == len(items) {
		for _, item := range refusal.Errors {
			reply.Results = append(reply.Results, result{Status: "rejected", Message: item.Message})
		}
	} else if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(items) {
		return nil, fmt.Errorf("the gateway gave %d results for %d outcomes; check TRIMSET_URL", len(reply.Results), len(items))
	}
	return reply.Results, nil
}

func (s *sender) count(r *row, got result) {
	unmatched := Unmatched{Line: r.line, Reference: r.target(), Status: got.Status}
	switch got.Status {
	case "matched":
		s.report.Matched++
	case "held":
		s.report.Held++
	case "duplicate":
		s.report.Duplicates++
	default:
		s.report.Rejected++
		unmatched.Message = got.Message
	}
	switch {
	case len(got.DecisionIDs) > 0 && got.Status != "rejected":
	case uint(len(s.report.Unmatched)) < s.options.MaxListed:
		s.report.Unmatched = append(s.report.Unmatched, unmatched)
	default:
		s.report.Unlisted++
	}
}
