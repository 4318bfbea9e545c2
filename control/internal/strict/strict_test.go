package strict_test

import (
	stdjson "encoding/json"
	"errors"
	"strings"
	"testing"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/wire"
)

type item struct {
	N     int        `json:"n"`
	Label wire.Label `json:"label,omitzero"`
}

type document struct {
	Name   string             `json:"name"`
	On     bool               `json:"on,omitempty"`
	Item   *item              `json:"item,omitempty"`
	Items  []item             `json:"items,omitempty"`
	Shares map[string]float64 `json:"shares,omitempty"`
}

var cases = []struct {
	body    string
	status  int
	pointer string
}{
	{`{"name":"a","on":null,"items":[{"n":1,"label":true}],"shares":{"x":1e-3}}`, 0, ""},
	{`{"name":"` + strings.Repeat(`[\"`, 99) + `"}`, 0, ""},
	{``, 400, ""},
	{`{"name":"a"} x`, 400, ""},
	{`{"name":"a",}`, 400, ""},
	{`{"name":"a","item":{"n":01}}`, 400, ""},
	{"{\"name\":\"\xff\"}", 400, ""},
	{strings.Repeat("[", 33) + strings.Repeat("]", 33), 400, ""},
	{`[]`, 422, ""},
	{`null`, 422, ""},
	{`{}`, 422, "/name"},
	{`{"name":null}`, 422, "/name"},
	{`{"name":1}`, 422, "/name"},
	{`{"NAME":"a"}`, 422, "/NAME"},
	{`{"name":"a","on":"true"}`, 422, "/on"},
	{`{"name":"a","items":[{"n":1},{"n":"1"}]}`, 422, "/items/1/n"},
	{`{"name":"a","items":[null]}`, 422, "/items/0"},
	{`{"name":"a","item":{"n":99999999999999999999}}`, 422, "/item/n"},
	{`{"name":"a","item":{"n":1,"label":[]}}`, 422, "/item/label"},
	{`{"name":"a","shares":{"a/~":null}}`, 422, "/shares/a~1~0"},
}

func TestDecode(t *testing.T) {
	for _, c := range cases {
		var got problem.Error
		err := strict.Decode([]byte(c.body), new(document))
		if p, ok := errors.AsType[*problem.Error](err); ok {
			got = *p
		}
		if got.Status != c.status || got.Pointer != c.pointer {
			t.Errorf("%s: status %d at %q (%v), want %d at %q", c.body, got.Status, got.Pointer, err, c.status, c.pointer)
		}
	}
}

func TestARepeatedMemberHidesNothing(t *testing.T) {
	var d document
	err := strict.Decode([]byte(`{"name":"a","item":{"LABEL":true},"item":{"n":1}}`), &d)
	if err == nil && *d.Item != (item{N: 1}) {
		t.Errorf("decoded %+v", d.Item)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		decodeErr := strict.Decode(body, new(document))
		overlay, patchErr := strict.Overlay[document]{}.Patch("", body, 1<<20)
		for _, err := range []error{decodeErr, patchErr} {
			if _, isProblem := errors.AsType[*problem.Error](err); err != nil && !isProblem || err == nil && !stdjson.Valid(body) {
				t.Fatalf("%q: %v", body, err)
			}
		}
		if _, err := overlay.Over(document{}); err != nil {
			t.Fatalf("%q was taken as a patch and cannot be read: %v", body, err)
		}
	})
}
