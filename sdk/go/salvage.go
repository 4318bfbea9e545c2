package trimset

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/goccy/go-json"
)

// asJSON writes a body, with its text in place of each value that is not JSON.
func asJSON(body any) []byte {
	switch body := body.(type) {
	case []byte:
		return bytes.Clone(body)
	case interface{ RawJSON() string }: // as a result of openai-go has
		return []byte(body.RawJSON())
	}
	return salvager{}.write(reflect.ValueOf(&body).Elem())
}

// A salvager remembers the references that it has followed, to end at a cycle.
type salvager map[reference]bool

type reference struct {
	typ     reflect.Type
	address uintptr
}

func (s salvager) write(v reflect.Value) json.RawMessage {
	text, err := json.Marshal(v.Interface())
	if err != nil {
		text, _ = json.Marshal(s.parts(v)) // It has only strings and JSON.
	}
	return text
}

// parts takes apart a value that is not JSON as a whole.
func (s salvager) parts(v reflect.Value) any {
	if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice {
		followed := reference{v.Type(), v.Pointer()}
		if s[followed] {
			return v.Type().String()
		}
		s[followed] = true
	}
	members := map[string]json.RawMessage{}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return s.write(v.Elem())
	case reflect.Slice, reflect.Array:
		items := make([]json.RawMessage, v.Len())
		for i := range items {
			items[i] = s.write(v.Index(i))
		}
		return items
	case reflect.Map:
		for key, member := range v.Seq2() {
			members[fmt.Sprint(key)] = s.write(member)
		}
		return members
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(v.Type()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if member, err := v.FieldByIndexErr(field.Index); err == nil && member.CanInterface() && !field.Anonymous && name != "-" {
				members[cmp.Or(name, field.Name)] = s.write(member)
			}
		}
		return members
	default:
		return fmt.Sprint(v)
	}
}
