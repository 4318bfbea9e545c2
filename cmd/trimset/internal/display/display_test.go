package display_test

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
)

func TestTextCannotSteerTheTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"café 日本 'x'":   "café 日本 'x'",
		"a\tb\r\nc":     `a\tb\r\nc`,
		"\x1b[2J\u009b": `\x1b[2J\u009b`,
		"\u202eabc":     `\u202eabc`,
		"\xff":          "\uFFFD",
	} {
		if got := display.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTable(t *testing.T) {
	var out strings.Builder
	err := display.Table(&out, []json.RawMessage{
		[]byte(`{"a":{"n":12345678901},"models":[{"name":"x"},{"name":"y\n"}],"at":"2026-03-01T12:00:00.123456Z"}`),
		[]byte(`{"a":null,"models":[],"at":""}`),
	}, "a.n", "models.name", "at")
	const want = `N            NAME    AT
12345678901  x, y\n  2026-03-01T12:00:00Z
-            -       -
`
	if err != nil || out.String() != want {
		t.Errorf("got %v\n%s", err, &out)
	}
}

func TestFields(t *testing.T) {
	var out strings.Builder
	err := display.Fields(&out, []byte(`{"z":null,"a":{"b\u001b":false},"rules":[{"id":"x","to":[1,2],"no":null},"y"]}`))
	const want = `a.b\x1b  false
rules    {id: x, to: [1, 2]}
         y
`
	if err != nil || out.String() != want {
		t.Errorf("got %v\n%s", err, &out)
	}
}
