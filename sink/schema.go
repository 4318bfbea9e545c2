package sink

import (
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// The types of the columns, as ClickHouse spells them.
const (
	typeUUID   = "UUID"
	typeTime   = "DateTime64(6, 'UTC')"
	typeString = "String"
	typeWord   = "LowCardinality(String)"
	typeFloat  = "Float64"
	typeInt    = "Int64"
)

// Each of these adds a field to t and returns its column.

func (t *table) plain(name, typ string) *plain {
	c := new(plain)
	t.fields = append(t.fields, field{name, typ, c})
	return c
}

func (t *table) dictionary(name string) *dictionary {
	c := new(dictionary)
	t.fields = append(t.fields, field{name, typeWord, c})
	return c
}

func (t *table) array(name, itemType string, items column) *ends {
	c := array{new(ends), items}
	t.fields = append(t.fields, field{name, "Array(" + itemType + ")", c})
	return c.ends
}

func decisionRows() *table {
	t := &table{name: "decision_rows", idColumn: "decision_id"}
	t.id = func(r *row.Record, i int) uuid.UUID { return r.Call.Decisions[i].ID }
	var (
		probabilities, tagValues plain
		tagKeys                  dictionary

		project           = t.plain("project_id", typeUUID)
		ts                = t.plain("ts", typeTime)
		id                = t.plain("decision_id", typeUUID)
		request           = t.plain("request_id", typeUUID)
		question          = t.dictionary("question_id")
		family            = t.dictionary("family_id")
		name              = t.dictionary("question_name")
		typ               = t.dictionary("type")
		format            = t.dictionary("format")
		modelRequested    = t.dictionary("model_requested")
		modelServed       = t.dictionary("model_served")
		probabilityEnds   = t.array("probabilities", typeFloat, &probabilities)
		top               = t.dictionary("top_json")
		topProbability    = t.plain("top_probability", typeFloat)
		latency           = t.plain("latency_ms", typeFloat)
		cost              = t.plain("cost_usd", typeFloat)
		inputTokens       = t.plain("input_tokens", typeInt)
		cachedTokens      = t.plain("cached_tokens", typeInt)
		outputTokens      = t.plain("output_tokens", typeInt)
		verdict           = t.dictionary("verdict")
		verdictReason     = t.dictionary("verdict_reason")
		scalar            = t.plain("scalar", typeFloat)
		guaranteeStatus   = t.dictionary("guarantee_status")
		policyVersion     = t.plain("policy_version", "UInt32")
		policyFingerprint = t.dictionary("policy_fingerprint")
		audit             = t.plain("audit", "Bool")
		actionTaken       = t.dictionary("action_taken")
		actionSource      = t.dictionary("action_source")
		externalRef       = t.plain("external_ref", typeString)
		tagKeyEnds        = t.array("tag_keys", typeWord, &tagKeys)
		tagValueEnds      = t.array("tag_values", typeString, &tagValues)
		stateHash         = t.plain("state_hash", typeString)
		shadowOf          = t.plain("shadow_of", typeUUID)
	)
	t.count = func(r *row.Record) int {
		if r.Kind != row.KindCall {
			return 0
		}
		return len(r.Call.Decisions)
	}
	t.addRow = func(r *row.Record, i int) {
		c, d, q := &r.Call, &r.Call.Decisions[i], &r.Derived[i]
		project.addUUID(&c.Project)
		ts.addInt64(c.Time.UnixMicro())
		id.addUUID(&d.ID)
		request.addUUID(&c.RequestID)
		question.add(q.QuestionID)
		family.add(q.FamilyID)
		name.add(d.QuestionName)
		typ.add(string(q.Type))
		format.add(string(c.Format))
		modelRequested.add(c.ModelRequested)
		modelServed.add(c.ModelServed)
		probabilityEnds.add(len(d.Probabilities))
		for _, p := range d.Probabilities {
			probabilities.addFloat(p)
		}
		top.add(q.TopJSON)
		topProbability.addFloatOrNaN(q.TopProbability)
		latency.addFloatOrNaN(c.LatencyMS)
		cost.addFloatOrNaN(d.CostUSD)
		inputTokens.addCountOrMinus(d.InputTokens)
		cachedTokens.addCountOrMinus(d.CachedTokens)
		outputTokens.addCountOrMinus(d.OutputTokens)
		verdict.add(d.Verdict)
		verdictReason.add(d.VerdictReason)
		scalar.addFloatOrNaN(d.Scalar)
		guaranteeStatus.add(d.GuaranteeStatus)
		policyVersion.addUint32(d.PolicyVersion)
		policyFingerprint.add(d.PolicyFingerprint)
		audit.addBool(d.Audit)
		actionTaken.add(d.ActionTaken)
		actionSource.add(d.ActionSource)
		externalRef.addString(c.ExternalRef)
		tagKeyEnds.add(len(c.Tags))
		tagValueEnds.add(len(c.Tags))
		for _, tag := range c.Tags {
			tagKeys.add(tag.Key)
			tagValues.addString(tag.Value)
		}
		if c.StateHash.Valid {
			stateHash.addBytes(c.StateHash.Value[:])
		} else {
			stateHash.addBytes(nil)
		}
		shadowOf.addUUID(&d.ShadowOf)
	}
	return t
}

// oneRowFor counts a row for each record of a kind.
func oneRowFor(kind row.Kind) func(*row.Record) int {
	return func(r *row.Record) int {
		if r.Kind != kind {
			return 0
		}
		return 1
	}
}

func questionRows() *table {
	t := &table{name: "question_rows"}
	var (
		project    = t.plain("project_id", typeUUID)
		question   = t.plain("question_id", typeString)
		family     = t.plain("family_id", typeString)
		typ        = t.dictionary("type")
		definition = t.plain("definition", typeString)
	)
	t.count = oneRowFor(row.KindDefinition)
	t.addRow = func(r *row.Record, _ int) {
		d := &r.Definition
		project.addUUID(&d.Project)
		question.addString(d.QuestionID)
		family.addString(d.FamilyID)
		typ.add(string(d.Type))
		definition.addString(d.JSON)
	}
	return t
}

func rawStates() *table {
	t := &table{name: "raw_states", idColumn: "request_id"}
	t.id = func(r *row.Record, _ int) uuid.UUID { return r.Call.RequestID }
	var (
		project     = t.plain("project_id", typeUUID)
		ts          = t.plain("ts", typeTime)
		request     = t.plain("request_id", typeUUID)
		externalRef = t.plain("external_ref", typeString)
		state       = t.plain("state", typeString)
	)
	t.count = func(r *row.Record) int {
		if r.Kind != row.KindCall || r.Call.RawState == nil {
			return 0
		}
		return 1
	}
	t.addRow = func(r *row.Record, _ int) {
		c := &r.Call
		project.addUUID(&c.Project)
		ts.addInt64(c.Time.UnixMicro())
		request.addUUID(&c.RequestID)
		externalRef.addString(c.ExternalRef)
		state.addBytes(c.RawState)
	}
	return t
}

func upstreamCounts() *table {
	t := &table{name: "upstream_counts"}
	var (
		project  = t.plain("project_id", typeUUID)
		ts       = t.plain("ts", typeTime)
		id       = t.plain("count_id", typeUUID)
		upstream = t.dictionary("upstream")
		calls    = t.plain("calls", "UInt32")
		failed   = t.plain("failed", "UInt32")
	)
	t.count = oneRowFor(row.KindCount)
	t.addRow = func(r *row.Record, _ int) {
		c := &r.Count
		project.addUUID(&c.Project)
		ts.addInt64(c.Time.UnixMicro())
		id.addUUID(&c.ID)
		upstream.add(c.Upstream)
		calls.addUint32(c.Calls)
		failed.addUint32(c.Failed)
	}
	return t
}
