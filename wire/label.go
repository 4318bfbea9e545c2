package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"trimset.dev/trimset/wire/injson"
)

// A Label is an answer: a boolean, an option, or the index of a level. Labels
// can be compared with ==, and true is not "true". The zero Label is null.
type Label struct {
	text string
	json string
}

// StringLabel returns the option s, in Unicode NFC.
func StringLabel(s string) Label { return textLabel([]byte(strings.ToValidUTF8(s, "\uFFFD"))) }

// textLabel is StringLabel for valid UTF-8.
func textLabel(text []byte) Label {
	text = injson.Normal(text)
	json := string(injson.AppendQuoted(make([]byte, 0, 64), text))
	if inner := json[1 : len(json)-1]; len(inner) == len(text) {
		return Label{text: inner, json: json}
	}
	return Label{text: string(text), json: json}
}

// BoolLabel returns a yes or a no, or a boolean option.
func BoolLabel(b bool) Label { return bareLabel(strconv.FormatBool(b)) }

// LevelLabel returns the level with the index i, counted from 0.
func LevelLabel(i int) Label { return bareLabel(strconv.Itoa(i)) }

func bareLabel(text string) Label { return Label{text: text, json: text} }

// compareLabels orders labels by their text, and then by their kind.
func compareLabels(a, b Label) int {
	if order := strings.Compare(a.text, b.text); order != 0 {
		return order
	}
	return len(a.json) - len(b.json)
}

// IsZero reports whether l is null.
func (l Label) IsZero() bool { return l.json == "" }

// Bool returns l's value if it is a boolean.
func (l Label) Bool() (value, ok bool) {
	return l.json == "true", l.json == "true" || l.json == "false"
}

// Level returns l's index if it is a level.
func (l Label) Level() (index int, ok bool) {
	if l.IsZero() || l.json[0]-'0' > 9 {
		return 0, false
	}
	index, err := strconv.Atoi(l.json)
	return index, err == nil
}

// String returns l as plain text, in which true and "true" look alike.
func (l Label) String() string { return l.text }

// JSON returns l as canonical JSON.
func (l Label) JSON() string {
	if l.IsZero() {
		return "null"
	}
	return l.json
}

// MarshalJSON implements json.Marshaler.
func (l Label) MarshalJSON() ([]byte, error) { return []byte(l.JSON()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (l *Label) UnmarshalJSON(data []byte) error {
	s := injson.New(data)
	isNull := s.Peek() == 'n'
	label := readLabel(s)
	if s.Finish() != nil || label.IsZero() && !isNull {
		return fmt.Errorf("a label is a boolean, a string or a level from 0 to %d, not %.40s", MaxLevels-1, data)
	}
	*l = label
	return nil
}

// readLabel returns the next value as a Label, which is zero if it cannot be one.
func readLabel(s *injson.Scanner) Label {
	switch first := s.Peek(); first {
	case '"':
		return textLabel(s.Text())
	case 't', 'f':
		s.Skip()
		return BoolLabel(first == 't')
	}
	if f, ok := s.Float(); ok && 0 <= f && f < MaxLevels && f == math.Trunc(f) {
		return LevelLabel(int(f))
	}
	return Label{}
}
