package injson

import (
	"bytes"
	"strings"
	"testing"
)

// checkBlocks holds the vector code to what the portable code does with a string.
func checkBlocks(t *testing.T, text string) {
	t.Helper()
	if !vectorized {
		t.Skip("there is no vector code for this processor")
	}
	defer func() { vectorized = true }()
	src := []byte(`"` + text + `"`)
	n := textLen(src[1:])
	got, err := AppendCanonical(nil, src)
	vectorized = false
	wantN := textLen(src[1:])
	if want, wantErr := AppendCanonical(nil, src); n != wantN || !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
		t.Fatalf("%+q\n got %d, %+q, %v\nwant %d, %+q, %v", text, n, got, err, wantN, want, wantErr)
	}
}

var awkwardParts = []string{
	`\n`, `\"`, `\\`, `\/`, `\u0041`, `\u000a`, `\u00E9`, `\u0301`, `\u07ff`, `\u0800`, `\uFB33`, `\ud83d\ude00`, `\udc00`,
	"é", "\u0301", "\xff", " !#\x7f", `"`, "\x1f", "\x00", `\`, `\x`, `\u12g4`, `\u123`,
}

func TestBlocksAtEveryOffset(t *testing.T) {
	for offset := range 132 {
		for _, first := range awkwardParts {
			for _, second := range awkwardParts {
				checkBlocks(t, strings.Repeat("e", offset)+first+second+strings.Repeat("z", 140-offset))
			}
		}
	}
}

func TestBlocksWithEveryEscape(t *testing.T) {
	pad := strings.Repeat("z", 80)
	for c := range 256 {
		b := string([]byte{byte(c)})
		for _, part := range []string{b, `\` + b, `\u` + b + "0e9", `\u0` + b + "e9", `\u00` + b + "9", `\u00e` + b} {
			checkBlocks(t, part+pad)
		}
	}
	for unit := range 1 << 16 {
		checkBlocks(t, `e\u`+string([]byte{hexDigits[unit>>12], hexDigits[unit>>8&15], hexDigits[unit>>4&15], hexDigits[unit&15]})+pad)
	}
}

func FuzzBlocks(f *testing.F) {
	for _, part := range awkwardParts {
		f.Add(strings.Repeat("abc"+part, 40))
	}
	f.Fuzz(checkBlocks)
}
