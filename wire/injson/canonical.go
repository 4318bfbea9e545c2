package injson

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"
)

var errRange = errors.New("JSON number too large for a float64")

// AppendCanonical appends src to dst in Unicode NFC, written as RFC 8785 says.
// On an error dst is returned as it was.
func AppendCanonical(dst, src []byte) ([]byte, error) {
	c := canonicalizers.Get().(*canonicalizer)
	defer c.release()

	c.Reset(src)
	out := c.appendValue(dst)
	if err := c.Finish(); err != nil {
		return dst, err
	}
	return out, nil
}

// maxPooled is the input size past which scratch space is not kept for reuse.
const maxPooled = 1 << 20

var canonicalizers = sync.Pool{New: func() any { return new(canonicalizer) }}

type canonicalizer struct {
	Scanner
	members []member // of the objects that are open, outermost first
	moved   []byte   // an object's members while they are put in order
}

// A member is a key, and where it and its value stand in the output.
type member struct {
	key        []byte
	start, end int
}

func (c *canonicalizer) release() {
	if len(c.src) <= maxPooled {
		c.src = nil
		canonicalizers.Put(c)
	}
}

func (c *canonicalizer) appendValue(dst []byte) []byte {
	switch first := c.Peek(); first {
	case '{':
		return c.appendObject(dst)
	case '[':
		dst = append(dst, '[')
		for more := c.Enter('['); more; more = c.Next(']') {
			dst = append(c.appendValue(dst), ',')
		}
		return CloseWith(dst, ']')
	case '"':
		start := c.pos
		content, found := c.quoted()
		// An escape's letter can only make text seem less normal than it is.
		if found&otherEscapes == 0 && (found&nonASCII == 0 || isNormal(content)) {
			return append(dst, c.src[start:c.pos]...)
		}
		return AppendQuoted(dst, normal(c.decode(content, found)))
	case 't', 'f', 'n':
		start := c.pos
		c.Skip()
		return append(dst, c.src[start:c.pos]...)
	}
	return c.appendNumber(dst)
}

// appendObject writes the members as they come, and then moves them if they
// turn out not to be in order.
func (c *canonicalizer) appendObject(dst []byte) []byte {
	dst = append(dst, '{')
	body, outer, ordered := len(dst), len(c.members), true
	for more := c.Enter('{'); more; more = c.Next('}') {
		content, found := c.quoted()
		m := member{key: content, start: len(dst)}
		if found != 0 {
			m.key = normal(c.decode(content, found))
		}
		c.colon()
		dst = append(AppendQuoted(dst, m.key), ':')
		dst = append(c.appendValue(dst), ',')
		m.end = len(dst)
		if n := len(c.members); n > outer && compareUTF16(c.members[n-1].key, m.key) >= 0 {
			ordered = false
		}
		c.members = append(c.members, m)
	}
	members := c.members[outer:]
	if !ordered {
		slices.SortFunc(members, func(a, b member) int {
			return cmp.Or(compareUTF16(a.key, b.key), a.start-b.start)
		})
		c.moved = append(c.moved[:0], dst[body:]...)
		dst = dst[:body]
		for i, m := range members {
			if i+1 == len(members) || !bytes.Equal(m.key, members[i+1].key) {
				dst = append(dst, c.moved[m.start-body:m.end-body]...)
			}
		}
	}
	clear(members)
	c.members = c.members[:outer]
	return CloseWith(dst, '}')
}

// CloseWith ends a list whose elements were each followed by a comma.
func CloseWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

// compareUTF16 orders UTF-8 text by its UTF-16 code units. That is the order
// of the bytes, except that U+E000 to U+FFFF, whose first byte is 0xEE or 0xEF,
// come after the characters that need a surrogate pair.
func compareUTF16(a, b []byte) int {
	rank := func(c byte) int {
		if c&^1 == 0xEE {
			return int(c) + 0x100
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return rank(a[i]) - rank(b[i])
		}
	}
	return len(a) - len(b)
}

// appendNumber writes the next number as ECMAScript does.
func (c *canonicalizer) appendNumber(dst []byte) []byte {
	f, ok := c.Float()
	switch abs := math.Abs(f); {
	case !ok:
		c.fail(errRange)
		return dst
	case abs < 1<<53 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case 1e-6 <= abs && abs < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' { // Go pads the exponent to two digits
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}

// AppendQuoted writes valid UTF-8 as a JSON string, escaping only what must be.
func AppendQuoted(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n, _ := ordinaryRun(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"')
		}
		if c := text[n]; escaped[c] != 0 {
			dst = append(dst, '\\', escaped[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xF])
		}
		text = text[n+1:]
	}
}
