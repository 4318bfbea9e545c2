package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/wire"
)

const (
	maxRequestItems = 1000
	maxRequestBytes = 990_000 // leaves room for what is around the items
)

// A sender posts rows, many at a time, and keeps the report.
type sender struct {
	run       *run
	maxListed uint
	now       time.Time
	waiting   []*row
	report    Report
}

func (s *sender) add(ctx context.Context, r *row) error {
	s.waiting = append(s.waiting, r)
	if len(s.waiting) < maxRequestItems {
		return nil
	}
	return s.flush(ctx)
}

// flush sends stored rows too, to learn whether they match a decision. With no others, that takes only a dry run.
func (s *sender) flush(ctx context.Context) error {
	outcomes := make([]wire.Outcome, len(s.waiting))
	for i, r := range s.waiting {
		if r.revision >= maxRevisions {
			return fmt.Errorf("line %d: imports have changed this label %d times; give it a later date", r.line, maxRevisions)
		}
		outcomes[i] = r.Outcome
		outcomes[i].OutcomeID = revision{checksumOf(r.Label), r.revision}.outcomeID(r.subject())
		if r.ObservedAt.IsZero() {
			outcomes[i].ObservedAt = s.now
			s.report.Undated++
		}
	}
	dryRun := s.run.dryRun || !slices.ContainsFunc(s.waiting, func(r *row) bool { return !r.stored })
	return inRequests(outcomes, 0, func(items []json.RawMessage) error {
		results, err := s.request(ctx, items, dryRun)
		for i, got := range results {
			s.count(s.waiting[i], got)
		}
		s.waiting = s.waiting[len(results):]
		return err
	})
}

// inRequests encodes items and sends as many at a time as a request may hold
// beside the reserved bytes.
func inRequests[T any](items []T, reserved int, send func([]json.RawMessage) error) error {
	for len(items) > 0 {
		var some []json.RawMessage
		size := reserved
		for _, item := range items[:min(len(items), maxRequestItems)] {
			encoded, err := json.Marshal(item)
			if err != nil {
				return err
			}
			size += len(encoded) + 1
			if size > maxRequestBytes && len(some) > 0 {
				break
			}
			some = append(some, encoded)
		}
		if err := send(some); err != nil {
			return err
		}
		items = items[len(some):]
	}
	return nil
}

func (s *sender) request(ctx context.Context, items []json.RawMessage, dryRun bool) (_ []decision.Result, err error) {
	path, body := "/v1/outcomes", map[string]any{"outcomes": items}
	if dryRun {
		path += "?dry_run=true"
	} else if body["batch_id"], err = s.run.batchID(ctx); err != nil {
		return nil, err
	}
	reply, err := post[decision.OutcomeReceipt](ctx, s.run.api, path, body)
	if refusal, ok := errors.AsType[*client.ProblemError](err); ok && len(refusal.Errors) == len(items) {
		for _, item := range refusal.Errors {
			reply.Results = append(reply.Results, decision.Result{Status: decision.Rejected, Message: &item.Message})
		}
	} else if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(items) {
		return nil, fmt.Errorf("the gateway gave %d results for %d outcomes; check TRIMSET_URL", len(reply.Results), len(items))
	}
	return reply.Results, nil
}

func (s *sender) count(r *row, got decision.Result) {
	unmatched := Unmatched{Line: r.line, Reference: r.target(), Status: string(got.Status)}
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
