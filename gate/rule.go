package gate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// A Rule gives its action when a scalar is on one side of a threshold.
type Rule struct {
	ID        string            `json:"id"`     // the action in lower case
	Action    Action            `json:"action"` // Accept, Block or Select
	Scalar    Scalar            `json:"scalar"`
	Op        Op                `json:"op"`
	Threshold float64           `json:"threshold"`
	PerOption []OptionThreshold `json:"per_option,omitempty"`
}

// An OptionThreshold replaces a rule's threshold when Value is the top option.
type OptionThreshold struct {
	Value     wire.Label `json:"value"`
	Threshold float64    `json:"threshold"`
}

// An Op compares a scalar with a threshold.
type Op string

// The comparisons.
const (
	Below   Op = "lt" // scalar < threshold
	AtLeast Op = "ge" // scalar ≥ threshold
)

// A Scalar names the number that a rule reads from a calibrated answer: one of
// the constants, or a Tail. The zero Scalar is invalid.
type Scalar int

// The scalars that take no level.
const (
	ScalarP   Scalar = -1 // P(yes)
	ScalarTop Scalar = -2 // the largest probability
)

// Tail returns the scalar that sums a score's probabilities from level up.
// Levels count from 0, and a negative one gives the invalid Scalar.
func Tail(level int) Scalar { return Scalar(max(level, -1) + 1) }

// Level returns the level at which a Tail starts, or false for another scalar.
func (s Scalar) Level() (int, bool) { return int(s) - 1, s > 0 }

// Read returns the scalar's value for a calibrated answer, which must not be
// empty.
func (s Scalar) Read(calibrated []float64) float64 {
	switch s {
	case ScalarP:
		return calibrated[0]
	case ScalarTop:
		_, largest := top(calibrated)
		return largest
	}
	var sum float64
	for i, ok := s.Level(); ok && i < len(calibrated); i++ {
		sum += calibrated[i]
	}
	return sum
}

// top returns the first of the largest values.
func top(p []float64) (index int, largest float64) {
	largest = p[0]
	for i, v := range p {
		if v > largest {
			index, largest = i, v
		}
	}
	return index, largest
}

// String returns "p", "top" or "tail_ge(k)".
func (s Scalar) String() string {
	switch level, isTail := s.Level(); {
	case isTail:
		return fmt.Sprintf("tail_ge(%d)", level)
	case s == ScalarP:
		return "p"
	case s == ScalarTop:
		return "top"
	}
	return "invalid"
}

// MarshalJSON writes "p", "top" or {"tail_ge": k}.
func (s Scalar) MarshalJSON() ([]byte, error) {
	if level, isTail := s.Level(); isTail {
		return fmt.Appendf(nil, `{"tail_ge":%d}`, level), nil
	}
	if s != ScalarP && s != ScalarTop {
		return nil, errScalar
	}
	return fmt.Appendf(nil, "%q", s), nil
}

var errScalar = errors.New(`scalar must be "p", "top" or {"tail_ge": level}, with a level from 0 to 9`)

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	object, _ := value.(map[string]any)
	level, isTail := object["tail_ge"].(float64)
	switch {
	case isTail && within(level, 0, wire.MaxLevels-1) && level == float64(int(level)):
		*s = Tail(int(level))
	case value == "p":
		*s = ScalarP
	case value == "top":
		*s = ScalarTop
	default:
		return errScalar
	}
	return nil
}

// Apply runs the policy's rules on a calibrated answer to q, a question that
// the policy fits. It is the last part of Decide: it draws no audit, and sets
// only the result's Action, Label, Source and scalar. It does not allocate.
// Of a policy with segments it runs the rules for a decision without the tag.
func (p *Policy) Apply(q *wire.Question, calibrated []float64) Result {
	return p.ApplyFor("", q, calibrated)
}

// ApplyFor is Apply for a decision that has a value of the segments' tag.
func (p *Policy) ApplyFor(value string, q *wire.Question, calibrated []float64) Result {
	var r Result
	p.apply(&r, p.rulesForTag(value), q, calibrated)
	return r
}

func (p *Policy) apply(r *Result, rules []Rule, q *wire.Question, calibrated []float64) {
	r.Action, r.Source, r.HasScalar = Escalate, SourcePolicy, len(rules) > 0

	index, largest := top(calibrated)
	var option wire.Label
	if p.Type == wire.Choice {
		option = q.Label(index)
	}
	for i := range rules {
		rule, scalar := &rules[i], largest
		if rule.Scalar != ScalarTop {
			scalar = rule.Scalar.Read(calibrated)
		}
		if !rule.Fires(scalar, option) {
			if i == 0 {
				r.Scalar = scalar
			}
			continue
		}
		r.Action, r.Scalar = rule.Action, scalar
		if rule.Action == Select {
			r.Action, r.Label = Action(q.Selection(index)), option
			if slices.Contains(p.OptionActions, option) {
				r.Action = Block
			}
		}
		return
	}
}

// Fires reports whether the rule gives its action for a value of its scalar.
// option is the likeliest one of a choice, and may be zero if the rule has no PerOption.
func (r *Rule) Fires(scalar float64, option wire.Label) bool {
	threshold := r.Threshold
	for i := range r.PerOption {
		if r.PerOption[i].Value == option {
			threshold = r.PerOption[i].Threshold
			break
		}
	}
	if r.Op == Below {
		return scalar < threshold
	}
	return scalar >= threshold
}
