package injson

import (
	"cmp"
	"errors"
	"math"
)

var (
	errRange = errors.New("JSON number too large for a float64")
	errSize  = errors.New("JSON of a gigabyte or more")
)

// ScratchPerByte bounds what a Document allocates for each byte of its JSON,
// beyond a few kilobytes. A member has at least five bytes besides its key's,
// and takes 20 to index and sort. A key's byte takes up to maxGrowth to keep,
// and one more while it is normalised.
const ScratchPerByte = 4

// maxKept is the size in bytes past which a table is not kept for reuse.
const maxKept = 64 << 10

// A Document is a JSON value with an index of its objects' members. With that
// it can be written in canonical order straight from its source, however it
// nests, and the output need not be held anywhere.
//
// The zero Document is ready for Read. It is not safe for concurrent use.
type Document struct {
	src   []byte
	start int
	err   error

	members []member // of every object, in the order in which they are written
	keys    []byte   // those that are not plain ASCII, decoded and in NFC
	order   []uint32 // room to sort the members of the objects being written
	nfc     normalizer

	// The room that members and keys need. When they have less, Read only counts.
	memberCount, keyBytes int
}

// A member is where to find a member of an object.
type member struct {
	start       uint32 // of its key's opening quote
	key, keyEnd uint32 // its key's text, as if Document.keys came after Document.src
	next        uint32 // the index of the object's next member, or 0 for none
}

// Read takes the next value of s, and returns it as Raw does. The document
// refers to the source of s until the next Read or Release.
func (d *Document) Read(s *Scanner) []byte {
	first := s.Peek()
	d.src, d.start, d.err = s.src, s.pos, nil
	if len(s.src) >= math.MaxUint32/(1+maxGrowth) {
		d.err = errSize
		return s.Raw()
	}
	// Growing step by step would take several times the memory.
	for d.index(s); s.err == nil && d.makeRoom(); d.index(s) {
		s.pos = d.start
	}
	if s.err != nil {
		d.err = s.err
	}
	if first == 'n' || s.err != nil {
		return nil
	}
	return s.src[d.start:s.pos]
}

// Parse reads src, which must be one value and no more.
func (d *Document) Parse(src []byte) {
	s := Scanner{src: src}
	d.Read(&s)
	d.err = cmp.Or(s.Finish(), d.err)
}

// Release lets go of the source, and of scratch space beyond the usual size.
func (d *Document) Release() {
	const memberSize = 16
	d.src = nil
	if len(d.members)*memberSize > maxKept {
		d.members, d.order = nil, nil
	}
	if cap(d.keys) > maxKept {
		d.keys = nil
	}
	if cap(d.nfc.decoded) > maxKept {
		d.nfc = normalizer{}
	}
}

// makeRoom reports whether a table was too small for the value just indexed.
func (d *Document) makeRoom() (grown bool) {
	if d.memberCount > len(d.members) {
		d.members, d.order, grown = make([]member, d.memberCount), make([]uint32, 0, d.memberCount), true
	}
	if d.keyBytes > cap(d.keys) {
		d.keys, grown = make([]byte, 0, d.keyBytes), true
	}
	return grown
}

func (d *Document) index(s *Scanner) {
	d.memberCount, d.keyBytes, d.keys = 0, 0, d.keys[:0]
	d.indexValue(s)
}

func (d *Document) indexValue(s *Scanner) {
	switch s.Peek() {
	case '{':
		d.indexObject(s)
	case '[':
		for more := s.Enter('['); more; more = s.Next(']') {
			d.indexValue(s)
		}
	case '"', 't', 'f', 'n':
		s.Skip()
	default:
		text, exponent := s.number()
		if s.err == nil && (exponent || len(text) > maxNormalPoint) {
			if n := parseDecimal(text); n.overflows() {
				d.err = errRange
			}
		}
	}
}

func (d *Document) indexObject(s *Scanner) {
	for more := s.Enter('{'); more; {
		i, m := d.memberCount, d.indexKey(s)
		d.memberCount++
		s.colon()
		d.indexValue(s)
		more = s.Next('}')
		if more {
			m.next = uint32(d.memberCount)
		}
		if i < len(d.members) {
			d.members[i] = m
		}
	}
}

func (d *Document) indexKey(s *Scanner) member {
	s.Peek()
	start := s.pos
	text, plain := s.quoted()
	if plain || s.err != nil {
		return member{start: uint32(start), key: uint32(start + 1), keyEnd: uint32(s.pos - 1)}
	}
	m := member{start: uint32(start), key: uint32(len(d.src) + len(d.keys))}
	d.keyBytes += maxGrowth * len(text)
	if d.keyBytes <= cap(d.keys) {
		d.keys = d.nfc.append(d.keys, d.src[start+1:])
	}
	m.keyEnd = uint32(len(d.src) + len(d.keys))
	return m
}

// key returns the text of member i's key, in NFC.
func (d *Document) key(i uint32) []byte {
	m, size := &d.members[i], uint32(len(d.src))
	if m.key < size {
		return d.src[m.key:m.keyEnd]
	}
	return d.keys[m.key-size : m.keyEnd-size]
}
