package wire

import (
	"time"

	"github.com/google/uuid"
)

// The schema members of the documents, and the name of the state hash.
const (
	RecordSchema  = "record/1"
	OutcomeSchema = "outcome/1"
	StateHashAlg  = "hmac-sha256/1"
)

// A Record is a record/1 document: one decision. A nil member is null.
type Record struct {
	Schema         string     `json:"schema"`
	DecisionID     uuid.UUID  `json:"decision_id"`
	TS             time.Time  `json:"ts"`
	RequestID      *uuid.UUID `json:"request_id"`
	QuestionID     string     `json:"question_id"`
	QuestionName   *string    `json:"question_name"`
	Type           Type       `json:"type"`
	Format         *Format    `json:"format"`
	ModelRequested string     `json:"model_requested"`
	ModelServed    string     `json:"model_served"`
	Probabilities  []float64  `json:"probabilities"` // nil exactly for a refusal
	Refusal        bool       `json:"refusal"`
	LatencyMS      *float64   `json:"latency_ms"`
	CostUSD        *float64   `json:"cost_usd"`

	// What the gate said. Nothing overwrites it.
	Verdict         *string  `json:"verdict"`
	VerdictReason   *string  `json:"verdict_reason"`
	Scalar          *float64 `json:"scalar"`
	GuaranteeStatus *string  `json:"guarantee_status"`

	// What the application did. An action report replaces it.
	PolicyVersion     *uint32 `json:"policy_version"`
	PolicyFingerprint *string `json:"policy_fingerprint"`
	ActionTaken       *string `json:"action_taken"`
	ActionSource      *string `json:"action_source"`
	Audit             bool    `json:"audit"`

	Tags         map[string]string `json:"tags"`
	ExternalRef  *string           `json:"external_ref"`
	StateHash    *string           `json:"state_hash"`
	StateHashAlg *string           `json:"state_hash_alg"`
	Role         *string           `json:"role"` // "primary" or "shadow"
	ShadowOf     *uuid.UUID        `json:"shadow_of"`
	Stage        *uint8            `json:"stage,omitempty"` // 1 or 2 in a cascade

	// Where the call came from. These are left out when nil.
	Session *string    `json:"session,omitempty"`  // the run or conversation
	TraceID *string    `json:"trace_id,omitempty"` // 32 lower-case hex digits
	SpanID  *string    `json:"span_id,omitempty"`  // 16 of them
	KeyID   *uuid.UUID `json:"key_id,omitempty"`   // set by the server, whatever a client sends
}

// An Outcome is an outcome/1 document: the truth about a decision. It has
// either a DecisionID, or an ExternalRef and a Question.
type Outcome struct {
	Schema      string     `json:"schema"`
	OutcomeID   string     `json:"outcome_id,omitempty"` // makes a repeat harmless
	DecisionID  *uuid.UUID `json:"decision_id,omitempty"`
	ExternalRef string     `json:"external_ref,omitempty"`
	Question    string     `json:"question,omitempty"` // a name or an id
	Label       Label      `json:"label"`
	Source      string     `json:"source"` // "human_review", "downstream" or "rule"
	ObservedAt  time.Time  `json:"observed_at"`
}
