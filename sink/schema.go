package sink

import (
	"math"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// column adds c to t, and returns it.
func column[C proto.Column](t *table, name string, c C) C {
	t.fields = append(t.fields, field{name, c})
	return c
}

func newTimes() *proto.ColDateTime64 {
	return new(proto.ColDateTime64).WithPrecision(proto.PrecisionMicro).WithLocation(time.UTC)
}

// orNaN and orMinusOne return what the views turn into NULL.

func orNaN(f row.Optional[float64]) float64 {
	if !f.Valid {
		return math.NaN()
	}
	return f.Value
}

func orMinusOne(n row.Optional[uint32]) int64 {
	if !n.Valid {
		return -1
	}
	return int64(n.Value)
}

// tagColumns adds to t the two columns that hold tags, and returns what appends to both.
func tagColumns(t *table) func([]row.Tag) {
	tagKeys := column(t, "tag_keys", new(proto.ColStr).LowCardinality().Array())
	tagValues := column(t, "tag_values", new(proto.ColStr).Array())
	var keys, values []string
	return func(tags []row.Tag) {
		keys, values = keys[:0], values[:0]
		for _, tag := range tags {
			keys, values = append(keys, tag.Key), append(values, tag.Value)
		}
		tagKeys.Append(keys)
		tagValues.Append(values)
	}
}

func decisionRows() *table {
	t := &table{name: "decision_rows", idColumn: "decision_id"}
	t.id = func(r *row.Record, i int) uuid.UUID { return r.Call.Decisions[i].ID }
	var (
		project           = column(t, "project_id", new(proto.ColUUID))
		ts                = column(t, "ts", newTimes())
		id                = column(t, "decision_id", new(proto.ColUUID))
		request           = column(t, "request_id", new(proto.ColUUID))
		question          = column(t, "question_id", newDictionary())
		family            = column(t, "family_id", newDictionary())
		name              = column(t, "question_name", newDictionary())
		typ               = column(t, "type", newDictionary())
		format            = column(t, "format", newDictionary())
		modelRequested    = column(t, "model_requested", newDictionary())
		modelServed       = column(t, "model_served", newDictionary())
		probabilities     = column(t, "probabilities", new(proto.ColFloat64).Array())
		top               = column(t, "top_json", newDictionary())
		topProbability    = column(t, "top_probability", new(proto.ColFloat64))
		latency           = column(t, "latency_ms", new(proto.ColFloat64))
		cost              = column(t, "cost_usd", new(proto.ColFloat64))
		inputTokens       = column(t, "input_tokens", new(proto.ColInt64))
		cachedTokens      = column(t, "cached_tokens", new(proto.ColInt64))
		outputTokens      = column(t, "output_tokens", new(proto.ColInt64))
		verdict           = column(t, "verdict", newDictionary())
		verdictReason     = column(t, "verdict_reason", newDictionary())
		scalar            = column(t, "scalar", new(proto.ColFloat64))
		guaranteeStatus   = column(t, "guarantee_status", newDictionary())
		policyVersion     = column(t, "policy_version", new(proto.ColUInt32))
		policyFingerprint = column(t, "policy_fingerprint", newDictionary())
		audit             = column(t, "audit", new(proto.ColBool))
		actionTaken       = column(t, "action_taken", newDictionary())
		actionSource      = column(t, "action_source", newDictionary())
		externalRef       = column(t, "external_ref", new(proto.ColStr))
		session           = column(t, "session", new(proto.ColStr))
		trace             = column(t, "trace_id", new(proto.ColStr))
		span              = column(t, "span_id", new(proto.ColStr))
		key               = column(t, "key_id", new(proto.ColUUID))
		appendTags        = tagColumns(t)
		stateHash         = column(t, "state_hash", new(proto.ColStr))
		shadowOf          = column(t, "shadow_of", new(proto.ColUUID))
		stage             = column(t, "stage", new(proto.ColUInt8))
	)
	t.count = func(r *row.Record) int {
		if r.Kind != row.KindCall {
			return 0
		}
		return len(r.Call.Decisions)
	}
	t.addRow = func(r *row.Record, i int) {
		c, d, q := &r.Call, &r.Call.Decisions[i], &r.Derived[i]
		project.Append(c.Project)
		ts.AppendRaw(proto.DateTime64(c.Time.UnixMicro()))
		id.Append(d.ID)
		request.Append(c.RequestID)
		question.Append(q.QuestionID)
		family.Append(q.FamilyID)
		name.Append(d.QuestionName)
		typ.Append(string(q.Type))
		format.Append(string(c.Format))
		modelRequested.Append(c.ModelRequested)
		modelServed.Append(c.ModelServed)
		probabilities.Append(d.Probabilities)
		top.Append(q.TopJSON)
		topProbability.Append(orNaN(q.TopProbability))
		latency.Append(orNaN(c.LatencyMS))
		cost.Append(orNaN(d.CostUSD))
		inputTokens.Append(orMinusOne(d.InputTokens))
		cachedTokens.Append(orMinusOne(d.CachedTokens))
		outputTokens.Append(orMinusOne(d.OutputTokens))
		verdict.Append(d.Verdict)
		verdictReason.Append(d.VerdictReason)
		scalar.Append(orNaN(d.Scalar))
		guaranteeStatus.Append(d.GuaranteeStatus)
		policyVersion.Append(d.PolicyVersion)
		policyFingerprint.Append(d.PolicyFingerprint)
		audit.Append(d.Audit)
		actionTaken.Append(d.ActionTaken)
		actionSource.Append(d.ActionSource)
		externalRef.Append(c.ExternalRef)
		session.Append(c.Session)
		trace.Append(c.TraceID)
		span.Append(c.SpanID)
		key.Append(c.KeyID)
		appendTags(c.Tags)
		if c.StateHash.Valid {
			stateHash.AppendBytes(c.StateHash.Value[:])
		} else {
			stateHash.AppendBytes(nil)
		}
		shadowOf.Append(d.ShadowOf)
		stage.Append(d.Stage)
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
		project    = column(t, "project_id", new(proto.ColUUID))
		question   = column(t, "question_id", new(proto.ColStr))
		family     = column(t, "family_id", new(proto.ColStr))
		typ        = column(t, "type", newDictionary())
		definition = column(t, "definition", new(proto.ColStr))
	)
	t.count = oneRowFor(row.KindDefinition)
	t.addRow = func(r *row.Record, _ int) {
		d := &r.Definition
		project.Append(d.Project)
		question.Append(d.QuestionID)
		family.Append(d.FamilyID)
		typ.Append(string(d.Type))
		definition.Append(d.JSON)
	}
	return t
}

func rawStates() *table {
	t := &table{name: "raw_states", idColumn: "request_id"}
	t.id = func(r *row.Record, _ int) uuid.UUID { return r.Call.RequestID }
	var (
		project     = column(t, "project_id", new(proto.ColUUID))
		ts          = column(t, "ts", newTimes())
		request     = column(t, "request_id", new(proto.ColUUID))
		externalRef = column(t, "external_ref", new(proto.ColStr))
		session     = column(t, "session", new(proto.ColStr))
		state       = column(t, "state", new(proto.ColStr))
	)
	t.count = func(r *row.Record) int {
		if r.Kind != row.KindCall || r.Call.RawState == nil {
			return 0
		}
		return 1
	}
	t.addRow = func(r *row.Record, _ int) {
		c := &r.Call
		project.Append(c.Project)
		ts.AppendRaw(proto.DateTime64(c.Time.UnixMicro()))
		request.Append(c.RequestID)
		externalRef.Append(c.ExternalRef)
		session.Append(c.Session)
		state.AppendBytes(c.RawState)
	}
	return t
}

func failedCallRows() *table {
	t := &table{name: "failed_call_rows", idColumn: "request_id"}
	t.id = func(r *row.Record, _ int) uuid.UUID { return r.Call.RequestID }
	var (
		project     = column(t, "project_id", new(proto.ColUUID))
		ts          = column(t, "ts", newTimes())
		request     = column(t, "request_id", new(proto.ColUUID))
		upstream    = column(t, "upstream", newDictionary())
		model       = column(t, "model_requested", newDictionary())
		names       = column(t, "question_names", new(proto.ColStr).Array())
		status      = column(t, "status", new(proto.ColUInt16))
		reason      = column(t, "reason", newDictionary())
		latency     = column(t, "latency_ms", new(proto.ColFloat64))
		externalRef = column(t, "external_ref", new(proto.ColStr))
		session     = column(t, "session", new(proto.ColStr))
		trace       = column(t, "trace_id", new(proto.ColStr))
		appendTags  = tagColumns(t)
	)
	t.count = oneRowFor(row.KindFailure)
	t.addRow = func(r *row.Record, _ int) {
		c, f := &r.Call, &r.Failure
		project.Append(c.Project)
		ts.AppendRaw(proto.DateTime64(c.Time.UnixMicro()))
		request.Append(c.RequestID)
		upstream.Append(f.Upstream)
		model.Append(c.ModelRequested)
		names.Append(f.QuestionNames)
		status.Append(f.Status)
		reason.Append(f.Reason)
		latency.Append(c.LatencyMS.Value)
		externalRef.Append(c.ExternalRef)
		session.Append(c.Session)
		trace.Append(c.TraceID)
		appendTags(c.Tags)
	}
	return t
}

func upstreamCounts() *table {
	t := &table{name: "upstream_counts"}
	var (
		project  = column(t, "project_id", new(proto.ColUUID))
		ts       = column(t, "ts", newTimes())
		id       = column(t, "count_id", new(proto.ColUUID))
		upstream = column(t, "upstream", newDictionary())
		calls    = column(t, "calls", new(proto.ColUInt32))
		failed   = column(t, "failed", new(proto.ColUInt32))
	)
	t.count = oneRowFor(row.KindCount)
	t.addRow = func(r *row.Record, _ int) {
		c := &r.Count
		project.Append(c.Project)
		ts.AppendRaw(proto.DateTime64(c.Time.UnixMicro()))
		id.Append(c.ID)
		upstream.Append(c.Upstream)
		calls.Append(c.Calls)
		failed.Append(c.Failed)
	}
	return t
}
