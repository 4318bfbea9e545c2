package trimset

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// Log queues a record and returns its decision id. Schema, DecisionID and TS
// may be left out. So may QuestionID and Type with a definition, which a
// question needs if the project has not seen it. The definition may be nil.
func (c *Client) Log(r wire.Record, definition *wire.Question) (uuid.UUID, error) {
	r.Schema = cmp.Or(r.Schema, wire.RecordSchema)
	if r.TS.IsZero() {
		r.TS = time.Now()
	}
	if r.DecisionID == uuid.Nil {
		r.DecisionID = wire.NewDecisionID(r.TS)
	}
	if definition != nil {
		r.QuestionID, r.Type = cmp.Or(r.QuestionID, definition.ID()), cmp.Or(r.Type, definition.Type())
	}
	if err := c.queueRecord(&r, definition, nil); err != nil {
		return uuid.Nil, fmt.Errorf("trimset: %w", err)
	}
	return r.DecisionID, nil
}

// Outcome queues the truth about a decision, and returns the outcome's id,
// which makes a repeat harmless. It needs a Label, and either a DecisionID or
// an ExternalRef and a Question. Source is "downstream" unless it is set.
func (c *Client) Outcome(o wire.Outcome) (string, error) {
	o.Schema, o.Source = cmp.Or(o.Schema, wire.OutcomeSchema), cmp.Or(o.Source, "downstream")
	switch byID := o.DecisionID != nil; {
	case byID == (o.ExternalRef != "") || byID == (o.Question != ""):
		return "", errors.New("trimset: an outcome needs either DecisionID, or ExternalRef and Question")
	case o.Label.IsZero():
		return "", errors.New("trimset: an outcome needs a Label")
	case o.Source != "human_review" && o.Source != "downstream" && o.Source != "rule":
		return "", errors.New("trimset: an outcome's Source must be human_review, downstream or rule")
	}
	now := time.Now()
	if o.ObservedAt.IsZero() {
		o.ObservedAt = now
	}
	if o.OutcomeID == "" {
		o.OutcomeID = wire.NewDecisionID(now).String()
	}
	o.ObservedAt = o.ObservedAt.UTC()
	if err := c.queue(item{kind: outcomes}, o); err != nil {
		return "", fmt.Errorf("trimset: %w", err)
	}
	return o.OutcomeID, nil
}

// queueRecord hashes state, which is nil if there is none to hash.
func (c *Client) queueRecord(r *wire.Record, definition *wire.Question, state *state) error {
	r.TS = r.TS.UTC()
	if r.Tags == nil {
		r.Tags = map[string]string{}
	}
	if state == nil {
		return c.queue(item{kind: records, question: definition}, r)
	}
	// These take the place of the record's own members, for the item to add.
	return c.queue(item{kind: records, question: definition, state: state}, struct {
		*wire.Record
		Hash *string `json:"state_hash,omitempty"`
		Alg  *string `json:"state_hash_alg,omitempty"`
	}{Record: r})
}

func (c *Client) queue(it item, document any) (err error) {
	if it.text, err = json.Marshal(document); err != nil {
		return fmt.Errorf("encoding %s: %w", it.kind, err)
	}
	it.hashState(c.policies.held.Load().hasher)
	c.worker.add(it)
	return nil
}

// An actionReport says what the application did about a recorded decision.
type actionReport struct {
	DecisionID        uuid.UUID   `json:"decision_id"`
	ActionTaken       gate.Action `json:"action_taken"`
	ActionSource      gate.Source `json:"action_source"`
	Reason            gate.Reason `json:"reason,omitempty"`
	PolicyVersion     int         `json:"policy_version,omitempty"`
	PolicyFingerprint string      `json:"policy_fingerprint,omitempty"`
	Audit             bool        `json:"audit"`
}

func reportOf(v gate.Result) actionReport {
	return actionReport{v.DecisionID, v.Action, v.Source, v.Reason, v.PolicyVersion, v.PolicyFingerprint, v.Audit}
}

// note writes a verdict into its record, as both what the gate said and what
// the application did.
func note(r *wire.Record, v gate.Result) {
	r.Verdict, r.VerdictReason = orNull(string(v.Action)), orNull(string(v.Reason))
	r.GuaranteeStatus = orNull(string(v.GuaranteeStatus))
	if v.HasScalar {
		r.Scalar = &v.Scalar
	}
	r.ActionTaken, r.ActionSource, r.Audit = r.Verdict, orNull(string(v.Source)), v.Audit
	r.PolicyVersion, r.PolicyFingerprint = orNull(uint32(v.PolicyVersion)), orNull(v.PolicyFingerprint)
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
