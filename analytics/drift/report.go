package drift

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
)

// A Kind names a check.
type Kind string

// The checks.
const (
	ProbabilityDrift Kind = "probability_drift"
	SilentUpgrade    Kind = "silent_upgrade"
	EscalationRate   Kind = "escalation_rate"
	UpstreamErrors   Kind = "upstream_errors"
	Latency          Kind = "latency"
	Calibration      Kind = "calibration"
	PolicyViolation  Kind = "policy_violation"
)

// Kinds lists every check.
var Kinds = []Kind{ProbabilityDrift, SilentUpgrade, EscalationRate, UpstreamErrors, Latency, Calibration, PolicyViolation}

// Suspends reports whether a triggered check of this kind undoes a guarantee.
func (k Kind) Suspends() bool {
	return k == ProbabilityDrift || k == Calibration || k == PolicyViolation
}

// A Report is the drift_report/1 document.
type Report struct {
	Schema      string    `json:"schema"`
	ID          uuid.UUID `json:"report_id"`
	QuestionID  string    `json:"question_id,omitempty"`
	ModelServed string    `json:"model_served,omitempty"`
	Kind        Kind      `json:"kind"`
	CreatedAt   time.Time `json:"created_at"`
	Triggered   bool      `json:"triggered"`
	Windows     *Windows  `json:"windows,omitempty"`
	Stats       Figures   `json:"stats"`
	Thresholds  Figures   `json:"thresholds,omitempty"`

	// The rest is not stored.

	// Unsafe says that the evidence is against automating, and not only against the guarantee.
	Unsafe bool `json:"-"`
	// Violated is the decisions whose labels show a violation, if they do.
	Violated violation.Span `json:"-"`

	unjudged bool
}

// Judged reports whether the check had enough to go by.
func (r *Report) Judged() bool { return !r.unjudged }

// Windows are the two spans of decisions that a check compared.
type Windows struct {
	Reference gate.Window `json:"reference"`
	Current   gate.Window `json:"current"`
}

// Figures are numbers and words by name.
type Figures map[string]any

func newReport(kind Kind, now time.Time) *Report {
	return &Report{Schema: "drift_report/1", ID: uuid.New(), Kind: kind, CreatedAt: now}
}

// Summary says what the check found, in names and numbers.
func (r *Report) Summary() string {
	summary, _ := r.Stats["summary"].(string)
	return summary
}

func (r *Report) say(format string, args ...any) { r.Stats["summary"] = fmt.Sprintf(format, args...) }

// tooFew reports whether there is too little to judge by, and then says so.
func (r *Report) tooFew(have, need int, what string) bool {
	if have < need {
		r.say("Too little to judge by: it takes %d %s, and there are %d.", need, what, have)
		r.unjudged = true
	}
	return have < need
}

func window(from, to time.Time, n int) gate.Window {
	return gate.Window{From: from.UTC(), To: to.UTC(), N: &n}
}
