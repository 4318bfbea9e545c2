package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/wire"
)

// A difference is one member that an entry of the audit log changed. A side is empty where it was not set.
type difference struct{ Name, Before, After string }

// differences compares two documents member by member. A creation or a removal has none.
func differences(before, after json.RawMessage, names idNames) (changed []difference) {
	var was, is any
	if json.Unmarshal(before, &was) != nil || json.Unmarshal(after, &is) != nil || was == nil || is == nil {
		return nil
	}
	old, now := map[string]string{}, map[string]string{}
	flatten("", was, names, old)
	flatten("", is, names, now)
	either := maps.Clone(old)
	maps.Copy(either, now)
	for _, pointer := range slices.Sorted(maps.Keys(either)) {
		if old[pointer] != now[pointer] {
			changed = append(changed, difference{memberName(pointer), old[pointer], now[pointer]})
		}
	}
	return changed
}

// bookkeeping are the members that only repeat what others, or the entry itself, say.
var bookkeeping = []string{"/events", "/past_audits", "/suspended_by", "/retired_under", "/suspensions"}

// flatten puts each value under its pointer, in the words of a page.
func flatten(pointer string, value any, names idNames, into map[string]string) {
	if slices.Contains(bookkeeping, pointer) {
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, member := range value {
			flatten(pointer+"/"+name, member, names, into)
		}
	case string:
		into[pointer] = names.of(value)
	case bool:
		into[pointer] = map[bool]string{true: "yes", false: "no"}[value]
	default:
		encoded, _ := json.MarshalWithOption(value, json.DisableHTMLEscape()) // It was just decoded.
		into[pointer] = string(encoded)
	}
}

var settingLabels = sync.OnceValue(func() map[string]string {
	labels := map[string]string{}
	for _, f := range fieldsOf(slices.Concat(projectForm(project.Available{}), questionForm(wire.Noul), questionForm(wire.Score), questionForm(wire.Choice))) {
		labels[f.Pointer] = f.Label
	}
	return labels
})

// memberName prefers the label of the field that sets a member.
func memberName(pointer string) string {
	pointer = strings.Replace(pointer, "/settings/set/", "/settings/", 1)
	plain := strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(pointer, "/settings"), "/"), "/", " › ")
	return cmp.Or(settingLabels()[pointer], capital(words(plain)), "Value")
}
