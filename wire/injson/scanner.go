// Package injson reads JSON in place, and writes its canonical form. It serves
// trimset's own packages and is not API for other programs.
package injson

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 256

var (
	errSyntax = errors.New("malformed JSON")
	errDepth  = errors.New("JSON nested more than " + strconv.Itoa(MaxDepth) + " deep")
)

// A Scanner walks JSON once, in place, and checks its syntax as it goes. After
// the first fault it stands at the end of the input, so that every loop ends
// and callers need look only at what Finish returns.
//
// Objects and arrays are read as
//
//	for more := s.Enter('{'); more; more = s.Next('}') {
//		key := s.Key()
//		// consume exactly one value
//	}
type Scanner struct {
	src   []byte
	pos   int
	depth int
	err   error

	// decoded is room for short strings that cannot be returned in place. When
	// it is full it is replaced, so that earlier results stay valid.
	decoded []byte
}

// New returns a Scanner at the start of src.
func New(src []byte) *Scanner { return &Scanner{src: src} }

// Reset starts over on src. Text that was decoded before is no longer valid.
func (s *Scanner) Reset(src []byte) {
	*s = Scanner{src: src, decoded: s.decoded[:0]}
}

func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.src)
}

// Finish returns the first fault, counting anything left over as one.
func (s *Scanner) Finish() error {
	s.Peek()
	if s.pos < len(s.src) {
		s.fail(errSyntax)
	}
	return s.err
}

// Peek returns the next byte that is not white space, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.src); s.pos++ {
		if c := s.src[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Enter steps into an object or array, as open says, and reports whether it
// has a first element. It skips a value of any other kind.
func (s *Scanner) Enter(open byte) bool {
	if s.Peek() != open {
		s.Skip()
		return false
	}
	s.pos++
	if s.depth >= MaxDepth {
		s.fail(errDepth)
		return false
	}
	if s.Peek() == open+2 { // the closing bracket of either kind
		s.pos++
		return false
	}
	s.depth++
	return true
}

// Next reports whether another element follows, and steps out if none does.
func (s *Scanner) Next(closing byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.fail(errSyntax)
	}
	return false
}

// Key returns a member's decoded name and moves to its value.
func (s *Scanner) Key() []byte {
	// Nearly every key is plain, with no space after it.
	if s.Peek() == '"' {
		rest := s.src[s.pos+1:]
		if n, ascii := ordinaryRun(rest); ascii && n+1 < len(rest) && rest[n] == '"' && rest[n+1] == ':' {
			s.pos += n + len(`"":`)
			return rest[:n]
		}
	}
	name := s.decode(s.quoted())
	s.colon()
	return name
}

// AcceptKey moves to a member's value if its key is written exactly as quoted,
// a valid JSON string. That is quicker than Key when the key can be guessed.
func (s *Scanner) AcceptKey(quoted string) bool {
	s.Peek()
	rest := s.src[s.pos:]
	if len(rest) <= len(quoted) || rest[len(quoted)] != ':' || string(rest[:len(quoted)]) != quoted {
		return false
	}
	s.pos += len(quoted) + 1
	return true
}

// AcceptRaw steps over the next value and returns it, if it is written exactly
// as known: an object or array that was found valid at the same depth.
func (s *Scanner) AcceptRaw(known []byte) []byte {
	s.Peek()
	if len(known) == 0 || !bytes.HasPrefix(s.src[s.pos:], known) {
		return nil
	}
	s.pos += len(known)
	return s.src[s.pos-len(known) : s.pos]
}

func (s *Scanner) colon() {
	if s.Peek() != ':' {
		s.fail(errSyntax)
		return
	}
	s.pos++
}

// Text returns the next value decoded if it is a string, and otherwise nil.
func (s *Scanner) Text() []byte {
	if s.Peek() != '"' {
		s.Skip()
		return nil
	}
	return s.decode(s.quoted())
}

// quoted returns what stands between the quotes of the next string, and whether
// that is plain: ASCII with no escapes.
func (s *Scanner) quoted() (text []byte, plain bool) {
	if s.Peek() != '"' {
		s.fail(errSyntax)
		return nil, true
	}
	start := s.pos + 1
	n, ascii := ordinaryRun(s.src[start:])
	if end := start + n; end < len(s.src) && s.src[end] == '"' {
		s.pos = end + 1
		return s.src[start:end], ascii
	}
	s.closeQuote(start + n)
	if s.err != nil {
		return nil, true
	}
	return s.src[start : s.pos-1], false
}

// closeQuote steps over the part of a string that starts at pos.
func (s *Scanner) closeQuote(pos int) {
	pos += textLen(s.src[pos:])
	if pos == len(s.src) || s.src[pos] != '"' {
		s.fail(errSyntax)
		return
	}
	s.pos = pos + 1
}

// decode returns the text of a result of quoted, in place if it can.
func (s *Scanner) decode(text []byte, plain bool) []byte {
	const roomLen, maxShort = 2 << 10, 256
	if plain || bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
		return text
	}
	size := maxGrowth * len(text)
	if size > maxShort {
		return appendDecoded(make([]byte, 0, size), text)
	}
	if size > cap(s.decoded)-len(s.decoded) {
		s.decoded = make([]byte, 0, roomLen)
	}
	start := len(s.decoded)
	s.decoded = appendDecoded(s.decoded, text)
	return s.decoded[start:len(s.decoded):len(s.decoded)]
}

// Float returns the next value if it is a number that a float64 can hold.
func (s *Scanner) Float() (float64, bool) {
	if c := s.Peek(); c != '-' && !isDigit(c) {
		s.Skip()
		return 0, false
	}
	if f, n := shortDecimal(s.src[s.pos:]); n > 0 {
		s.pos += n
		return f, true
	}
	text, _ := s.number()
	if s.err != nil {
		return 0, false
	}
	d := parseDecimal(text)
	f := d.float()
	return f, !math.IsInf(f, 0)
}

// Raw returns the next value as it is written, or nil for null.
func (s *Scanner) Raw() []byte {
	first := s.Peek()
	start := s.pos
	s.Skip()
	if first == 'n' || s.err != nil {
		return nil
	}
	return s.src[start:s.pos]
}

// Skip steps over the next value.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '"':
		s.closeQuote(s.pos + 1)
	case '{':
		for more := s.Enter('{'); more; more = s.Next('}') {
			s.quoted()
			s.colon()
			s.Skip()
		}
	case '[':
		for more := s.Enter('['); more; more = s.Next(']') {
			s.Skip()
		}
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	case 'n':
		s.literal("null")
	default:
		s.number()
	}
}

func (s *Scanner) literal(word string) {
	end := s.pos + len(word)
	if end > len(s.src) || string(s.src[s.pos:end]) != word {
		s.fail(errSyntax)
		return
	}
	s.pos = end
}

// number returns the number at the current position as it is written.
func (s *Scanner) number() (text []byte, exponent bool) {
	text = s.src[s.pos:]
	n, exponent := numberLen(text)
	if n == 0 {
		s.fail(errSyntax)
		return nil, false
	}
	s.pos += n
	return text[:n], exponent
}
