package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire/injson"
)

// AppendCanonical appends the canonical form of the JSON in src to dst: every
// string and key in Unicode NFC, written as RFC 8785 says. Of two equal keys
// the last counts. On an error dst is returned as it was.
func AppendCanonical(dst, src []byte) ([]byte, error) { return injson.AppendCanonical(dst, src) }

// ProjectKey derives the key of a project's state hashes from the operator's
// secret.
func ProjectKey(secret string, project uuid.UUID) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(project.String()))
	return mac.Sum(nil)
}

// A StateHasher hashes one project's states. It is safe for concurrent use.
type StateHasher struct {
	keyed sync.Pool // of *keyedHash
}

type keyedHash struct {
	mac   hash.Hash
	state injson.Document
	buf   [hashBatch + injson.MaxOverrun]byte
}

// hashBatch is how much of a state's canonical form is gathered for each write
// to the hash. No more than that ever exists at once.
const hashBatch = 4 << 10

// NewStateHasher returns a hasher for a key from [ProjectKey] or a bundle.
func NewStateHasher(key []byte) *StateHasher {
	key = slices.Clone(key)
	return &StateHasher{keyed: sync.Pool{New: func() any {
		return &keyedHash{mac: hmac.New(sha256.New, key)}
	}}}
}

// Sum returns the HMAC-SHA-256 of the canonical form of state, which is JSON.
// An empty state counts as null.
func (h *StateHasher) Sum(state []byte) (sum [sha256.Size]byte, err error) {
	k := h.acquire()
	defer h.release(k)
	k.state.Parse(orNull(state))
	if sum, err = k.sum(nil); err != nil {
		return sum, fmt.Errorf("hashing a state: %w", err)
	}
	return sum, nil
}

func (h *StateHasher) acquire() *keyedHash { return h.keyed.Get().(*keyedHash) }

func (h *StateHasher) release(k *keyedHash) {
	k.state.Release()
	h.keyed.Put(k)
}

// sum hashes the state, inside the object that before begins unless that is nil.
func (k *keyedHash) sum(before []byte) (sum [sha256.Size]byte, err error) {
	k.mac.Reset()
	if before != nil {
		k.mac.Write(before)
	}
	rest, err := k.state.AppendCanonical(k.buf[:0], hashBatch, k.mac)
	if err != nil {
		return sum, err
	}
	if before != nil {
		rest = append(rest, afterState...)
	}
	k.mac.Write(rest)
	return [sha256.Size]byte(k.mac.Sum(k.buf[:0])), nil
}

var null = []byte("null")

func orNull(value []byte) []byte {
	if len(value) == 0 {
		return null
	}
	return value
}

// AppendID appends id.String() to dst, with no allocation of its own.
func AppendID(dst []byte, id uuid.UUID) []byte {
	dst = append(dst, "00000000-0000-0000-0000-000000000000"...)
	text := dst[len(dst)-36:]
	second, third := hexWord(id[4:]), hexWord(id[8:])
	binary.BigEndian.PutUint64(text, hexWord(id[:]))
	binary.BigEndian.PutUint32(text[9:], uint32(second>>32))
	binary.BigEndian.PutUint32(text[14:], uint32(second))
	binary.BigEndian.PutUint32(text[19:], uint32(third>>32))
	binary.BigEndian.PutUint32(text[24:], uint32(third))
	binary.BigEndian.PutUint64(text[28:], hexWord(id[12:]))
	return dst
}

// hexWord returns the eight hex digits of the first four bytes of b.
func hexWord(b []byte) uint64 {
	const each = 0x0101010101010101
	w := uint64(binary.BigEndian.Uint32(b))
	w = (w | w<<16) & 0x0000FFFF0000FFFF
	w = (w | w<<8) & 0x00FF00FF00FF00FF
	w = (w | w<<4) & (each * 0xF)
	letters := (w + each*6) >> 4 & each
	return w + each*'0' + letters*('a'-'0'-10)
}

// NewDecisionID returns a UUIDv7 for the time t. The twelve bits after the
// milliseconds hold their fraction, so ids sort as their times do.
func NewDecisionID(t time.Time) uuid.UUID {
	const version, variant = 7 << 12, 2 << 62
	fraction := uint64(t.Nanosecond()%1e6) << 12 / 1e6
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], uint64(t.UnixMilli())<<16|version|fraction)
	binary.BigEndian.PutUint64(id[8:], variant|rand.Uint64()>>2)
	return id
}
