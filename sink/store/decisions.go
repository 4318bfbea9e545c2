package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A Decision is a record as it was first stored, until an action report is applied.
type Decision struct {
	wire.Record
	FamilyID string
	Top      string // the likeliest answer, as JSON
	Bytes    uint64 // of its row

	values recordValues
}

// recordValues is what a Record's members point to, so that one allocation holds them all.
type recordValues struct {
	request, shadowOf, key                             uuid.UUID
	name, ref, verdict, reason, guarantee, fingerprint string
	action, source, hash, hashAlg, role                string
	session, trace, span                               string
	format                                             wire.Format
	latency, cost, scalar                              float64
	version                                            uint32
	stage                                              uint8
}

func (d *Decision) target() Target {
	return Target{ID: d.DecisionID, Ref: d.values.ref, QuestionID: d.QuestionID, FamilyID: d.FamilyID, AskedAs: d.values.name}
}

// A DecisionKey is the identity of a decision, by which decisions are sorted too.
type DecisionKey struct {
	Micros int64
	ID     uuid.UUID
}

// A Selection picks decisions by what never changes in them. A zero member picks all.
type Selection struct {
	Question    string // the id of a question or a family
	ModelServed string
	RequestID   *uuid.UUID
	CallSelection
}

const (
	// The driver takes several times longer to scan so many columns than decodeDecision does to read them as one.
	decisionRow = `formatRow('RowBinary', decision_id, ts, request_id, shadow_of, question_id, family_id, question_name, external_ref,
		type, format, model_requested, model_served, top_json, latency_ms, cost_usd, scalar,
		verdict, verdict_reason, guarantee_status, policy_version, policy_fingerprint, action_taken, action_source, audit,
		lower(hex(state_hash)), session, trace_id, span_id, key_id, stage, probabilities, arrayZip(tag_keys, tag_values)) AS encoded`

	inSelection = `(@question = '' OR question_id = @question OR family_id = @question) AND (@model = '' OR model_served = @model)
		AND (@any_request OR request_id = @request) AND ` + inCallSelection

	// FINAL cannot stop early when it reads backwards, so the keys are found
	// without it. A key may then come from a repeat that lost, and not be selected.
	// The session and the trace are asked for again in the words of their indexes.
	decisionsBefore = `
		SELECT toBool(` + inSelection + `), ` + decisionRow + `
		FROM decision_rows FINAL
		WHERE project_id = @project AND (ts, decision_id) IN (
			SELECT ts, decision_id FROM decision_rows
			WHERE project_id = @project AND ` + inSelection + `
				AND ts >= fromUnixTimestamp64Micro(toInt64(@from)) AND ts < fromUnixTimestamp64Micro(toInt64(@to))
				AND (ts < fromUnixTimestamp64Micro(toInt64(@before)) OR decision_id < toUUID(@before_id))
				AND (@ref = '' OR (ts, decision_id) IN (SELECT ts, decision_id FROM decision_refs WHERE project_id = @project AND external_ref = @ref))
				AND (@session = '' OR nullIf(session, '') = @session) AND (@trace = '' OR nullIf(trace_id, '') = @trace)
			ORDER BY ts DESC, decision_id DESC LIMIT @n SETTINGS use_skip_indexes = @indexed)
		QUALIFY sum(length(encoded)) OVER (ORDER BY ts DESC, decision_id DESC ROWS UNBOUNDED PRECEDING) < @max_bytes + length(encoded)
		ORDER BY ts DESC, decision_id DESC
		SETTINGS do_not_merge_across_partitions_select_final = 1, use_skip_indexes = 0, max_block_size = 4096`

	decisionsByID = `
		SELECT true, ` + decisionRow + ` FROM decision_rows FINAL WHERE ` + hasID + ` ORDER BY ts DESC
		SETTINGS do_not_merge_across_partitions_select_final = 1, use_skip_indexes = 0`

	decisionInItsSecond = `
		SELECT true, ` + decisionRow + ` FROM decision_rows FINAL
		PREWHERE project_id = @project AND decision_id = @id AND ts >= toDateTime(@second) AND ts < toDateTime(@second + 1)
		ORDER BY ts DESC
		SETTINGS do_not_merge_across_partitions_select_final = 1, use_skip_indexes = 0`
)

// A Limit bounds a read. It ends with the row that reaches either number.
type Limit struct{ Rows, Bytes int }

// DecisionsBefore passes over the newest decisions that sort before a key, or before
// none if that is nil. It returns the selected ones, and the last key that it passed: nil at the end.
func (s *Store) DecisionsBefore(ctx context.Context, project uuid.UUID, sel Selection, before *DecisionKey, limit Limit) ([]*Decision, *DecisionKey, error) {
	var request uuid.UUID
	if sel.RequestID != nil {
		request = *sel.RequestID
	}
	return s.readDecisions(ctx, decisionsBefore, sel.bind(before, params{
		"project": project, "question": sel.Question, "model": sel.ModelServed,
		"any_request": sel.RequestID == nil, "request": request, "indexed": sel.Session != "" || sel.TraceID != "",
		"n": limit.Rows, "max_bytes": limit.Bytes,
	}))
}

// Decisions returns the decisions that have some ids, newest first.
func (s *Store) Decisions(ctx context.Context, project uuid.UUID, ids ...uuid.UUID) (found []*Decision, err error) {
	if len(ids) == 1 {
		found, _, err = s.readDecisions(ctx, decisionInItsSecond, params{"project": project, "id": ids[0], "second": secondOf(ids[0])})
	}
	if err == nil && len(found) < len(ids) {
		found, _, err = s.readDecisions(withIDs(ctx, ids), decisionsByID, params{"project": project})
	}
	return found, err
}

// readDecisions takes a query of whether a row is wanted and its decisionRow. It also returns the last row's key.
func (s *Store) readDecisions(ctx context.Context, query string, p params) (found []*Decision, last *DecisionKey, err error) {
	var wanted bool
	var encoded string
	var d *Decision
	err = s.eachRow(ctx, query, p, []any{&wanted, &encoded}, func() error {
		d = decodeDecision(encoded)
		if wanted {
			found = append(found, d)
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading decisions: %w", err)
	}
	if d != nil {
		last = &DecisionKey{d.TS.UnixMicro(), d.DecisionID}
	}
	return found, last, nil
}

// StoredKeys returns those of some keys that a stored decision has.
func (s *Store) StoredKeys(ctx context.Context, project uuid.UUID, keys []DecisionKey) (map[DecisionKey]bool, error) {
	ids, seconds := make([]uuid.UUID, len(keys)), make([]uint32, len(keys))
	for i, key := range keys {
		ids[i], seconds[i] = key.ID, uint32(key.Micros/1e6)
	}
	slices.Sort(seconds)
	ctx = db.WithList(db.WithList(ctx, "ids", ids), "seconds", slices.Compact(seconds))
	stored := make(map[DecisionKey]bool, len(keys))
	var key DecisionKey
	// The primary key serves toDateTime(ts), and does not serve toUnixTimestamp(ts).
	err := s.eachRow(ctx, `
		SELECT toUnixTimestamp64Micro(ts), decision_id FROM decision_rows
		WHERE project_id = @project AND toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND decision_id IN ids
		SETTINGS use_skip_indexes = 0`,
		params{"project": project}, []any{&key.Micros, &key.ID}, func() error {
			stored[key] = true
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("looking for repeated records: %w", err)
	}
	return stored, nil
}
