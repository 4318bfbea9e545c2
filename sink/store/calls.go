package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// A CallSelection picks decisions or failed calls by what their caller said, and when. A zero member picks all.
type CallSelection struct {
	ExternalRef, Session, TraceID string
	Tags                          []row.Tag  // all of which must be there
	From, To                      *time.Time // From is included and To is not
}

const inCallSelection = `(@ref = '' OR external_ref = @ref) AND (@session = '' OR session = @session) AND (@trace = '' OR trace_id = @trace)
	AND (@any_tags OR hasAll(arrayMap((k, v) -> concat(k, '=', v), tag_keys, tag_values), @tags))`

// bind adds to p the values for inCallSelection, and the bounds of a read that starts before a key, or before none if that is nil.
func (c *CallSelection) bind(before *DecisionKey, p params) params {
	if before == nil {
		before = &DecisionKey{Micros: endOfTime}
	}
	tags := make([]string, len(c.Tags))
	for i, tag := range c.Tags {
		tags[i] = tag.Key + "=" + tag.Value
	}
	micros := min(max(before.Micros, 0), endOfTime)
	p["ref"], p["session"], p["trace"], p["any_tags"], p["tags"] = c.ExternalRef, c.Session, c.TraceID, len(tags) == 0, tags
	p["from"], p["to"], p["before"], p["before_id"] = microsOr(c.From, 0), min(microsOr(c.To, endOfTime), micros+1), micros, before.ID
	return p
}

// A FailedCall is a row of the view failed_calls.
type FailedCall struct {
	TS             time.Time         `json:"ts"`
	RequestID      uuid.UUID         `json:"request_id"`
	Upstream       string            `json:"upstream"`
	ModelRequested string            `json:"model_requested"`
	QuestionNames  []string          `json:"question_names"`
	Status         uint16            `json:"status"`
	Reason         string            `json:"reason"`
	LatencyMS      float64           `json:"latency_ms"`
	ExternalRef    *string           `json:"external_ref"`
	Session        *string           `json:"session"`
	TraceID        *string           `json:"trace_id"`
	Tags           map[string]string `json:"tags"`
}

// A row that is stored twice is the same both times, so LIMIT BY does for FINAL, and can stop early.
const failedCallsBefore = `
	SELECT ts, request_id, upstream, model_requested, question_names, status, reason, latency_ms,
		external_ref, session, trace_id, CAST(mapFromArrays(tag_keys, tag_values), 'Map(String, String)')
	FROM failed_call_rows
	WHERE project_id = @project AND ` + inCallSelection + `
		AND ts >= fromUnixTimestamp64Micro(toInt64(@from)) AND ts < fromUnixTimestamp64Micro(toInt64(@to))
		AND (ts < fromUnixTimestamp64Micro(toInt64(@before)) OR request_id < toUUID(@before_id))
	ORDER BY ts DESC, request_id DESC LIMIT 1 BY ts, request_id LIMIT @n`

// FailedCallsBefore returns the newest n failed calls that sort before a key, which has a request's id, or before none if that is nil.
func (s *Store) FailedCallsBefore(ctx context.Context, project uuid.UUID, sel CallSelection, before *DecisionKey, n int) (found []FailedCall, err error) {
	var c FailedCall
	var ref, session, trace string
	dest := []any{&c.TS, &c.RequestID, &c.Upstream, &c.ModelRequested, &c.QuestionNames, &c.Status, &c.Reason, &c.LatencyMS, &ref, &session, &trace, &c.Tags}
	err = s.eachRow(ctx, failedCallsBefore, sel.bind(before, params{"project": project, "n": n}), dest, func() error {
		c.ExternalRef, c.Session, c.TraceID = unlessZero(new(ref)), unlessZero(new(session)), unlessZero(new(trace))
		found = append(found, c)
		c = FailedCall{}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading failed calls: %w", err)
	}
	return found, nil
}
