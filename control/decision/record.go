package decision

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// stored is a decision as it is read.
type stored struct {
	wire.Record
	target   store.Target
	top      string // the likeliest answer, as JSON
	wanted   bool
	outcomes []*wire.Outcome // by precedence
}

// decisions returns the rows that meet where, newest first, and notes which of
// them meet wanted. It applies no reports and attaches no outcomes.
func (t tables) decisions(ctx context.Context, wanted, where condition) ([]*stored, error) {
	var (
		found                                          []*stored
		d                                              stored
		request, shadowOf                              uuid.UUID
		kind, format, verdict, reason, guarantee, hash string
		fingerprint, action, source                    string
		latency, cost, scalar                          float64
		version                                        uint32
		keys, values                                   []string
	)
	err := t.each(ctx, `
		SELECT toBool(`+wanted.sql+`), decision_id, ts, request_id, shadow_of, question_id, family_id, question_name, external_ref,
			type, format, model_requested, model_served, probabilities, top_json, latency_ms, cost_usd,
			verdict, verdict_reason, scalar, guarantee_status, policy_version, policy_fingerprint,
			action_taken, action_source, audit, tag_keys, tag_values, state_hash
		FROM decision_rows FINAL WHERE `+where.sql+` ORDER BY ts DESC, decision_id DESC
		SETTINGS do_not_merge_across_partitions_select_final = 1, use_skip_indexes = 0`,
		slices.Concat(wanted.args, where.args),
		[]any{
			&d.wanted, &d.target.ID, &d.TS, &request, &shadowOf, &d.target.QuestionID, &d.target.FamilyID, &d.target.AskedAs, &d.target.Ref,
			&kind, &format, &d.ModelRequested, &d.ModelServed, &d.Probabilities, &d.top, &latency, &cost,
			&verdict, &reason, &scalar, &guarantee, &version, &fingerprint,
			&action, &source, &d.Audit, &keys, &values, &hash,
		},
		func() error {
			r := d
			r.DecisionID = d.target.ID
			r.Schema, r.Type, r.Format = wire.RecordSchema, wire.Type(kind), unlessZero(wire.Format(format))
			r.QuestionID, r.QuestionName, r.ExternalRef = d.target.QuestionID, unlessZero(d.target.AskedAs), unlessZero(d.target.Ref)
			r.LatencyMS, r.CostUSD, r.Scalar = unlessNaN(latency), unlessNaN(cost), unlessNaN(scalar)
			r.Verdict, r.VerdictReason, r.GuaranteeStatus = unlessZero(verdict), unlessZero(reason), unlessZero(guarantee)
			r.PolicyVersion, r.PolicyFingerprint = unlessZero(version), unlessZero(fingerprint)
			r.ActionTaken, r.ActionSource = unlessZero(action), unlessZero(source)
			r.RequestID, r.ShadowOf, r.Role = unlessZero(request), unlessZero(shadowOf), new("primary")
			if r.ShadowOf != nil {
				*r.Role = "shadow"
			}
			if len(r.Probabilities) == 0 {
				r.Probabilities, r.Refusal = nil, true
			}
			if hash != "" {
				r.StateHash, r.StateHashAlg = new(hex.EncodeToString([]byte(hash))), new(wire.StateHashAlg)
			}
			r.Tags = make(map[string]string, len(keys))
			for i, key := range keys {
				r.Tags[key] = values[i]
			}
			found = append(found, &r)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading decisions: %w", err)
	}
	return found, nil
}

// applyReports puts the last action report of each decision into its record.
func (t tables) applyReports(ctx context.Context, decisions []*stored) error {
	type report struct {
		action, source, fingerprint string
		version                     uint32
		audit                       int8 // -1 for none
	}
	var (
		ids     = make([]uuid.UUID, len(decisions))
		reports = map[uuid.UUID]report{}
		id      uuid.UUID
		r       report
	)
	for i, d := range decisions {
		ids[i] = d.DecisionID
	}
	err := t.each(db.WithList(ctx, "ids", ids), `
		SELECT decision_id, action_taken, action_source, policy_fingerprint, policy_version, audit
		FROM action_rows FINAL WHERE project_id = ? AND decision_id IN ids`,
		[]any{t.project}, []any{&id, &r.action, &r.source, &r.fingerprint, &r.version, &r.audit},
		func() error { reports[id] = r; return nil })
	if err != nil {
		return fmt.Errorf("reading action reports: %w", err)
	}
	for _, d := range decisions {
		r, ok := reports[d.DecisionID]
		if !ok {
			continue
		}
		d.ActionTaken, d.ActionSource = unlessZero(r.action), unlessZero(r.source)
		d.PolicyVersion = cmp.Or(unlessZero(r.version), d.PolicyVersion)
		d.PolicyFingerprint = cmp.Or(unlessZero(r.fingerprint), d.PolicyFingerprint)
		if r.audit >= 0 {
			d.Audit = r.audit == 1
		}
	}
	return nil
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

func unlessNaN(v float64) *float64 {
	if math.IsNaN(v) {
		return nil
	}
	return new(v)
}
