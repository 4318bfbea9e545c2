package sink

import (
	"math"

	"github.com/ClickHouse/ch-go/proto"
)

// A dictionary is a LowCardinality(String) column. It borrows the strings that
// it is given until it is reset.
//
// proto.ColLowCardinality hashes every value, which adds 0.45 µs to a row in
// BenchmarkRecordAndDeliver: over a tenth of the gateway's CPU for a call with 20
// questions. Calls repeat their questions in order, so this first tries the word
// that followed the last one before. The encoding is still the library's.
type dictionary struct {
	proto.ColLowCardinalityRaw
	index   proto.ColStr
	keys    map[string]int
	entries []entry // by key
	last    int     // the newest row's key
}

type entry struct {
	word string
	next int // the key that last came after this one
}

func newDictionary() *dictionary {
	c := &dictionary{keys: map[string]int{}}
	c.Index = &c.index
	return c
}

func (c *dictionary) Append(word string) {
	if len(c.entries) == 0 {
		c.define(word)
	}
	key := c.entries[c.last].next
	if c.entries[key].word != word {
		key = c.define(word)
		c.entries[c.last].next = key
	}
	c.last = key
	c.AppendKey(key)
}

// define returns the key of word, and gives it one if it has none.
func (c *dictionary) define(word string) int {
	key, known := c.keys[word]
	if known {
		return key
	}
	key = len(c.entries)
	c.keys[word] = key
	c.entries = append(c.entries, entry{word: word, next: key})
	c.index.Append(word)
	if key == math.MaxUint8+1 {
		c.Key = proto.KeyUInt32
		for _, narrow := range c.Keys8 {
			c.AppendKey(int(narrow))
		}
	}
	return key
}

func (c *dictionary) Reset() {
	c.ColLowCardinalityRaw.Reset()
	clear(c.keys)
	clear(c.entries)
	c.Key, c.entries, c.last = proto.KeyUInt8, c.entries[:0], 0
}
