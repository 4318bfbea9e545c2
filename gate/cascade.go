package gate

import (
	"cmp"
	"errors"

	"github.com/goccy/go-json"
)

// AgainstCascade is the one value of Target.Against.
const AgainstCascade = "cascade"

// Second is the second model of the cascade that a policy was compiled for.
type Second struct {
	ModelServed string `json:"model_served"`
	// Rules decide its answers to what the policy's own rules escalate. Only a joint target gives it any.
	Rules []Rule `json:"rules"`
}

// InCascade reports whether the target takes the answers of two models. t may be nil.
func (t *Target) InCascade() bool { return t != nil && (t.Against != "" || t.Joint) }

// IsJoint reports whether the policy belongs among a bundle's Cascades.
func (p *Policy) IsJoint() bool { return p.Target != nil && p.Target.Joint }

// SecondRules returns the rules for a second model's answers, which only a joint policy has.
func (p *Policy) SecondRules() []Rule {
	if p.Second == nil {
		return nil
	}
	return p.Second.Rules
}

func (t *Target) checkCascade() error {
	switch {
	case t.Against != "" && t.Against != AgainstCascade:
		return errors.New(`against must be "cascade"`)
	case t.InCascade() && t.Kind != "risk":
		return errors.New("against and joint are for a risk target")
	case t.Against != "" && t.Joint:
		return errors.New("against needs no labels and joint does: give one of them")
	case t.Joint && (t.By != nil || t.MaxEscalation != nil || t.Costs != nil):
		return errors.New("a joint target takes no by, max_escalation or costs")
	}
	return nil
}

// DecideSecond gives the verdict on a second model's answer to a question that the policy of
// the model first escalated. It draws no audit, and where no policy applies the question stays escalated.
// Only a policy that was compiled for the two together has a guarantee here.
func (g *Gate) DecideSecond(first string, c Call) Result {
	c.Default = Escalate
	return g.decide(&c, first)
}

// joint returns the policy of both stages that decides c, or nil.
func (e *entry) joint(c *Call, first string) *BundlePolicy {
	if first != "" {
		if active := e.cascades[first]; active != nil && active.Policy.Second.ModelServed == c.Model {
			return active
		}
	} else if c.Cascade {
		return e.cascades[c.Model]
	}
	return nil
}

func (g *Gate) addCascade(received receivedPolicy) error {
	var head policyHead
	if err := json.Unmarshal(received.Policy, &head); err != nil {
		return err
	}
	p, err := readPolicy(received.Policy)
	if err != nil {
		return err
	}
	if p.Second == nil {
		return errors.New("it names no second model")
	}
	g.entryFor(head.QuestionID).cascades[head.ModelServed] = &BundlePolicy{Policy: p, GuaranteeStatus: cmp.Or(received.GuaranteeStatus, NoGuarantee)}
	return nil
}
