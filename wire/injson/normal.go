package injson

import (
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// stableRanges are the common characters that are in NFC and join with nothing
// before them. Text made of them needs no normalising, and any text can be cut
// before one and normalised in parts.
var stableRanges = [][2]rune{
	{0x0000, 0x02FF},   // Latin
	{0x0388, 0x0482},   // Greek and Cyrillic
	{0x1E00, 0x1EFF},   // more Latin
	{0x2002, 0x20CF},   // punctuation and currencies
	{0x2190, 0x2328},   // arrows and mathematics
	{0x232B, 0x27FF},   // box drawing and symbols
	{0x3000, 0x3029},   // CJK punctuation
	{0x3041, 0x3096},   // hiragana
	{0x30A0, 0x30FF},   // katakana
	{0x3400, 0x9FFF},   // CJK ideographs
	{0xAC00, 0xD7A3},   // Hangul syllables
	{0xFE00, 0xFE0F},   // variation selectors
	{0xFF01, 0xFF9D},   // full-width and half-width forms
	{0xFFFD, 0xFFFD},   // the replacement character
	{0x1F000, 0x1FAFF}, // emoji
}

// stableBits has a bit for each character of the first two planes.
var stableBits = func() (set [0x20000 / 32]uint32) {
	for _, span := range stableRanges {
		for r := span[0]; r <= span[1]; r++ {
			set[r/32] |= 1 << (r % 32)
		}
	}
	return set
}()

func isStable(r rune) bool {
	word := uint32(r) / 32
	return word < uint32(len(stableBits)) && stableBits[word]>>(uint32(r)%32)&1 != 0
}

// pieceLen is about how much of a long string is worked on at a time.
const pieceLen = 4 << 10

// Normal returns valid UTF-8 in NFC, in place if it can.
func Normal(text []byte) []byte {
	if isNormal(text) {
		return text
	}
	iter := iterators.Get().(*norm.Iter)
	defer iterators.Put(iter)
	normal := make([]byte, 0, len(text))
	for iter.Init(norm.NFC, text); !iter.Done(); {
		normal = append(normal, iter.Next()...)
	}
	*iter = norm.Iter{} // lets go of text
	return normal
}

// iterators hold the half kilobyte that norm.NFC.Bytes would allocate each time.
var iterators = sync.Pool{New: func() any { return new(norm.Iter) }}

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
		end, stable := start, true
		for end < len(text) && text[end] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[end:])
			if size == 1 {
				return false
			}
			end, stable = end+size, stable && isStable(r)
		}
		// Whatever might combine with the letter before it ends a quick span.
		if !stable && norm.NFC.QuickSpan(text[start:end]) < end-start {
			return false
		}
		start = end
	}
	return true
}

// endsPiece reports whether a string can be cut where rest starts.
func endsPiece(rest []byte) bool {
	if rest[0] == '"' {
		return true
	}
	r, _ := decodeRune(rest)
	return isStable(r) && utf8.RuneStart(rest[0])
}

// A normalizer gives the text of a JSON string in NFC, a piece at a time and
// with no allocation once it has room for a piece.
type normalizer struct {
	decoded []byte
	normal  []byte    // what is left of a piece that was in NFC already
	iter    norm.Iter // over one that was not
}

// load has next give the first piece of text, which is valid and has its
// closing quote, and returns the length of that piece.
func (n *normalizer) load(text []byte) (read int) {
	decoded := n.decoded[:0]
	for text[read] != '"' {
		r, size := decodeRune(text[read:])
		if len(decoded) >= pieceLen && isStable(r) {
			break
		}
		if cap(decoded)-len(decoded) < utf8.UTFMax {
			// Only a U+FFFD gets longer, and past pieceLen it ends the piece.
			room := pieceLen + 2*utf8.UTFMax
			if len(decoded) >= pieceLen {
				room = len(decoded) + textLen(text[read:]) + utf8.UTFMax
			}
			decoded = append(make([]byte, 0, room), decoded...)
		}
		decoded, read = utf8.AppendRune(decoded, r), read+size
	}
	n.decoded = decoded
	if isNormal(decoded) {
		n.normal = decoded
	} else {
		n.iter.Init(norm.NFC, decoded)
	}
	return read
}

// next returns a little more of the piece, valid until the next call, or
// nothing at its end.
func (n *normalizer) next() []byte {
	const most = pieceLen / len(`\u0000`)
	if !n.iter.Done() {
		return n.iter.Next()
	}
	part := n.normal[:min(len(n.normal), most)]
	n.normal = n.normal[len(part):]
	return part
}

// append appends all of text, which is as load takes it.
func (n *normalizer) append(dst, text []byte) []byte {
	for text[0] != '"' {
		text = text[n.load(text):]
		for part := n.next(); len(part) > 0; part = n.next() {
			dst = append(dst, part...)
		}
	}
	return dst
}
