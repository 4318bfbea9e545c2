package console

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trimset.dev/trimset/control/internal/problem"
)

// fault returns a problem with the field of a name. An action joins all that it finds, with errors.Join.
func fault(name, label, format string, args ...any) error {
	p := problem.Invalid.Errorf("“%s” %s", label, fmt.Sprintf(format, args...))
	p.Pointer = name
	return p
}

// refuse has the page give its form back, with every problem that is joined in err.
func (v *pageRequest) refuse(first *problem.Error, err error) {
	v.Problem, v.faults = first, problemsIn(err)
}

func problemsIn(err error) (all []*problem.Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			all = append(all, problemsIn(err)...)
		}
	} else if p, ok := errors.AsType[*problem.Error](err); ok {
		all = append(all, p)
	}
	return all
}

// Problems returns all that the page has to report.
func (v *pageRequest) Problems() []*problem.Error {
	if v.Problem == nil || slices.Contains(v.faults, v.Problem) {
		return v.faults
	}
	return append([]*problem.Error{v.Problem}, v.faults...)
}

// Fault returns what is wrong with the field of a name, or "".
func (v *pageRequest) Fault(name string) string {
	for _, p := range v.faults {
		if p.Pointer == name {
			return p.Detail
		}
	}
	return ""
}

// settingName matches how the services mention a setting, such as options_vary or actions.high_means,
// or else a quotation, which is the user's own text.
var settingName = regexp.MustCompile(`"[^"]*"|\b[a-z]+(?:[_.][a-z]+)+\b`)

// relabel has a service's problem speak of the form's fields, and not of the members of a JSON document.
func relabel(err error, form []fieldset) error {
	original, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	p, fields := *original, fieldsOf(form)
	subject := ""
	if i := slices.IndexFunc(fields, func(f field) bool { return strings.HasPrefix(p.Pointer+"/", f.Pointer+"/") }); i >= 0 {
		if predicate, found := strings.CutPrefix(p.Detail, p.Pointer); found {
			subject, p.Detail = "“"+fields[i].Label+"”"+within(p.Pointer[len(fields[i].Pointer):]), predicate
		}
		p.Pointer = fields[i].Pointer
	}
	p.Detail = subject + settingName.ReplaceAllStringFunc(p.Detail, func(name string) string {
		for _, f := range fields {
			if name == strings.TrimPrefix(strings.Join(f.path(), "."), "settings.") {
				return "“" + f.Label + "”"
			}
		}
		return name
	})
	return &p
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// within puts in words a pointer into the JSON of one field.
func within(pointer string) string {
	if pointer == "" {
		return ""
	}
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strconv.Quote(pointerEscapes.Replace(step))
		if n, err := strconv.Atoi(step); err == nil {
			steps[i] = "item " + strconv.Itoa(n+1)
		}
	}
	slices.Reverse(steps)
	return ": " + strings.Join(steps, " of ")
}
