package console

import (
	"cmp"
	"errors"
	"math"
	"slices"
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

// Offered returns the choices, with the stored value if it is no longer one: a browser would otherwise send the first.
func (f field) Offered() []string {
	if slices.Contains(f.Choices, f.Value) {
		return f.Choices
	}
	return append([]string{f.Value}, f.Choices...)
}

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

func fieldsOf(form []fieldset) (fields []field) {
	for _, set := range form {
		fields = append(fields, set.Fields...)
	}
	return fields
}

// changed reports whether the person changed a field from what it showed.
func (v *pageRequest) changed(f field) bool { return v.field(f.Pointer) != v.field("was"+f.Pointer) }

// merges reports whether the field's change is made member by member, so that two people's changes both hold.
func (v *pageRequest) merges(f field) bool {
	return f.Kind == asJSON && strings.HasPrefix(v.field(f.Pointer), "{") && strings.HasPrefix(v.field("was"+f.Pointer), "{")
}

// An entry is what a field shows, and the value that a change to it is measured from.
type entry struct{ Value, Was string }

// Entry keeps the person's change in a form that is given back. Every other field shows what is stored now.
func (v *pageRequest) Entry(f field) entry {
	switch {
	case v.returned() && v.http.IsGet(): // by a job, which had the entries wait in the address
		return entry{cmp.Or(v.Query(f.Pointer), f.Value), f.Value}
	case !v.returned() || !v.changed(f):
		return entry{f.Value, f.Value}
	case v.merges(f):
		return entry{v.field(f.Pointer), v.field("was" + f.Pointer)}
	}
	return entry{v.field(f.Pointer), f.Value}
}

// changes returns a merge patch of the fields that the person changed, or nil.
// The others keep their defaults, and what a colleague set meanwhile.
//
// form holds what is stored now, and check tries a patch without saving it.
// The error joins the faults of all the fields.
func (v *pageRequest) changes(form []fieldset, check func(patch []byte) error) ([]byte, error) {
	values := map[string]any{} // by pointer
	var faults error
	for _, f := range fieldsOf(form) {
		if !v.changed(f) {
			continue
		}
		value, err := v.parse(f)
		if err != nil {
			faults = errors.Join(faults, err)
			continue
		}
		values[f.Pointer] = value
	}
	// A service names one fault at a time, so it is asked again without each field that it refuses.
	for len(values) > 0 {
		patch, err := mergePatch(values)
		if err != nil {
			return nil, err
		}
		err = relabel(check(patch), form)
		if err == nil && faults == nil {
			return patch, nil
		}
		faults = errors.Join(faults, err)
		left := len(values)
		if p, ok := errors.AsType[*problem.Error](err); ok {
			delete(values, p.Pointer)
		}
		if len(values) == left {
			break
		}
	}
	return nil, faults
}

func mergePatch(values map[string]any) ([]byte, error) {
	patch := map[string]any{}
	for pointer, value := range values {
		object, path := patch, field{Pointer: pointer}.path()
		for _, name := range path[:len(path)-1] {
			if object[name] == nil {
				object[name] = map[string]any{}
			}
			object = object[name].(map[string]any)
		}
		object[path[len(path)-1]] = value
	}
	return json.Marshal(patch)
}

func (v *pageRequest) parse(f field) (any, error) {
	typed, was := v.field(f.Pointer), v.field("was"+f.Pointer)
	switch now := strings.TrimSpace(f.Value); {
	case now != was && now != typed && !v.merges(f):
		return nil, fault(f.Pointer, f.Label, "was changed to %s while this form was open; send it again to replace that", cmp.Or(now, "its default"))
	case typed == "":
		return nil, nil
	case f.Kind == asYesNo:
		return typed == "yes", nil
	case f.Kind == asNumber:
		n, err := parseNumber(f.Label, typed)
		if err != nil {
			return nil, fault(f.Pointer, f.Label, "must be a number")
		}
		return n, nil
	case f.Kind != asJSON:
		return typed, nil
	}
	value := []byte(typed)
	err := json.Unmarshal(value, new(any))
	if err == nil && v.merges(f) {
		// A member that was deleted must be null in a patch.
		value, err = jsonpatch.CreateMergePatch([]byte(was), value)
	}
	if err != nil {
		return nil, fault(f.Pointer, f.Label, "must be JSON (%v)", err)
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

// A confirmation is asked for before a change that destroys something.
type confirmation struct {
	Warning, Button string
	Of              string // the hash of the change, since the form can still be edited
}

// confirmed reports whether the person has been warned of just this change, and has sent the form again.
func (v *pageRequest) confirmed(change []byte) bool { return v.field("confirmed") == digest(change) }

// askFirst has the form given back with a warning.
func (v *pageRequest) askFirst(change []byte, warning, button string) {
	v.Confirm = &confirmation{warning, button, digest(change)}
}
