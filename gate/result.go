package gate

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// An Action is what the application should do: Accept, Block, Escalate, or
// "SELECT:" followed by an option as plain text.
type Action string

// The actions. A bare Select appears only in a Rule; a Result names the option.
const (
	Accept   Action = "ACCEPT"
	Block    Action = "BLOCK"
	Escalate Action = "ESCALATE"
	Select   Action = "SELECT"
)

// ParseAction checks that s is an action that a Result can have.
func ParseAction(s string) (Action, error) {
	if a := Action(s); a == Accept || a == Block || a == Escalate {
		return a, nil
	}
	if option, ok := strings.CutPrefix(s, "SELECT:"); ok && option != "" && utf8.ValidString(option) {
		return Action(s), nil
	}
	return "", fmt.Errorf("%q is not an action: use ACCEPT, BLOCK, ESCALATE or SELECT:<option>", s)
}

// A Source says what chose an action.
type Source string

// The sources.
const (
	SourcePolicy  Source = "policy"
	SourceAudit   Source = "audit"
	SourceDefault Source = "default"
)

// A Reason says why the default action was given.
type Reason string

// The reasons, in the order in which Decide comes to them.
const (
	ReasonQuestionChanged      Reason = "question_changed"
	ReasonRefusal              Reason = "refusal"
	ReasonInvalidProbabilities Reason = "invalid_probabilities"
	ReasonModelUnknown         Reason = "model_unknown"
	ReasonFingerprintMismatch  Reason = "fingerprint_mismatch"
	ReasonModelMismatch        Reason = "model_mismatch"
	ReasonNoPolicy             Reason = "no_policy"
	ReasonStalePolicy          Reason = "stale_policy"
	ReasonSuspended            Reason = "suspended"
	ReasonOutOfRange           Reason = "out_of_range"
)

// A Result is the verdict on one answer.
type Result struct {
	Action Action
	Label  wire.Label // the top option, when a Select rule fired
	Source Source
	Reason Reason // set exactly when Source is SourceDefault

	// The policy that decided or drew the audit. A default has none of these,
	// except that ReasonSuspended comes with the status Suspended.
	PolicyVersion     int
	PolicyFingerprint string
	GuaranteeStatus   GuaranteeStatus

	// The key of the tag by which that policy divides decisions, if it does, and
	// the call's value for it. The decision's record should have the same tag.
	SegmentTag, SegmentValue string

	DecisionID uuid.UUID
	Audit      bool

	// Scalar is what the deciding rule read, or the first rule when none fired.
	Scalar    float64
	HasScalar bool
}

// MarshalJSON writes the result as every implementation of the gate does, with
// null for what does not apply. GuaranteeStatus and the segment are not part of
// that form.
func (r Result) MarshalJSON() ([]byte, error) {
	var scalar *float64
	if r.HasScalar {
		scalar = &r.Scalar
	}
	return json.Marshal(struct {
		Action            Action     `json:"action"`
		Label             wire.Label `json:"label"`
		Source            Source     `json:"source"`
		Reason            *Reason    `json:"reason"`
		PolicyVersion     *int       `json:"policy_version"`
		PolicyFingerprint *string    `json:"policy_fingerprint"`
		DecisionID        *uuid.UUID `json:"decision_id"`
		Audit             bool       `json:"audit"`
		Scalar            *float64   `json:"scalar"`
	}{
		r.Action, r.Label, r.Source, orNull(r.Reason),
		orNull(r.PolicyVersion), orNull(r.PolicyFingerprint), orNull(r.DecisionID), r.Audit, scalar,
	})
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
