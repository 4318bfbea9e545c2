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

// maxPooled is the size of a state past which its buffer is not kept for reuse.
const maxPooled = 1 << 20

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
	mac hash.Hash
	buf []byte
}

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
	k := h.keyed.Get().(*keyedHash)
	if len(state) <= maxPooled {
		defer h.keyed.Put(k)
	}
	if k.buf, err = AppendCanonical(k.buf[:0], orNull(state)); err != nil {
		return sum, fmt.Errorf("hashing a state: %w", err)
	}
	k.mac.Reset()
	k.mac.Write(k.buf)
	k.buf = k.mac.Sum(k.buf[:0])
	return [sha256.Size]byte(k.buf), nil
}

var null = []byte("null")

func orNull(value []byte) []byte {
	if len(value) == 0 {
		return null
	}
	return value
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
