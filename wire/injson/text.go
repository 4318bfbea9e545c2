package injson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// The letters of the one-letter escapes, and the bytes that they stand for.
var (
	unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	escaped   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

const hexDigits = "0123456789abcdef"

// hexValues holds the value of each hex digit, and -1 for every other byte.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(bytes.IndexByte([]byte(hexDigits+"ABCDEF"), byte(c)))
		if values[c] >= 16 {
			values[c] -= 6
		}
	}
	return values
}()

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// maxGrowth is how many times longer text can get when it is decoded and
// normalised. A stray byte becomes U+FFFD, and NFC spells a few characters as three.
const maxGrowth = 3

// ordinaryRun counts the bytes before the first quote, backslash or control
// character, eight at a time, and reports whether they are all ASCII.
func ordinaryRun(b []byte) (n int, ascii bool) {
	var seen uint64
	for ; len(b)-n >= 8; n += 8 {
		w := binary.LittleEndian.Uint64(b[n:])
		// Subtracting sets the high bit of a byte that is too small. A borrow
		// can only spoil the bytes after the first such one.
		stops := ((w ^ lowBits*'"' - lowBits) | (w ^ lowBits*'\\' - lowBits) | (w - lowBits*' ')) &^ w & highBits
		if stops != 0 {
			seen |= w & (stops&-stops - 1)
			return n + bits.TrailingZeros64(stops)/8, seen&highBits == 0
		}
		seen |= w
	}
	for ; n < len(b) && b[n] >= ' ' && b[n] != '"' && b[n] != '\\'; n++ {
		seen |= uint64(b[n])
	}
	return n, seen&highBits == 0
}

// textLen counts the bytes at the start of b that can stand between quotes.
func textLen(b []byte) int {
	n := skipBlocks(b)
	for n < len(b) && b[n] != '"' {
		run, _ := ordinaryRun(b[n:])
		n += run
		size := escapeLen(b[n:])
		if size == 0 {
			break
		}
		n += size
	}
	return n
}

// escapeLen measures the escape that b starts with. It returns 0 if there is no
// valid one.
func escapeLen(b []byte) int {
	switch {
	case len(b) < 2 || b[0] != '\\':
		return 0
	case unescaped[b[1]] != 0:
		return 2
	case codeUnit(b) >= 0:
		return 6
	}
	return 0
}

// codeUnit reads the \uXXXX that b starts with, or returns less than 0.
func codeUnit(b []byte) rune {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	return rune(hexValues[b[2]])<<12 | rune(hexValues[b[3]])<<8 | rune(hexValues[b[4]])<<4 | rune(hexValues[b[5]])
}

// decodeRune reads the first character of text that textLen accepted. A lone
// surrogate or a byte that is not UTF-8 reads as U+FFFD.
func decodeRune(text []byte) (r rune, size int) {
	switch {
	case text[0] != '\\':
		return utf8.DecodeRune(text)
	case text[1] != 'u':
		return rune(unescaped[text[1]]), 2
	}
	r = codeUnit(text)
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	r = utf16.DecodeRune(r, codeUnit(text[6:]))
	if r == utf8.RuneError {
		return r, 6
	}
	return r, 12
}

// appendDecoded decodes text that textLen accepted.
func appendDecoded(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := decodeRune(text)
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// AppendQuoted writes valid UTF-8 as a JSON string, escaping only what must be.
func AppendQuoted(dst, text []byte) []byte {
	return append(appendEscaped(append(dst, '"'), text), '"')
}

func appendEscaped(dst, text []byte) []byte {
	for {
		n, _ := ordinaryRun(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return dst
		}
		dst, text = appendRune(dst, rune(text[n])), text[n+1:]
	}
}

// appendRune writes r as it stands in a canonical string.
func appendRune(dst []byte, r rune) []byte {
	switch {
	case r < utf8.RuneSelf && escaped[r] != 0:
		return append(dst, '\\', escaped[r])
	case r < ' ':
		return append(dst, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&0xF])
	}
	return utf8.AppendRune(dst, r)
}

// appendRespelled writes the start of text as it stands in a canonical string,
// but neither normalises it nor checks its UTF-8. It reads to the closing quote,
// which text must have, or about pieceLen bytes. If it reports that all of the
// result is stable, there is no need for either.
func appendRespelled(dst, text []byte) (out []byte, read int, stable bool) {
	piece := text
	if len(text) > pieceLen {
		end := pieceLen
		for end > pieceLen-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		piece = text[:end]
	}
	for stable = true; ; {
		var n int
		var plain bool
		dst, n, plain = appendBlocks(dst, piece[read:])
		read, stable = read+n, stable && plain
		if text[read] == '"' {
			return dst, read, stable
		}

		n, plain = ordinaryRun(piece[read:])
		dst = append(dst, piece[read:read+n]...)
		read, stable = read+n, stable && plain
		if read == len(piece) || text[read] == '"' {
			return dst, read, stable
		}

		r, n := decodeRune(text[read:])
		dst = appendRune(dst, r)
		read, stable = read+n, stable && isStable(r)
		if read >= len(piece) {
			return dst, read, stable
		}
	}
}
