package trimset

import (
	"cmp"
	"errors"
	"fmt"
	"time"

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
	it, err := recordItem(&r, definition, nil)
	if err != nil {
		return uuid.Nil, fmt.Errorf("trimset: %w", err)
	}
	c.worker.add(it)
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
	it, err := newItem(outcomes, o)
	if err != nil {
		return "", fmt.Errorf("trimset: %w", err)
	}
	c.worker.add(it)
	return o.OutcomeID, nil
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

func (c *Client) report(v gate.Result) {
	it, err := newItem(actions, actionReport{v.DecisionID, v.Action, v.Source, v.Reason, v.PolicyVersion, v.PolicyFingerprint, v.Audit})
	if err != nil {
		c.opts.Logger.Warn("trimset did not report an action", "error", c.lose(1, err))
		return
	}
	c.worker.add(it)
}
