package imports

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/wire"
)

// maxRequestBytes leaves room for what is around the items.
const maxRequestBytes = 990_000

// An outcome is a label on its way.
type outcome struct {
	dataset.Outcome
	question, source string // the first goes with a reference
	revision         int16
	stored           bool // an earlier import has given this revision
}

func (o *outcome) target() string {
	if o.DecisionID != uuid.Nil {
		return o.DecisionID.String()
	}
	return o.Ref
}

func (o *outcome) subject() subject { return subjectOf(o.question, o.target(), o.source, o.Time) }

func (o *outcome) id() string {
	return revision{checksumOf(o.Label), o.revision}.outcomeID(o.subject())
}

func (o *outcome) encode(now time.Time) ([]byte, error) {
	out := wire.Outcome{
		Schema: wire.OutcomeSchema, OutcomeID: o.id(), ExternalRef: o.Ref, Question: o.question,
		Label: o.Label, Source: o.source, ObservedAt: cmp.Or(o.Time, now),
	}
	if o.DecisionID != uuid.Nil {
		out.DecisionID = &o.DecisionID
	}
	return json.Marshal(&out)
}

// A sender posts outcomes, many at a time, and keeps the report.
type sender struct {
	run       *run
	maxListed uint
	allStored bool // earlier imports have given every label
	now       time.Time
	report    Report
	answered  func(*outcome, decision.Result) // in place of the report, unless it is nil

	requests pipeline
	waiting  []outcome
	encoded  []json.RawMessage
	size     int
}

func (s *sender) add(ctx context.Context, o outcome) error {
	if o.revision >= maxRevisions {
		return fmt.Errorf("imports have changed the label of %.40q %d times; give it a later date", o.target(), maxRevisions)
	}
	encoded, err := o.encode(s.now)
	if err != nil {
		return err
	}
	if len(s.waiting) == decision.MaxItems || s.size+len(encoded) > maxRequestBytes {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	s.waiting, s.encoded, s.size = append(s.waiting, o), append(s.encoded, encoded), s.size+len(encoded)+1
	return nil
}

// flush sends stored rows too, to learn whether they match a decision. If the file has no others, that takes
// only a dry run. If it has, they go into its batch, which so learns whose rows it relies on.
func (s *sender) flush(ctx context.Context) (err error) {
	sent := s.waiting
	if len(sent) == 0 {
		return nil
	}
	body := map[string]any{"outcomes": s.encoded}
	if sent[0].Time.IsZero() { // A file dates all of its rows or none.
		body["undated"] = true
	}
	s.waiting, s.encoded, s.size = nil, nil, 0
	dryRun := s.run.dryRun || s.allStored
	if !dryRun {
		body["batch_id"], err = s.run.batchID(ctx)
		if err != nil {
			return err
		}
	}
	return s.requests.start(func() func() error {
		results, err := s.request(ctx, body, dryRun, len(sent))
		return func() error {
			for i, got := range results {
				s.count(&sent[i], got)
			}
			return err
		}
	})
}

// finish sends what is left unless there was a failure, and waits for all that is under way.
func (s *sender) finish(ctx context.Context, failure error) error {
	if failure == nil {
		failure = s.flush(ctx)
	}
	return s.requests.wait(failure)
}

func (s *sender) request(ctx context.Context, body any, dryRun bool, n int) ([]decision.Result, error) {
	results, err := s.run.gateway.Outcomes(ctx, body, dryRun)
	if err == nil && len(results) != n {
		return nil, fmt.Errorf("the gateway gave %d results for %d outcomes", len(results), n)
	}
	return results, err
}

func (s *sender) count(o *outcome, got decision.Result) {
	if s.answered != nil {
		s.answered(o, got)
		return
	}
	if o.Time.IsZero() {
		s.report.Undated++
	}
	unmatched := Unmatched{Line: o.Line, Reference: o.target(), Status: string(got.Status)}
	switch got.Status {
	case decision.Matched:
		s.report.Matched++
	case decision.Held:
		s.report.Held++
	case decision.Duplicate:
		s.report.Duplicates++
	default:
		s.report.Rejected++
		unmatched.Message = *cmp.Or(got.Message, new(""))
	}
	switch {
	case len(got.DecisionIDs) > 0 && got.Status != decision.Rejected:
	case uint(len(s.report.Unmatched)) < s.maxListed:
		s.report.Unmatched = append(s.report.Unmatched, unmatched)
	default:
		s.report.Unlisted++
	}
}
