package gate

import (
	"errors"

	"github.com/goccy/go-json"
)

// Never is a threshold that no probability reaches. A rule with per-option
// thresholds gives it to the options that it must not select.
const Never = 2

// Segments gives each of some values of a tag its own rules.
type Segments struct {
	Tag    string    `json:"tag"`
	Values []Segment `json:"values"`
	Rest   []Rule    `json:"rest"` // for every other value, and for a decision without the tag
}

// A Segment is the decisions with one value of a tag. With no rules they escalate.
type Segment struct {
	Value string `json:"value"` // not empty, and in Unicode NFC
	Rules []Rule `json:"rules"`
}

// RulesFor returns the rules for a decision whose tag has a value, which is in
// NFC, or "" if there is no such tag. segment is its index in Segments.Values,
// their number for the rest, and 0 for a policy without segments.
func (p *Policy) RulesFor(value string) (rules []Rule, segment int) {
	if p.Segments == nil {
		return p.Rules, 0
	}
	for i := range p.Segments.Values {
		if s := &p.Segments.Values[i]; s.Value == value {
			return s.Rules, i
		}
	}
	return p.Segments.Rest, len(p.Segments.Values)
}

// By says what divides the traffic into segments: a tag, or with none the option
// that the model picks.
type By struct {
	Tag string `json:"tag"`
}

// MarshalJSON writes {"tag": KEY} or "option".
func (b By) MarshalJSON() ([]byte, error) {
	if b.Tag == "" {
		return []byte(`"option"`), nil
	}
	return json.Marshal(map[string]string{"tag": b.Tag})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (b *By) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	object, _ := value.(map[string]any)
	b.Tag, _ = object["tag"].(string)
	if value == "option" || b.Tag != "" && len(object) == 1 {
		return nil
	}
	return errors.New(`by must be "option" or {"tag": KEY}`)
}
