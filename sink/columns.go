package sink

import (
	"encoding/binary"
	"math"
	"net"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// The driver's appends box or reflect on each value of a LowCardinality or
// Array column, and its columns do not outlive a batch. So values are gathered
// here, already in ClickHouse's Native format, and the driver's columns decode
// them in bulk.

var le = binary.LittleEndian

// maxKept bounds the buffer that a column keeps between batches.
const maxKept = 8 << 20

// A column gathers the values of one column of a table.
type column interface {
	// native appends the column's encoding, valid until the column changes.
	native(dst net.Buffers) net.Buffers
	reset()
}

// A plain column is its values one after another.
type plain struct{ buf []byte }

func (c *plain) native(dst net.Buffers) net.Buffers { return append(dst, c.buf) }

func (c *plain) reset() {
	if c.buf = c.buf[:0]; cap(c.buf) > maxKept {
		c.buf = nil
	}
}

func (c *plain) addUint32(n uint32) { c.buf = le.AppendUint32(c.buf, n) }
func (c *plain) addInt64(n int64)   { c.buf = le.AppendUint64(c.buf, uint64(n)) }
func (c *plain) addFloat(f float64) { c.buf = le.AppendUint64(c.buf, math.Float64bits(f)) }

func (c *plain) addBool(b bool) {
	var n byte
	if b {
		n = 1
	}
	c.buf = append(c.buf, n)
}

func (c *plain) addString(s string) {
	c.buf = append(binary.AppendUvarint(c.buf, uint64(len(s))), s...)
}

func (c *plain) addBytes(b []byte) {
	c.buf = append(binary.AppendUvarint(c.buf, uint64(len(b))), b...)
}

// addUUID reverses each half, as ClickHouse holds it.
func (c *plain) addUUID(id *uuid.UUID) {
	c.buf = le.AppendUint64(le.AppendUint64(c.buf, binary.BigEndian.Uint64(id[:])), binary.BigEndian.Uint64(id[8:]))
}

// addFloatOrNaN and addCountOrMinus write what the views turn into NULL.
func (c *plain) addFloatOrNaN(f row.Optional[float64]) {
	if !f.Valid {
		f.Value = math.NaN()
	}
	c.addFloat(f.Value)
}

func (c *plain) addCountOrMinus(n row.Optional[uint32]) {
	if n.Valid {
		c.addInt64(int64(n.Value))
	} else {
		c.addInt64(-1)
	}
}

// A dictionary is a LowCardinality(String) column. It borrows the strings that
// it is given until it is reset.
type dictionary struct {
	index   map[string]uint32
	words   plain
	keys    []uint32
	last    string // the newest row's word, which the next most often repeats
	encoded plain
}

func (c *dictionary) add(word string) {
	if n := len(c.keys); n > 0 && word == c.last {
		c.keys = append(c.keys, c.keys[n-1])
		return
	}
	key, known := c.index[word]
	if !known {
		if c.index == nil {
			c.index = map[string]uint32{}
		}
		key = uint32(len(c.index))
		c.index[word] = key
		c.words.addString(word)
	}
	c.keys, c.last = append(c.keys, key), word
}

func (c *dictionary) native(dst net.Buffers) net.Buffers {
	const (
		ownDictionary = 1<<9 | 1<<10 // the block brings its words, and they replace any before
		keys32        = 2            // else the keys have 8 bits
		headerSize    = 16
	)
	if len(c.keys) == 0 {
		return dst
	}
	narrow, flags := len(c.index) <= 1<<8, int64(ownDictionary)
	if !narrow {
		flags |= keys32
	}
	c.encoded.reset()
	c.encoded.addInt64(flags)
	c.encoded.addInt64(int64(len(c.index)))
	c.encoded.addInt64(int64(len(c.keys)))
	buf := c.encoded.buf
	for _, key := range c.keys {
		if narrow {
			buf = append(buf, byte(key))
		} else {
			buf = le.AppendUint32(buf, key)
		}
	}
	c.encoded.buf = buf
	return append(dst, buf[:headerSize], c.words.buf, buf[headerSize:])
}

func (c *dictionary) reset() {
	clear(c.index)
	c.words.reset()
	c.keys, c.last = c.keys[:0], ""
}

// An array column is where each row's items end, then all the items.
type array struct {
	ends  *ends
	items column
}

func (c array) native(dst net.Buffers) net.Buffers { return c.items.native(c.ends.native(dst)) }

func (c array) reset() {
	c.ends.reset()
	c.ends.total = 0
	c.items.reset()
}

type ends struct {
	plain
	total int64
}

func (e *ends) add(items int) {
	e.total += int64(items)
	e.addInt64(e.total)
}
