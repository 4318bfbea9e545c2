package row

import (
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Call is one request to a model with the decisions that came of it.
//
// On the hot path its strings and slices are borrowed from the request's
// buffers, so whoever is handed a Call copies what it keeps.
type Call struct {
	Project        uuid.UUID
	RequestID      uuid.UUID // zero when unknown
	Time           time.Time // stored to the microsecond
	Format         wire.Format
	ModelRequested string
	ModelServed    string
	LatencyMS      Optional[float64]
	ExternalRef    string
	Session        string
	TraceID        string // as IsTraceID has it, or empty
	SpanID         string // as IsSpanID has it, or empty
	KeyID          uuid.UUID
	Tags           []Tag
	StateHash      Optional[[32]byte]
	RawState       []byte // JSON; nil unless the project stores raw states
	Decisions      []Decision
}

// A Decision is the answer to one question and what the gate made of it.
// An empty string and a zero version stand for null.
type Decision struct {
	ID            uuid.UUID
	Question      *wire.Question
	QuestionName  string
	Probabilities []float64 // in the question's order; empty for a refusal
	ShadowOf      uuid.UUID // zero for a primary decision
	Stage         uint8     // 1 or 2 in a cascade, and otherwise 0

	// This decision's share of what the call used.
	InputTokens, CachedTokens, OutputTokens Optional[uint32]
	CostUSD                                 Optional[float64]

	Verdict           string
	VerdictReason     string
	Scalar            Optional[float64]
	GuaranteeStatus   string
	PolicyVersion     uint32
	PolicyFingerprint string
	Audit             bool
	ActionTaken       string
	ActionSource      string
}

// A Failure is why a Call has no answers, and what it asked.
type Failure struct {
	Upstream      string
	QuestionNames []string
	Status        uint16 // that the caller got
	Reason        string
}

// A Count is how one project's calls to an upstream went, since the last Count.
type Count struct {
	Project, ID   uuid.UUID
	Time          time.Time
	Upstream      string
	Calls, Failed uint32
}

// A Tag is one of the caller's labels for a call.
type Tag struct{ Key, Value string }

// Optional is a value that may be null, without a pointer's allocation.
type Optional[T any] struct {
	Value T
	Valid bool
}

// Some returns an Optional that holds v.
func Some[T any](v T) Optional[T] { return Optional[T]{Value: v, Valid: true} }
