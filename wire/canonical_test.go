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
	{"what follows a replaced member", `[{"b":{"y":1,"x":2},"a":{"k":0},"b":[{"d":3,"c":4}]},{"f":5,"e":6}]`, `[{"a":{"k":0},"b":[{"c":4,"d":3}]},{"e":6,"f":5}]`},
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
		`"a`, `"\x"`, `"\u12g4"`, "\"\n\"", `1e999`, `{"a":1e999,"a":1}`, `1.7976931348623159e308`,
		"1" + strings.Repeat("0", 309), nested(wire.MaxDepth + 1), strings.Repeat(`{"a":`, 1e6),
	} {
		if got, err := wire.AppendCanonical([]byte("x"), []byte(in)); err == nil || string(got) != "x" {
			t.Errorf("%.40q gave %q, %v; want an error and dst as it was", in, got, err)
		}
	}
}

// plainCanonical is the definition, for valid JSON, written with no care for
// speed. The standard library spells numbers as ECMAScript does.
func plainCanonical(text string) string {
	return plainValue(stdjson.NewDecoder(strings.NewReader(text)))
}

func plainValue(d *stdjson.Decoder) string {
	var parts []string
	switch token := nextToken(d); token {
	case stdjson.Delim('{'):
		members := map[string]string{}
		for d.More() {
			key := norm.NFC.String(nextToken(d).(string))
			members[key] = plainValue(d)
		}
		for _, key := range slices.SortedFunc(maps.Keys(members), func(a, b string) int {
			return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		}) {
			parts = append(parts, plainScalar(key)+":"+members[key])
		}
		nextToken(d)
		return "{" + strings.Join(parts, ",") + "}"
	case stdjson.Delim('['):
		for d.More() {
			parts = append(parts, plainValue(d))
		}
		nextToken(d)
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return plainScalar(token)
	}
}

func nextToken(d *stdjson.Decoder) stdjson.Token {
	token, err := d.Token()
	if err != nil {
		panic(err)
	}
	return token
}

func plainScalar(v any) string {
	switch v := v.(type) {
	case string:
		var text strings.Builder
		for _, r := range norm.NFC.String(v) {
			if r < ' ' || r == '"' || r == '\\' {
				quoted := marshal(string(r))
				text.WriteString(quoted[1 : len(quoted)-1])
			} else {
				text.WriteRune(r)
			}
		}
		return `"` + text.String() + `"`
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
		if want := plainCanonical(text); err != nil || string(got) != want {
			t.Fatalf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	})
}

// A long string is written in pieces, and a cut may fall anywhere in what follows.
func TestCanonicalLongStrings(t *testing.T) {
	for _, tail := range []string{
		"e\u0301", `e\u0301`, `\u0065\u0301`, `\n\u0301`, "é\u0323", "\u1100\u1161\u11a8", "😀", `\ud83d\ude00`, `\\\"`, `\/`, "\xf0\x9f",
		"a" + strings.Repeat("\u0301\u0323", 40), strings.Repeat("\uff9e", 40), "é" + strings.Repeat("\u0316", 30),
	} {
		for _, fill := range []string{"x", "語", "ก", `\u00e9`, "\xff", "\u0301"} {
			for size := 4096 - 12; size <= 4096+1; size++ {
				in := `"` + strings.Repeat("x", size%len(fill)) + strings.Repeat(fill, size/len(fill)) + tail + `"`
				in = "{" + in + ":" + in + `,"y":0}`
				if got, err := wire.AppendCanonical(nil, []byte(in)); err != nil || string(got) != plainCanonical(in) {
					t.Fatalf("%+q after %d bytes of %+q is written wrongly: %v", tail, size, fill, err)
				}
			}
		}
	}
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
		if want := plainCanonical(string(in)); string(once) != want {
			t.Fatalf("got %+q, want %+q", once, want)
		}
		if twice, err := wire.AppendCanonical(nil, once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s, %v", once, twice, err)
		}
	})
}
