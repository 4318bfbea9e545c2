package injson

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"slices"
	"sync"
)

var documents = sync.Pool{New: func() any { return new(Document) }}

// AppendCanonical appends src to dst in Unicode NFC, written as RFC 8785 says.
// On an error dst is returned as it was.
func AppendCanonical(dst, src []byte) ([]byte, error) {
	d := documents.Get().(*Document)
	defer documents.Put(d)
	defer d.Release()
	d.Parse(src)
	return d.AppendCanonical(dst, math.MaxInt, nil)
}

// AppendCanonical appends the document's canonical form to dst. Whenever dst
// has grown past limit, by about MaxOverrun at most, it is written to spill and
// emptied. Writing to spill must not fail.
//
// If the document has no canonical form, the error comes before any output.
func (d *Document) AppendCanonical(dst []byte, limit int, spill io.Writer) ([]byte, error) {
	if d.err != nil {
		return dst, d.err
	}
	w := writer{Document: d, s: Scanner{src: d.src, pos: d.start}, limit: limit, spill: spill}
	return w.appendValue(dst), nil
}

// MaxOverrun is how much room past its limit AppendCanonical has use for.
const MaxOverrun = pieceLen + 2*MaxDepth

// A writer walks a valid document in canonical order.
type writer struct {
	*Document
	s      Scanner
	member uint32 // the index of the first member that comes after s.pos
	limit  int
	spill  io.Writer
}

func (w *writer) drain(dst []byte) []byte {
	if len(dst) <= w.limit {
		return dst
	}
	_, _ = w.spill.Write(dst)
	return dst[:0]
}

func (w *writer) appendValue(dst []byte) []byte {
	s := &w.s
	dst = w.drain(dst)
	switch s.Peek() {
	case '{':
		return w.appendObject(dst)
	case '[':
		dst = append(dst, '[')
		for more := s.Enter('['); more; {
			dst = w.appendValue(dst)
			more = s.Next(']')
			if more {
				dst = append(dst, ',')
			}
		}
		return append(dst, ']')
	case '"':
		return w.appendString(dst)
	case 't', 'f', 'n':
		start := s.pos
		s.Skip()
		return append(dst, s.src[start:s.pos]...)
	}
	text, exponent := s.number()
	if !exponent && isCanonical(text) {
		return append(dst, text...)
	}
	return appendNumber(dst, text)
}

func (w *writer) appendObject(dst []byte) []byte {
	s := &w.s
	if !s.Enter('{') {
		return append(dst, "{}"...)
	}
	outer, last := len(w.order), w.member
	for w.order = append(w.order, last); w.members[last].next != 0; w.order = append(w.order, last) {
		last = w.members[last].next
	}
	order := w.order[outer:]
	repeats := false // A sort must compare whatever ends up side by side.
	slices.SortFunc(order, func(a, b uint32) int {
		if byKey := compareUTF16(w.key(a), w.key(b)); byKey != 0 {
			return byKey
		}
		repeats = true
		return cmp.Compare(a, b)
	})

	// Of equal keys the last counts, so the object's last member is always
	// written, and the walk goes on from the end of that one.
	var endPos int
	var endMember uint32
	separator := byte('{')
	for i, m := range order {
		if repeats && i+1 < len(order) && bytes.Equal(w.key(m), w.key(order[i+1])) {
			continue
		}
		s.pos, w.member = int(w.members[m].start), m+1
		dst = append(w.appendString(append(dst, separator)), ':')
		s.colon()
		dst, separator = w.appendValue(dst), ','
		if m == last {
			endPos, endMember = s.pos, w.member
		}
	}
	s.pos, w.member, w.order = endPos, endMember, w.order[:outer]
	s.Next('}')
	return append(dst, '}')
}

// appendString takes each piece of a string to be in NFC, as nearly all are,
// and does it over if it is not.
func (w *writer) appendString(dst []byte) []byte {
	const short = 32
	quoted := w.s.src[w.s.pos:]
	text := quoted[1:]
	if n, ascii := ordinaryRun(text[:min(len(text), short)]); ascii && text[n] == '"' {
		w.s.pos += n + len(`""`)
		return append(dst, quoted[:n+len(`""`)]...)
	}

	dst = append(dst, '"')
	for text[0] != '"' {
		dst = w.drain(dst)
		out, read, stable := appendRespelled(dst, text)
		// An escape's letter can only make text seem less normal than it is.
		if endsPiece(text[read:]) && (stable || isNormal(out[len(dst):])) {
			dst, text = out, text[read:]
			continue
		}
		dst = out[:len(dst)]
		text = text[w.nfc.load(text):]
		for part := w.nfc.next(); len(part) > 0; part = w.nfc.next() {
			dst = appendEscaped(w.drain(dst), part)
		}
	}
	w.s.pos = len(w.s.src) - len(text) + 1
	return append(dst, '"')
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
