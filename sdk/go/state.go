package trimset

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"trimset.dev/trimset/wire"
)

// A state is shared by the records of a call, and hashed once for all of them.
type state struct {
	hashed []byte // JSON, with the digests of the request's images
	own    []byte // JSON, without them

	once sync.Once
	hash string
}

func newState(r *wire.Request) *state {
	s := &state{hashed: r.StateWithParts()}
	s.own = s.hashed
	if len(s.hashed) != len(r.State) {
		s.own = bytes.Clone(r.State)
	}
	return s
}

// hashMembers returns what a record says of the hash. That is nothing if there
// is none, since the decision is worth more.
func (s *state) hashMembers(hasher *wire.StateHasher) string {
	s.once.Do(func() {
		if sum, err := hasher.Sum(s.hashed); err == nil {
			s.hash = fmt.Sprintf(`,"state_hash":"%x","state_hash_alg":%q`, sum, wire.StateHashAlg)
		}
	})
	return s.hash
}

// shown returns JSON for a reviewer, less the content of files. It is nil if a
// batch could not hold it, for being too deep or not UTF-8.
func (s *state) shown() []byte {
	text := wire.AppendWithoutFiles(nil, s.own)
	asDeepAsInABatch := slices.Concat([]byte("[[["), text, []byte("]]]"))
	if _, err := wire.AppendCanonical(nil, asDeepAsInABatch); err != nil || !utf8.Valid(text) {
		return nil
	}
	return text
}
