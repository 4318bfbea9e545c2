package store

import (
	"context"
	"fmt"
	"time"

	"trimset.dev/trimset/gate"
)

// A Span is a group's answers, where its model was asked first, from one time through another: those
// that were known at a cutoff, or else those that were not. It is read as it
// was stored, so a repeated row counts twice and no action report applies.
type Span struct {
	Group
	From, To time.Time
	Cutoff   Cutoff
	Known    bool
	Share    float64 // of them that is read, by a hash of the id
}

// rows returns what follows FROM in a query of the span.
func (s Span) rows() string {
	return drawnRows(s.Share) + ` AND model_served = @model AND ` + askedFirst + ` AND notEmpty(probabilities)
		AND ts BETWEEN fromUnixTimestamp64Micro(@from) AND fromUnixTimestamp64Micro(@to)
		AND (ts <= fromUnixTimestamp64Micro(@through) AND bitNot(seniority) <= @stored_by) = @known`
}

func (s Span) params() params {
	p := s.Group.params(s.Share)
	p["from"], p["to"], p["through"], p["stored_by"], p["known"] = micros(s.From), micros(s.To), micros(s.Cutoff.Through), micros(s.Cutoff.StoredBy), s.Known
	return p
}

// CountSpan returns how many answers a span holds, as far as its share tells.
func (s *Store) CountSpan(ctx context.Context, span Span) (int, error) {
	var n uint64
	if err := s.db.QueryRow(ctx, "SELECT count() FROM "+span.rows(), span.params().args()...).Scan(&n); err != nil {
		return 0, fmt.Errorf("counting the answers to %s: %w", span.Question.ID(), err)
	}
	return int(float64(n) / span.Share), nil
}

// A DrawnAnswer is one of a span.
type DrawnAnswer struct {
	TS            time.Time `ch:"ts"`
	Probabilities []float64 `ch:"probabilities"`
	Tag           string    `ch:"tag"`
}

// DrawSpan returns up to n of a span's answers at random, each with its value of a tag.
func (s *Store) DrawSpan(ctx context.Context, span Span, tag string, n int) (answers []DrawnAnswer, err error) {
	p := span.params()
	p["tag"], p["n"] = tag, n
	err = s.db.Select(ctx, &answers, `
		SELECT ts, probabilities, if(@tag = '', '', tag_values[indexOf(tag_keys, @tag)]) AS tag
		FROM `+span.rows()+` ORDER BY sipHash64(decision_id) LIMIT @n`, p.args()...)
	if err != nil {
		return nil, fmt.Errorf("drawing from the answers to %s: %w", span.Question.ID(), err)
	}
	return answers, nil
}

// Escalations counts what the rules of one of a policy's segments decided, without the audits.
type Escalations struct {
	Segment   uint64 `ch:"segment"` // from 1, in the policy's order; 0 for the rest, or for all if it has none
	Decided   uint64 `ch:"decided"`
	Escalated uint64 `ch:"escalated"`
}

// Escalations counts a policy's decisions in a span's share. It reads rows, since the
// rollups do not tell one policy's verdicts from another's.
func (s *Store) Escalations(ctx context.Context, span Span, policy *gate.Policy, tag string) (counts []Escalations, err error) {
	values := []string{}
	if policy.Segments != nil {
		for _, segment := range policy.Segments.Values {
			values = append(values, segment.Value)
		}
	}
	p := span.params()
	p["fingerprint"], p["version"], p["tag"], p["values"] = policy.Fingerprint, policy.Version, tag, values
	err = s.db.Select(ctx, &counts, `
		WITH if(@tag = '', '', normalizeUTF8NFC(tag_values[indexOf(tag_keys, @tag)])) AS tag
		SELECT toUInt64(if(tag = '', 0, indexOf(CAST(@values, 'Array(String)'), tag))) AS segment,
			count() AS decided, countIf(verdict = 'ESCALATE' OR verdict = '' AND action_taken = 'ESCALATE') AS escalated
		FROM `+span.rows()+`
			AND (policy_fingerprint = @fingerprint OR policy_fingerprint = '' AND policy_version = @version)
			AND NOT audit AND verdict_reason = '' AND action_source IN ('policy', '') AND (verdict != '' OR action_taken != '')
		GROUP BY segment`, p.args()...)
	if err != nil {
		return nil, fmt.Errorf("counting the escalations of %s: %w", span.Question.ID(), err)
	}
	return counts, nil
}
