package strict

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// Members reads one object member by member, and keeps the first problem. It
// refuses what Decode does at a fraction of the cost, which batches need.
type Members struct {
	at      string
	members []member
	values  injson.Scanner
	err     *problem.Error
}

// A member is borrowed from the body. Its value is nil for null.
type member struct {
	name, value []byte
	read        bool
}

// Body checks that data is JSON, and opens it.
func Body(data []byte) (*Members, error) {
	if !utf8.Valid(data) {
		return nil, problem.Malformed.Errorf("the body is not UTF-8")
	}
	m, err := open("", data)
	if err != nil {
		return nil, problem.Malformed.Errorf("the body is not valid JSON: %v", err)
	}
	return m, nil
}

// Open opens the part of a Body that is at a JSON pointer.
func Open(at string, data json.RawMessage) *Members {
	m, _ := open(at, data) // Body has checked the syntax
	return m
}

func open(at string, data []byte) (*Members, error) {
	m, s := &Members{at: at, members: make([]member, 0, 8)}, injson.New(data)
	if s.Peek() != '{' {
		m.err = problem.At(at, "must be an object")
	}
	for more := s.Enter('{'); more; more = s.Next('}') {
		m.members = append(m.members, member{name: s.Key(), value: s.Raw()})
	}
	return m, s.Finish()
}

// Take decodes a member into v, and reports whether it had a usable value.
// Null counts as absent, and of two members with one name the last counts.
func (m *Members) Take(name string, v any) bool {
	var value []byte
	for i := range m.members {
		if found := &m.members[i]; string(found.name) == name {
			value, found.read = found.value, true
		}
	}
	if value != nil && !m.decode(value, v) {
		m.Fail(name, "must be %s", describe(v))
		return false
	}
	return value != nil
}

// decode is json.Unmarshal, with short cuts for the commonest types.
func (m *Members) decode(value []byte, v any) bool {
	s := &m.values
	s.Reset(value)
	switch v := v.(type) {
	case *time.Time:
		return v.UnmarshalJSON(value) == nil
	case *wire.Label:
		return v.UnmarshalJSON(value) == nil
	case *string:
		*v = string(s.Text())
		return value[0] == '"'
	case *[]json.RawMessage:
		for more := s.Enter('['); more; more = s.Next(']') {
			*v = append(*v, s.Raw())
		}
		return value[0] == '['
	case *[]float64:
		numbers := value[0] == '['
		*v = make([]float64, 0, bytes.Count(value, []byte(","))+1)
		for more := s.Enter('['); more; more = s.Next(']') {
			n, ok := s.Float()
			*v, numbers = append(*v, n), numbers && ok
		}
		return numbers
	case *uuid.UUID:
		return v.UnmarshalText(s.Text()) == nil
	}
	return json.Unmarshal(value, v) == nil
}

// Need is Take for a member that is required.
func (m *Members) Need(name string, v any) bool {
	ok := m.Take(name, v)
	if !ok {
		m.Fail(name, "is required")
	}
	return ok
}

// Text returns a string of 1 to limit characters, or "" if there is none.
func (m *Members) Text(name string, limit int) (text string) {
	if m.Take(name, &text) && (text == "" || utf8.RuneCountInString(text) > limit) {
		m.Fail(name, "must have 1 to %d characters", limit)
	}
	return text
}

// Word returns a string that is one of those allowed, or "" if there is none.
func (m *Members) Word(name string, allowed ...string) (word string) {
	if m.Take(name, &word) && !slices.Contains(allowed, word) {
		m.Fail(name, "must be one of %q", allowed)
	}
	return word
}

// Require returns text, the value of a member, and fails if it is empty.
func (m *Members) Require(name, text string) string {
	if text == "" {
		m.Fail(name, "is required")
	}
	return text
}

// Fail records a problem with a member, unless there already is one.
func (m *Members) Fail(name, format string, args ...any) {
	if m.err == nil {
		m.err = problem.At(Pointer(m.at, name), format, args...)
	}
}

// Close returns the first problem. A member that was never read comes before
// all others, since a misspelt one also looks missing.
func (m *Members) Close() *problem.Error {
	for _, member := range m.members {
		if !member.read {
			return problem.At(Pointer(m.at, string(member.name)), "is not a known member")
		}
	}
	return m.err
}

func describe(v any) string {
	switch v.(type) {
	case *string:
		return "a string"
	case *bool:
		return "true or false"
	case *float64:
		return "a number"
	case *uint32, *uint64:
		return "a whole number, 0 or more"
	case *time.Time:
		return "an RFC 3339 time, such as 2026-01-31T09:00:00Z"
	case *uuid.UUID:
		return "a UUID"
	case *wire.Label:
		return "a boolean, an option or the index of a level"
	case *[]float64:
		return "an array of numbers"
	case *[]json.RawMessage:
		return "an array"
	case *map[string]*string:
		return "an object of strings"
	}
	return "an object"
}
