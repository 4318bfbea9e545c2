package injson

import (
	"encoding/binary"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normal returns valid UTF-8 in NFC.
func normal(text []byte) []byte {
	if isNormal(text) {
		return text
	}
	return norm.NFC.Bytes(text)
}

// isNormal reports true only for valid UTF-8 in NFC, and for nearly all of that.
// It steps over ASCII, which most text mostly is, eight bytes at a time.
func isNormal(text []byte) bool {
	for start := 0; start < len(text); {
		for len(text)-start >= 8 && binary.LittleEndian.Uint64(text[start:])&highBits == 0 {
			start += 8
		}
		for start < len(text) && text[start] < utf8.RuneSelf {
			start++
		}
		end := start
		for end < len(text) && text[end] >= utf8.RuneSelf {
			end++
		}
		// Whatever might combine with the letter before it ends a quick span.
		if run := text[start:end]; !utf8.Valid(run) || norm.NFC.QuickSpan(run) < len(run) {
			return false
		}
		start = end
	}
	return true
}
