package gate

import (
	"errors"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// receivedBundle defers the parts of a bundle that may fail one by one.
type receivedBundle struct {
	Schema    string                      `json:"schema"`
	ProjectID string                      `json:"project_id"`
	ETag      string                      `json:"etag"`
	Questions map[string]receivedQuestion `json:"questions"`
	Policies  []receivedPolicy            `json:"policies"`
	Cascades  []receivedPolicy            `json:"cascades"`
}

type receivedQuestion struct {
	QuestionID    string          `json:"question_id"`
	Definition    json.RawMessage `json:"definition"`
	DefaultAction string          `json:"default_action"`
	OnSuspend     OnSuspend       `json:"on_suspend"`
}

type receivedPolicy struct {
	Policy          json.RawMessage `json:"policy"`
	GuaranteeStatus GuaranteeStatus `json:"guarantee_status"`
}

// A policyHead says where a policy belongs, which is worth knowing even if the rest is damaged.
type policyHead struct {
	PolicyID    string `json:"policy_id"`
	QuestionID  string `json:"question_id"`
	ModelServed string `json:"model_served"`
}

// readDefinition parses a question less its unknown members, which
// wire.ParseQuestion would refuse.
func readDefinition(data []byte) (*wire.Question, error) {
	var known struct {
		Schema       string          `json:"schema"`
		Type         wire.Type       `json:"type"`
		Context      json.RawMessage `json:"context,omitempty"`
		Instructions json.RawMessage `json:"instructions"`
		Noul         *struct {
			True  json.RawMessage `json:"true"`
			False json.RawMessage `json:"false"`
		} `json:"noul,omitempty"`
		Options *[]struct {
			Value       json.RawMessage `json:"value"`
			Description json.RawMessage `json:"description"`
		} `json:"options,omitempty"`
		Levels []struct {
			Label       json.RawMessage `json:"label"`
			Description json.RawMessage `json:"description"`
		} `json:"levels,omitempty"`
	}
	if err := json.Unmarshal(data, &known); err != nil {
		return nil, err
	}
	definition, err := json.Marshal(known)
	if err != nil {
		return nil, err
	}
	return wire.ParseQuestion(definition)
}

// readPolicy checks a policy as received, and decodes what a verdict needs.
func readPolicy(data []byte) (*Policy, error) {
	// Decoding the canonical form leaves nothing in use that was not hashed,
	// such as the first of two members with one name.
	canonical, err := wire.AppendCanonical(nil, data)
	if err != nil {
		return nil, err
	}
	hash, err := hashObject(canonical, "fingerprint")
	if err != nil {
		return nil, err
	}
	var in struct {
		Schema         string       `json:"schema"`
		Type           wire.Type    `json:"type"`
		Version        int          `json:"version"`
		Calibration    Calibration  `json:"calibration"`
		Rules          []Rule       `json:"rules"`
		OptionActions  []wire.Label `json:"option_actions"`
		FallbackAction Action       `json:"fallback_action"`
		AuditFraction  float64      `json:"audit_fraction"`
		Segments       *Segments    `json:"segments"`
		OptionCount    *OptionCount `json:"option_count"`
		Second         *Second      `json:"second"`
		Fingerprint    string       `json:"fingerprint"`
	}
	if err := json.Unmarshal(canonical, &in); err != nil {
		return nil, err
	}
	if in.Fingerprint != fingerprintPrefix+hash {
		return nil, errors.New("it does not match its fingerprint")
	}
	p := &Policy{
		Schema: in.Schema, Type: in.Type, Version: in.Version,
		Calibration: in.Calibration, Rules: in.Rules, OptionActions: in.OptionActions,
		Segments: in.Segments, OptionCount: in.OptionCount, Second: in.Second,
		FallbackAction: in.FallbackAction, AuditFraction: in.AuditFraction, Fingerprint: in.Fingerprint,
	}
	if err := p.checkDecides(); err != nil {
		return nil, err
	}
	return p, checkNumbersGiven(canonical)
}

// checkNumbersGiven finds the required numbers that decoding took for 0.
func checkNumbersGiven(policy []byte) error {
	var in struct {
		Calibration struct {
			Method Method
			A, B   *float64
		}
		Rules    givenRules
		Second   struct{ Rules givenRules }
		Segments struct {
			Values []struct{ Rules givenRules }
			Rest   givenRules
		}
	}
	if err := json.Unmarshal(policy, &in); err != nil {
		return err
	}
	if c := in.Calibration; c.Method == Platt && (c.A == nil || c.B == nil) {
		return errors.New("calibration: a or b is missing")
	}
	rules := slices.Concat(in.Rules, in.Second.Rules, in.Segments.Rest)
	for _, segment := range in.Segments.Values {
		rules = append(rules, segment.Rules...)
	}
	for _, rule := range rules {
		given := rule.Threshold != nil
		for _, option := range rule.PerOption {
			given = given && option.Threshold != nil
		}
		if !given {
			return errors.New("a threshold is missing")
		}
	}
	return nil
}

type givenRules []struct {
	Threshold *float64
	PerOption []struct{ Threshold *float64 } `json:"per_option"`
}
