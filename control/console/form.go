package console

import (
	"errors"
	"math"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
)

// A fieldset is a part of a form that edits a JSON document.
type fieldset struct {
	Legend string
	Fields []field
}

// A field edits the member at a JSON pointer. Left empty, it asks for the default.
type field struct {
	Pointer, Label, Help string
	Kind                 kind
	Choices              []string // if there are only these
	Value                string
}

type kind string

const (
	asText   kind = "text"
	asNumber kind = "number"
	asJSON   kind = "json"
	asYesNo  kind = "yes-no"
)

func (f field) path() []string { return strings.Split(f.Pointer, "/")[1:] }

// fill gives a form the values of a document.
func fill(form []fieldset, document any) ([]fieldset, error) {
	whole, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	for _, set := range form {
		for i := range set.Fields {
			f, member := &set.Fields[i], json.RawMessage(whole)
			for _, name := range f.path() {
				var object map[string]json.RawMessage
				if err := json.Unmarshal(member, &object); err != nil {
					return nil, err
				}
				member = object[name]
			}
			f.Value = text(member)
			if f.Kind == asYesNo {
				f.Choices, f.Value = []string{"yes", "no"}, map[string]string{"true": "yes", "false": "no"}[f.Value]
			}
		}
	}
	return form, nil
}

// changes returns a merge patch of the fields that the person changed, or nil.
// The others keep their defaults, and what a colleague set meanwhile.
func (v *pageRequest) changes(form []fieldset) ([]byte, error) {
	patch := map[string]any{}
	for _, set := range form {
		for _, f := range set.Fields {
			typed, was := v.field(f.Pointer), v.field("was"+f.Pointer)
			if typed == was {
				continue
			}
			value, err := f.parse(typed, was)
			if err != nil {
				return nil, err
			}
			object, path := patch, f.path()
			for _, name := range path[:len(path)-1] {
				if object[name] == nil {
					object[name] = map[string]any{}
				}
				object = object[name].(map[string]any)
			}
			object[path[len(path)-1]] = value
		}
	}
	if len(patch) == 0 {
		return nil, nil
	}
	return json.Marshal(patch)
}

func (f field) parse(typed, was string) (any, error) {
	switch {
	case typed == "":
		return nil, nil
	case f.Kind == asYesNo:
		return typed == "yes", nil
	case f.Kind == asNumber:
		return parseNumber(f.Label, typed)
	case f.Kind != asJSON:
		return typed, nil
	}
	value := []byte(typed)
	err := json.Unmarshal(value, new(any))
	if err == nil && strings.HasPrefix(typed, "{") && strings.HasPrefix(was, "{") {
		// A member that was deleted must be null in a patch.
		value, err = jsonpatch.CreateMergePatch([]byte(was), value)
	}
	if err != nil {
		return nil, problem.Invalid.Errorf("“%s” must be JSON (%v)", f.Label, err)
	}
	return json.RawMessage(value), nil
}

func parseNumber(label, typed string) (float64, error) {
	n, err := strconv.ParseFloat(typed, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, problem.Invalid.Errorf("“%s” must be a number", label)
	}
	return n, nil
}

// relabel has a problem name the field, where it names the member.
func relabel(err error, form []fieldset) error {
	p, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	for _, set := range form {
		for _, f := range set.Fields {
			if rest, found := strings.CutPrefix(p.Detail, f.Pointer); found {
				return problem.Invalid.Errorf("“%s”%s", f.Label, rest)
			}
		}
	}
	return err
}
