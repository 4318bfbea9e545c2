package injson

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// A spelling records what a JSON string holds besides plain ASCII.
type spelling uint8

const (
	shortEscapes spelling = 1 << iota // such as \n, which canonical JSON keeps
	otherEscapes                      // \/ and \uXXXX
	nonASCII
)

// The letters of the one-letter escapes, and the bytes that they stand for.
var (
	unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	escaped   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// quoted returns what stands between the quotes of the next string.
func (s *Scanner) quoted() ([]byte, spelling) {
	if s.Peek() != '"' {
		s.fail(errSyntax)
		return nil, 0
	}
	var found spelling
	src, start := s.src, s.pos+1
	for i := start; ; {
		n, ascii := ordinaryRun(src[i:])
		if i += n; !ascii {
			found |= nonASCII
		}
		if i < len(src) && src[i] == '"' {
			s.pos = i + 1
			return src[start:i], found
		}
		size, kind := escapeAt(src[i:])
		if size == 0 {
			s.fail(errSyntax)
			return nil, 0
		}
		i += size
		found |= kind
	}
}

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

// escapeAt measures the escape that b starts with. The size is 0 if there is
// no valid one.
func escapeAt(b []byte) (size int, kind spelling) {
	switch {
	case len(b) < 2 || b[0] != '\\':
		return 0, 0
	case b[1] == '/':
		return 2, otherEscapes
	case unescaped[b[1]] != 0:
		return 2, shortEscapes
	case codeUnit(b) >= 0:
		return 6, otherEscapes
	}
	return 0, 0
}

// codeUnit reads the \uXXXX that b starts with, or returns -1.
func codeUnit(b []byte) rune {
	var unit [2]byte
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// decode returns the text of a result of quoted, in place if it can.
func (s *Scanner) decode(content []byte, found spelling) []byte {
	if found == 0 || found == nonASCII && utf8.Valid(content) {
		return content
	}
	start := len(s.decoded)
	s.decoded = appendUnescaped(s.decoded, content)
	return s.decoded[start:len(s.decoded):len(s.decoded)]
}

// appendUnescaped decodes a string that quoted accepted. A lone surrogate or a
// byte that is not UTF-8 becomes U+FFFD.
func appendUnescaped(dst, content []byte) []byte {
	for len(content) > 0 {
		n, ascii := ordinaryRun(content)
		if run := content[:n]; ascii || utf8.Valid(run) {
			dst = append(dst, run...)
		} else {
			for _, r := range string(run) {
				dst = utf8.AppendRune(dst, r)
			}
		}
		if content = content[n:]; len(content) == 0 {
			break
		}
		r, size := rune(unescaped[content[1]]), 2
		if r == 0 {
			r, size = codeUnit(content), 6
			if pair := utf16.DecodeRune(r, codeUnit(content[6:])); pair != utf8.RuneError {
				r, size = pair, 12
			}
		}
		dst = utf8.AppendRune(dst, r)
		content = content[size:]
	}
	return dst
}
