package gate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/wire"
)

// MaxSegments is the most values of a tag that have rules of their own.
const MaxSegments = 100

// maxValueLen is the most characters that a tag's value has in NFC, which can
// spell one character as three.
const maxValueLen = 3 * wire.MaxTagValueLen

var tagKey = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_.-]{1,%d}$`, wire.MaxTagKeyLen))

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

// rulesForTag is RulesFor for a value in any form.
func (p *Policy) rulesForTag(value string) []Rule {
	if p.Segments != nil && norm.NFC.QuickSpanString(value) < len(value) && utf8.ValidString(value) {
		n := normalizers.Get().(*normalizer)
		defer normalizers.Put(n)
		normal := n.nfc(value)
		for i := range p.Segments.Values {
			if s := &p.Segments.Values[i]; s.Value == string(normal) {
				return s.Rules
			}
		}
		return p.Segments.Rest
	}
	rules, _ := p.RulesFor(value)
	return rules
}

// A normalizer holds the memory that norm.NFC.String would allocate.
type normalizer struct {
	iter norm.Iter
	text []byte
}

var normalizers = sync.Pool{New: func() any { return new(normalizer) }}

// nfc returns s in NFC, or enough of it to be longer than any segment's value.
// The bytes are valid until the next call.
func (n *normalizer) nfc(s string) []byte {
	n.text = n.text[:0]
	for n.iter.InitString(norm.NFC, s); !n.iter.Done() && len(n.text) <= maxValueLen*utf8.UTFMax; {
		n.text = append(n.text, n.iter.Next()...)
	}
	n.iter = norm.Iter{} // lets go of s
	return n.text
}

// eachRules calls check on every list of rules in p, and says where it failed.
func (p *Policy) eachRules(check func([]Rule) error) error {
	if err := check(p.SecondRules()); err != nil {
		return fmt.Errorf("second: %w", err)
	}
	if err := check(p.Rules); err != nil || p.Segments == nil {
		return err
	}
	for i, s := range p.Segments.Values {
		if err := check(s.Rules); err != nil {
			return fmt.Errorf("segments: values[%d]: %w", i, err)
		}
	}
	if err := check(p.Segments.Rest); err != nil {
		return fmt.Errorf("segments: rest: %w", err)
	}
	return nil
}

// checkDecides names a value by its place, since the error may be logged.
func (s *Segments) checkDecides() error {
	if err := checkTagKey(s.Tag); err != nil {
		return err
	}
	if len(s.Values) > MaxSegments {
		return fmt.Errorf("at most %d values are allowed", MaxSegments)
	}
	for i, segment := range s.Values {
		switch v := segment.Value; {
		case v == "" || utf8.RuneCountInString(v) > maxValueLen:
			return fmt.Errorf("values[%d]: the value must have 1 to %d characters", i, maxValueLen)
		case !utf8.ValidString(v) || !norm.NFC.IsNormalString(v):
			return fmt.Errorf("values[%d]: the value is not in Unicode NFC", i)
		case slices.ContainsFunc(s.Values[:i], func(earlier Segment) bool { return earlier.Value == v }):
			return fmt.Errorf("values[%d]: an earlier segment has the same value", i)
		}
	}
	return nil
}

func checkTagKey(key string) error {
	if !tagKey.MatchString(key) {
		return fmt.Errorf("tag must be 1 to %d letters, digits, dots, dashes or underscores", wire.MaxTagKeyLen)
	}
	return nil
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
