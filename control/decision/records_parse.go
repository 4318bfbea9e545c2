package decision

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

const (
	maxActionLen = 4096
	maxReasonLen = 256
)

// A record is a well-formed record/1 whose question has yet to be found.
type record struct {
	index      int
	questionID string
	typ        wire.Type
	call       row.Call // with one decision
}

func readRecord(m *strict.Members, privacy project.Privacy) (r record) {
	needWord(m, "schema", wire.RecordSchema)
	d := row.Decision{ID: needID(m, "decision_id"), QuestionName: m.Text("question_name", wire.MaxNameLen)}
	c := &r.call
	m.Need("ts", &c.Time)
	c.Time = c.Time.Truncate(time.Microsecond)
	if m.Need("question_id", &r.questionID) && !question.IsID(r.questionID) {
		m.Fail("question_id", "must be q_ and 32 hex digits")
	}
	r.typ = wire.Type(needWord(m, "type", string(wire.Noul), string(wire.Choice), string(wire.Score)))
	c.ModelRequested = needText(m, "model_requested", wire.MaxModelLen)
	c.ModelServed = needText(m, "model_served", wire.MaxModelLen)
	d.Probabilities = takeProbabilities(m, r.typ)

	c.RequestID = takeID(m, "request_id")
	c.Format = wire.Format(m.Word("format", string(wire.SystemOne), string(wire.OpenAIDecisions), string(wire.SGLang), string(wire.Direct)))
	c.LatencyMS, d.CostUSD = takeAmount(m, "latency_ms"), takeAmount(m, "cost_usd")
	c.ExternalRef = m.Text("external_ref", wire.MaxRefLen)
	c.Session = m.Text("session", wire.MaxSessionLen)
	c.TraceID, c.SpanID = takeTrace(m)
	takeID(m, "key_id") // An exported record has one. What is stored is the sender's.
	c.Tags = takeTags(m, privacy)
	c.StateHash = takeStateHash(m)

	d.Verdict, d.VerdictReason = takeAction(m, "verdict"), m.Text("verdict_reason", maxReasonLen)
	d.Scalar = takeAmount(m, "scalar")
	d.GuaranteeStatus = m.Word("guarantee_status", string(gate.Certified), string(gate.Suspended), string(gate.NoGuarantee))
	d.ActionTaken, d.ActionSource = takeAction(m, "action_taken"), takeSource(m)
	d.PolicyVersion, d.PolicyFingerprint = takePolicy(m)
	m.Take("audit", &d.Audit)

	shadow := m.Word("role", "primary", "shadow") == "shadow"
	d.ShadowOf = takeID(m, "shadow_of")
	if shadow != (d.ShadowOf != uuid.Nil) {
		m.Fail("shadow_of", "is required when role is shadow, and only then")
	}
	if m.Take("stage", &d.Stage) && d.Stage != 1 && d.Stage != 2 {
		m.Fail("stage", "must be 1 or 2")
	}
	c.Decisions = []row.Decision{d}
	return r
}

// takeRawState keeps the state if the project stores them. It is found by its
// request, so a record that names none is a request of its own.
func (r *record) takeRawState(m *strict.Members, stored bool) {
	var state json.RawMessage
	if !m.Take("raw_state", &state) || !stored {
		return
	}
	r.call.RawState = wire.AppendWithoutFiles(nil, state)
	r.call.RequestID = cmp.Or(r.call.RequestID, r.call.Decisions[0].ID)
}

func takeProbabilities(m *strict.Members, t wire.Type) (p []float64) {
	var refusal bool
	m.Take("refusal", &refusal)
	if given := m.Take("probabilities", &p); given == refusal {
		m.Fail("probabilities", "must be null when refusal is true, and is required otherwise")
	}
	if refusal {
		return nil
	}
	switch _, ok := wire.SumProbabilities(t, p); {
	case !ok && t == wire.Noul:
		m.Fail("probabilities", "must be [P(yes)], from 0 to 1")
	case !ok:
		m.Fail("probabilities", "must lie from 0 to 1 and sum to 1 within 0.001")
	}
	return p
}

func takeAmount(m *strict.Members, name string) (amount row.Optional[float64]) {
	amount.Valid = m.Take(name, &amount.Value)
	if amount.Value < 0 {
		m.Fail(name, "must be 0 or more")
	}
	return amount
}

// takeTags leaves out the tags that the project does not store.
func takeTags(m *strict.Members, privacy project.Privacy) (tags []row.Tag) {
	var given map[string]*string
	m.Take("tags", &given)
	if len(given) > wire.MaxTags {
		m.Fail("tags", "must have at most %d members", wire.MaxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch value := given[key]; {
		case !row.IsTagKey(key):
			m.Fail("tags", "has the key %.80q, which does not match [A-Za-z0-9_.-]{1,64}", key)
		case value == nil || utf8.RuneCountInString(*value) > wire.MaxTagValueLen:
			m.Fail("tags", "must have a string of at most %d characters for %s", wire.MaxTagValueLen, key)
		case privacy.Stores(key):
			tags = append(tags, row.Tag{Key: key, Value: *value})
		}
	}
	return tags
}

func takeTrace(m *strict.Members) (traceID, spanID string) {
	if m.Take("trace_id", &traceID) && !row.IsTraceID(traceID) {
		m.Fail("trace_id", "must be 32 lower-case hex digits, not all of them zero")
	}
	if m.Take("span_id", &spanID) && !row.IsSpanID(spanID) {
		m.Fail("span_id", "must be 16 lower-case hex digits, not all of them zero")
	}
	return traceID, spanID
}

func takeStateHash(m *strict.Members) (hash row.Optional[[32]byte]) {
	m.Word("state_hash_alg", wire.StateHashAlg)
	var text string
	if !m.Take("state_hash", &text) {
		return hash
	}
	hash.Value, hash.Valid = digest(text)
	if !hash.Valid {
		m.Fail("state_hash", "must be 64 hex digits")
	}
	return hash
}

func digest(text string) (sum [32]byte, ok bool) {
	if len(text) != hex.EncodedLen(len(sum)) {
		return sum, false
	}
	_, err := hex.Decode(sum[:], []byte(text))
	return sum, err == nil
}

func takeAction(m *strict.Members, name string) string {
	action := m.Text(name, maxActionLen)
	if _, err := gate.ParseAction(action); action != "" && err != nil {
		m.Fail(name, "must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>")
	}
	return action
}

func takeSource(m *strict.Members) string {
	return m.Word("action_source", string(gate.SourcePolicy), string(gate.SourceAudit), string(gate.SourceDefault))
}

func takePolicy(m *strict.Members) (version uint32, fingerprint string) {
	if m.Take("policy_version", &version) && version == 0 {
		m.Fail("policy_version", "must be 1 or more")
	}
	if m.Take("policy_fingerprint", &fingerprint) {
		sum, prefixed := strings.CutPrefix(fingerprint, "sha256:")
		if _, ok := digest(sum); !ok || !prefixed {
			m.Fail("policy_fingerprint", "must be sha256: and 64 hex digits")
		}
	}
	return version, fingerprint
}
