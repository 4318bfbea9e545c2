package wire_test

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/goccy/go-json"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults that the command line can still override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// An object keeps its members in order.
type (
	object []member
	member struct {
		key   string
		value any
	}
)

var awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("abe z/\"\\\n\x00\x1f\x7fé\u0301\u2028\ufb01\uff5e😀")), 0, 12, -1)

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, true, false}), awkwardText.AsAny(),
		rapid.Float64().AsAny(), rapid.Float64Range(-2, 2).AsAny(), rapid.IntRange(-99, 99).AsAny(),
	}
	if depth > 0 {
		inner := anyValue(depth - 1)
		members := rapid.Custom(func(t *rapid.T) member { return member{awkwardText.Draw(t, "key"), inner.Draw(t, "value")} })
		distinct := rapid.SliceOfNDistinct(members, 0, 5, func(m member) string { return norm.NFC.String(m.key) })
		kinds = append(kinds, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.Map(distinct, func(m []member) any { return object(m) }))
	}
	return rapid.OneOf(kinds...)
}

// spell writes v as JSON in one of the many ways that senders do.
func spell(t *rapid.T, v any) string {
	space := rapid.SampledFrom([]string{"", "", " ", "\r\n\t"}).Draw(t, "space")
	var parts []string
	switch v := v.(type) {
	case object:
		for _, m := range v {
			parts = append(parts, space+spell(t, m.key)+space+":"+space+spell(t, m.value))
		}
		return "{" + strings.Join(parts, ",") + space + "}"
	case []any:
		for _, element := range v {
			parts = append(parts, space+spell(t, element))
		}
		return "[" + strings.Join(parts, ",") + space + "]"
	case float64:
		return strconv.FormatFloat(v, rapid.SampledFrom([]byte("gE")).Draw(t, "notation"), -1, 64)
	case string:
		if rapid.IntRange(0, 4).Draw(t, "escape") == 4 {
			for _, unit := range utf16.Encode([]rune(v)) {
				parts = append(parts, fmt.Sprintf(`\u%04X`, unit))
			}
			return `"` + strings.Join(parts, "") + `"`
		}
	}
	return marshal(v)
}

func decode(t *rapid.T, text string) (v any) {
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("decoding %s: %v", text, err)
	}
	return v
}
