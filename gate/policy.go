package gate

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// The schema members of the documents that this package reads and writes.
const (
	PolicySchema = "policy/1"
	BundleSchema = "bundle/1"
)

// A Policy decides the answers of one model to one question, or to a family of
// questions. Once sealed it must not change, and its JSON form, however often
// it is decoded and encoded again, matches its fingerprint.
type Policy struct {
	Schema       string    `json:"schema"`
	PolicyID     uuid.UUID `json:"policy_id"`
	QuestionID   string    `json:"question_id"`
	QuestionName string    `json:"question_name,omitempty"`
	ModelServed  string    `json:"model_served"`
	Type         wire.Type `json:"type"`
	Version      int       `json:"version"`
	CreatedAt    time.Time `json:"created_at"`

	Calibration    Calibration  `json:"calibration"`
	Rules          []Rule       `json:"rules"`                    // the first that fires decides
	OptionActions  []wire.Label `json:"option_actions,omitempty"` // options that give Block when selected
	FallbackAction Action       `json:"fallback_action"`          // always Escalate
	AuditFraction  float64      `json:"audit_fraction"`

	// With Segments, Rules is empty, so a reader that does not know them escalates.
	Segments    *Segments    `json:"segments,omitempty"`
	OptionCount *OptionCount `json:"option_count,omitempty"` // for a family
	Second      *Second      `json:"second,omitempty"`       // for a target that has to do with a cascade

	Guarantee Guarantee `json:"guarantee"`

	// Only a hand-written policy lacks these three.
	FitID   *uuid.UUID    `json:"fit_id,omitempty"`
	Target  *Target       `json:"target,omitempty"`
	Metrics *SplitMetrics `json:"metrics,omitempty"`

	Fingerprint string `json:"fingerprint"`
}

// Seal sets the fingerprint, after the members that can have only one value:
// Schema and FallbackAction. It does not validate the policy.
func (p *Policy) Seal() error {
	p.Schema, p.FallbackAction = PolicySchema, Escalate
	p.CreatedAt = p.CreatedAt.UTC()
	p.fillEmpty()
	hash, err := hashValue(p, "fingerprint")
	if err != nil {
		return fmt.Errorf("seal policy: %w", err)
	}
	p.Fingerprint = fingerprintPrefix + hash
	return nil
}

// fillEmpty makes the lists and maps that may be empty encode so, not as null.
func (p *Policy) fillEmpty() {
	fillList(&p.Rules)
	if p.Second != nil {
		fillList(&p.Second.Rules)
	}
	if s := p.Segments; s != nil {
		fillList(&s.Values)
		fillList(&s.Rest)
		for i := range s.Values {
			fillList(&s.Values[i].Rules)
		}
	}
	if p.Metrics == nil {
		return
	}
	for _, m := range []*Metrics{&p.Metrics.Tune, &p.Metrics.Eval} {
		fillMap(&m.Rules)
		for i := range m.Segments {
			fillMap(&m.Segments[i].Rules)
		}
	}
}

func fillList[T any](list *[]T) {
	if *list == nil {
		*list = []T{}
	}
}

func fillMap(rules *map[string]RuleMetrics) {
	if *rules == nil {
		*rules = map[string]RuleMetrics{}
	}
}

// An OptionCount is the lengths of list that a family's policy was tuned on, both ends included.
type OptionCount struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Admits reports whether a list of n options is in range. A nil count admits any.
func (c *OptionCount) Admits(n int) bool { return c == nil || c.Min <= n && n <= c.Max }

// A Target is what a policy was compiled to achieve.
type Target struct {
	Kind string `json:"kind"` // "risk" or "cost"

	// For a risk target: with confidence 1 − Delta, Metric is at most Alpha.
	Metric string  `json:"metric,omitempty"` // "false_pass", "miss_rate" or "error_budget"
	Alpha  float64 `json:"alpha,omitempty"`
	Delta  float64 `json:"delta,omitempty"`
	By     *By     `json:"by,omitempty"` // when set, that holds for each segment

	// In a cascade, one of these says what the second model has to do with a risk target.
	Against string `json:"against,omitempty"` // AgainstCascade takes its likeliest answer for the label
	Joint   bool   `json:"joint,omitempty"`   // it decides what the first escalates, and the bound is on both together

	MaxEscalation *float64 `json:"max_escalation,omitempty"`
	Costs         *Costs   `json:"costs,omitempty"` // required for a cost target
}

// Costs prices an escalation and each action when it is wrong, in any one unit.
type Costs struct {
	Escalation float64            `json:"escalation"`
	Wrong      map[Action]float64 `json:"wrong"`
}

// A GuaranteeStatus says whether a policy's error bound holds.
type GuaranteeStatus string

// The statuses. A policy states Certified or NoGuarantee for ever. Suspended
// is said of it by a bundle.
const (
	Certified   GuaranteeStatus = "certified"
	Suspended   GuaranteeStatus = "suspended"
	NoGuarantee GuaranteeStatus = "none"
)

// A Guarantee is a policy's error bound, or the reason that it has none.
type Guarantee struct {
	Status GuaranteeStatus `json:"status"`

	// When Status is Certified.
	Method      string         `json:"method,omitempty"`    // "ltt-binomial/1"
	Procedure   string         `json:"procedure,omitempty"` // "multi-start" or "series"
	Statement   string         `json:"statement,omitempty"`
	Alpha       float64        `json:"alpha,omitempty"`
	Delta       float64        `json:"delta,omitempty"`
	Assumptions []string       `json:"assumptions,omitempty"`
	N           map[string]int `json:"n,omitempty"` // items tested, by rule id
	Window      *Window        `json:"window,omitempty"`

	// When Status is NoGuarantee.
	Reason string `json:"reason,omitempty"` // "cost_target", "adaptive_under_shift" or "manual"
	Detail string `json:"detail,omitempty"`
}

// A Window is a span of decisions.
type Window struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	N    *int      `json:"n,omitempty"`
}

// SplitMetrics shows a policy on the items that chose its thresholds, and on
// items that were held out.
type SplitMetrics struct {
	Tune Metrics `json:"tune"`
	Eval Metrics `json:"eval"`
}

// Metrics describes what a policy does to N items.
type Metrics struct {
	N                   int                    `json:"n"`
	Automated           float64                `json:"automated"`
	Escalated           float64                `json:"escalated"`
	Rules               map[string]RuleMetrics `json:"rules"` // by rule id
	MissRate            *float64               `json:"miss_rate,omitempty"`
	ExpectedCostPer1000 *float64               `json:"expected_cost_per_1000,omitempty"`
	Segments            []SegmentMetrics       `json:"segments,omitempty"`    // for a target with By; the rest comes last
	FirstStage          *float64               `json:"first_stage,omitempty"` // for a joint target, the share that the first model decides
}

// SegmentMetrics describes what a policy does to one segment's items.
type SegmentMetrics struct {
	Value     wire.Label             `json:"value"` // the tag's value or the option; zero, and null in JSON, for the rest
	N         int                    `json:"n"`
	Automated float64                `json:"automated"`
	Rules     map[string]RuleMetrics `json:"rules"` // by rule id
	MissRate  *float64               `json:"miss_rate,omitempty"`
}

// RuleMetrics counts the items that one rule decided.
type RuleMetrics struct {
	Fired     int       `json:"fired"`
	Wrong     int       `json:"wrong"`
	Unlabeled int       `json:"unlabeled"`
	Rate      *float64  `json:"rate,omitempty"`
	CI95      []float64 `json:"ci95,omitempty"` // the lower and upper end
}
