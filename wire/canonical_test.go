package wire_test

import (
	"bytes"
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"trimset.dev/trimset/wire"
)

var canonicalCases = []struct{ name, in, want string }{
	{"white space", " {\r\n\t\"a\" : [ 1 , true , null , { } , [ ] ] } ", `{"a":[1,true,null,{},[]]}`},
	{"order", `{"b":{"z":1,"y":2},"a":0,"":1}`, `{"":1,"a":0,"b":{"y":2,"z":1}}`},
	{"order is by UTF-16", `{"\uFB33x":1,"\uFFFD":2,"😀":3,"€":4}`, "{\"\u05D3\u05BCx\":1,\"€\":4,\"😀\":3,\"\uFFFD\":2}"},
	{"order is of decoded keys", `{"A":1,"\n":2}`, `{"\n":2,"A":1}`},
	{"the last of equal keys", `{"a":1,"b":2,"\u0061":3}`, `{"a":3,"b":2}`},
	{"NFC", `{"e\u0301":"A\u030A"}`, `{"é":"Å"}`},
	{"escapes", `"\/\u000a\u001F\u007f\"\\<\u2028"`, "\"/\\n\\u001f\x7f\\\"\\\\<\u2028\""},
	{"surrogates", `["\ud83d\ude00","\ud83d","\ude00\u0041"]`, "[\"😀\",\"\uFFFD\",\"\uFFFDA\"]"},
	{"not UTF-8", "\"a\xffb\"", "\"a\uFFFDb\""},
	{"integers", `[-0,1.0,1E2,9007199254740993,1e20,1e21]`, `[0,1,100,9007199254740992,100000000000000000000,1e+21]`},
	{"fractions", `[0.10,1e-6,1e-7,1.5e-10,5e-324,1e-999,333333333.33333329]`, `[0.1,0.000001,1e-7,1.5e-10,5e-324,0,333333333.3333333]`},
	{"deepest", nested(wire.MaxDepth), nested(wire.MaxDepth)},
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestCanonical(t *testing.T) {
	for _, c := range canonicalCases {
		got, err := wire.AppendCanonical([]byte("x,"), []byte(c.in))
		if err != nil || string(got) != "x,"+c.want {
			t.Errorf("%s: got %s, %v; want x,%s", c.name, got, err, c.want)
		}
	}
}

func TestCanonicalRefuses(t *testing.T) {
	for _, in := range []string{
		``, `{`, `[1,]`, `{"a":1,}`, `{"a"}`, `{a:1}`, `[1}`, `01`, `1.`, `-`, `1e`, `+1`, `NaN`, `tru`, `1 2`, "1\x00",
		`"a`, `"\x"`, `"\u12g4"`, "\"\n\"", `1e999`, nested(wire.MaxDepth + 1), strings.Repeat(`{"a":`, 1e6),
	} {
		if got, err := wire.AppendCanonical([]byte("x"), []byte(in)); err == nil || string(got) != "x" {
			t.Errorf("%.40q gave %q, %v; want an error and dst as it was", in, got, err)
		}
	}
}

// plainCanonical is the definition, written with no care for speed. The
// standard library spells numbers as ECMAScript does.
func plainCanonical(v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		normal := map[string]any{}
		for key, value := range v {
			normal[norm.NFC.String(key)] = value
		}
		for _, key := range slices.SortedFunc(maps.Keys(normal), func(a, b string) int {
			return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		}) {
			parts = append(parts, plainCanonical(key)+":"+plainCanonical(normal[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, element := range v {
			parts = append(parts, plainCanonical(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case string:
		for _, r := range norm.NFC.String(v) {
			part := string(r)
			if r < ' ' || r == '"' || r == '\\' {
				part = marshal(part)
				part = part[1 : len(part)-1]
			}
			parts = append(parts, part)
		}
		return `"` + strings.Join(parts, "") + `"`
	case float64:
		return marshal(v + 0) // -0 + 0 is 0
	}
	return marshal(v)
}

func marshal(v any) string {
	text, err := stdjson.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func TestCanonicalEqualsItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := spell(t, anyValue(3).Draw(t, "value"))
		got, err := wire.AppendCanonical(nil, []byte(text))
		if want := plainCanonical(decode(t, text)); err != nil || string(got) != want {
			t.Fatalf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	for _, c := range canonicalCases {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		var v any
		decodeErr := stdjson.Unmarshal(in, &v)
		once, err := wire.AppendCanonical(nil, in)
		if tooDeep := err != nil && strings.Contains(err.Error(), "deep"); (err == nil) != (decodeErr == nil) && !tooDeep {
			t.Fatalf("canonicalising gave %v, but decoding gave %v", err, decodeErr)
		}
		if err != nil {
			return
		}
		if twice, err := wire.AppendCanonical(nil, once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s, %v", once, twice, err)
		}
	})
}
