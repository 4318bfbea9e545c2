package strict

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
)

// A shape compares decoded JSON with a Go type.
type shape struct {
	complete bool // required members must be there; false for a merge patch
}

func (s shape) check(value any, t reflect.Type, at string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[json.RawMessage]() {
		return nil
	}
	if target, ok := reflect.TypeAssert[json.Unmarshaler](reflect.New(t)); ok {
		return checkByDecoding(value, target, at)
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		members, ok := value.(map[string]any)
		if !ok {
			return problem.At(at, "must be an object")
		}
		if t.Kind() == reflect.Map {
			return s.checkMap(members, t.Elem(), at)
		}
		return s.checkStruct(members, t, at)
	case reflect.Slice:
		items, ok := value.([]any)
		if !ok {
			return problem.At(at, "must be an array")
		}
		for i, item := range items {
			if err := s.check(item, t.Elem(), Pointer(at, strconv.Itoa(i))); err != nil {
				return err
			}
		}
		return nil
	default:
		return checkScalar(value, t, at)
	}
}

func (s shape) checkMap(members map[string]any, t reflect.Type, at string) error {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name] == nil && !s.complete {
			continue
		}
		if err := s.check(members[name], t, Pointer(at, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s shape) checkStruct(members map[string]any, t reflect.Type, at string) error {
	var known []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		known = append(known, name)
	}
	if err := refuseUnknown(members, known, at); err != nil {
		return err
	}
	for i, name := range known {
		field := t.Field(i)
		if value := members[name]; value != nil {
			if err := s.check(value, field.Type, Pointer(at, name)); err != nil {
				return err
			}
		} else if s.complete && !strings.Contains(field.Tag.Get("json"), ",omit") {
			return problem.At(Pointer(at, name), "is required")
		}
	}
	return nil
}

func checkByDecoding(value any, target json.Unmarshaler, at string) error {
	if value == nil {
		return problem.At(at, "must not be null")
	}
	text, err := json.Marshal(value)
	if err == nil {
		err = target.UnmarshalJSON(text)
	}
	if err != nil {
		return problem.At(at, "is not valid: %v", err)
	}
	// A type that decodes itself knows the members that it writes back.
	members, _ := value.(map[string]any)
	var known map[string]any
	if text, err := json.Marshal(target); err == nil && json.Unmarshal(text, &known) == nil {
		return refuseUnknown(members, slices.Sorted(maps.Keys(known)), at)
	}
	return nil
}

func refuseUnknown(members map[string]any, known []string, at string) error {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(known, name) {
			return problem.At(Pointer(at, name), "is not a known member; those here are %s", strings.Join(known, ", "))
		}
	}
	return nil
}

func checkScalar(value any, t reflect.Type, at string) error {
	number, _ := value.(json.Number)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		if _, ok := value.(string); !ok {
			return problem.At(at, "must be a string")
		}
	case t.Kind() == reflect.Bool:
		if _, ok := value.(bool); !ok {
			return problem.At(at, "must be true or false")
		}
	case zero.CanFloat():
		if _, err := number.Float64(); err != nil {
			return problem.At(at, "must be a number")
		}
	case zero.CanInt():
		if _, err := strconv.ParseInt(string(number), 10, t.Bits()); err != nil {
			return problem.At(at, "must be a whole number")
		}
	case zero.CanUint():
		if _, err := strconv.ParseUint(string(number), 10, t.Bits()); err != nil {
			return problem.At(at, "must be a whole number, 0 or more")
		}
	}
	return nil
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the JSON pointer of a member of the value at parent.
func Pointer(parent, member string) string { return parent + "/" + pointerEscaper.Replace(member) }
