// Package strict reads the JSON that callers send, and refuses what an ordinary
// decoder lets pass: unknown members, members in the wrong letter case, missing
// members and deep nesting. Each refusal is a problem that names the member.
package strict

import (
	"bytes"
	"fmt"
	"reflect"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

const maxDepth = 32

// Decode reads data into the struct that v points to. A member is required
// unless its field is tagged omitempty or omitzero.
func Decode(data []byte, v any) error {
	clean, err := conform(data, reflect.TypeOf(v).Elem(), shape{complete: true}, "")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(clean, v); err != nil {
		return problem.Invalid.Errorf("%v", err)
	}
	return nil
}

// An Overlay holds those members of a T that were set, so that the others go
// on following their defaults. The zero Overlay sets nothing.
type Overlay[T any] struct {
	Members json.RawMessage `json:"set,omitempty"`
}

// Patch returns the overlay with a JSON merge patch (RFC 7386) applied. The
// patch is the member of the request at the given pointer.
func (o Overlay[T]) Patch(at string, patch []byte, maxBytes int) (Overlay[T], error) {
	clean, err := conform(patch, reflect.TypeFor[T](), shape{}, at)
	if err != nil {
		return o, err
	}
	base := o.Members
	if base == nil {
		base = []byte("{}")
	}
	merged, err := jsonpatch.MergePatch(base, clean)
	if err != nil {
		return o, problem.Invalid.Errorf("applying the patch: %v", err)
	}
	if len(merged) > maxBytes {
		return o, problem.TooLarge.Errorf("the settings would take %d bytes, and the limit is %d", len(merged), maxBytes)
	}
	return Overlay[T]{Members: merged}, nil
}

// Over returns defaults with the overlay's members in place of its own.
func (o Overlay[T]) Over(defaults T) (T, error) {
	if o.Members == nil {
		return defaults, nil
	}
	if err := json.Unmarshal(o.Members, &defaults); err != nil {
		return defaults, problem.Invalid.Errorf("%v", err)
	}
	return defaults, nil
}

// conform checks data against t and returns it written anew, so that a decoder
// sees exactly what was checked even where data repeats a member.
func conform(data []byte, t reflect.Type, s shape, at string) ([]byte, error) {
	if err := checkSyntax(data); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, problem.Malformed.Errorf("the body is not valid JSON: %v", err)
	}
	if err := s.check(value, t, at); err != nil {
		return nil, err
	}
	clean, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("rewriting the body: %w", err)
	}
	return clean, nil
}

func checkSyntax(data []byte) error {
	switch {
	case len(data) == 0:
		return problem.Malformed.Errorf("the body is empty; send a JSON object")
	case !utf8.Valid(data):
		return problem.Malformed.Errorf("the body is not UTF-8")
	case depth(data) > maxDepth:
		return problem.Malformed.Errorf("the body is nested more than %d deep", maxDepth)
	}
	// Whatever is accepted here may be hashed, so it needs a canonical form.
	if _, err := wire.AppendCanonical(nil, data); err != nil {
		return problem.Malformed.Errorf("the body is not valid JSON: %v", err)
	}
	return nil
}

func depth(data []byte) (deepest int) {
	level, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}
