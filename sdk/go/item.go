package trimset

import (
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	maxBatchBytes = 1<<20 - 1024 // with room for the envelope
	recordExtras  = 256          // bytes for a state's hash and a definition's id
)

// A kind is what an item is, and the name of the list that it is sent in.
type kind string

const (
	records  kind = "records"
	actions  kind = "actions"
	outcomes kind = "outcomes"
)

// An item waits to be sent.
type item struct {
	kind             kind
	text             []byte // a JSON object
	question         *wire.Question
	state            *state // held only until the item is sealed
	audit, escalated bool
	number           int
}

// A state is shared by the records of a call, and hashed once for all of them.
type state struct {
	json []byte
	once sync.Once
	hash string // as members of a record, or empty if it has none
}

func newItem(k kind, document any) (item, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return item{}, fmt.Errorf("encoding %s: %w", k, err)
	}
	return item{kind: k, text: text}, nil
}

// recordItem takes a nil state for a record that has none to hash.
func recordItem(r *wire.Record, definition *wire.Question, s *state) (item, error) {
	r.TS = r.TS.UTC()
	if r.Tags == nil {
		r.Tags = map[string]string{}
	}
	// These take the place of the record's own members, so that seal can add them.
	it, err := newItem(records, struct {
		*wire.Record
		Hash *string `json:"state_hash,omitempty"`
		Alg  *string `json:"state_hash_alg,omitempty"`
	}{r, r.StateHash, r.StateHashAlg})
	it.question, it.state = definition, s
	it.audit, it.escalated = r.Audit, r.Verdict != nil && *r.Verdict == string(gate.Escalate)
	return it, err
}

// seal adds the state's hash, and the state if a reviewer will want it. Without
// a bundle, that has to wait.
func (it *item) seal(b *bundle) {
	s := it.state
	if s == nil || b.hasher == nil {
		return
	}
	s.once.Do(func() {
		if sum, err := b.hasher.Sum(s.json); err == nil { // The decision is worth more than its hash.
			s.hash = fmt.Sprintf(`,"state_hash":"%x","state_hash_alg":%q`, sum, wire.StateHashAlg)
		}
	})
	reviewed := b.rawStates.Of(it.question)
	wanted := (it.audit && reviewed.Audits || it.escalated && reviewed.Escalations) && it.stateFits()
	it.text = append(it.text[:len(it.text)-1], s.hash...)
	if wanted {
		it.text = fmt.Appendf(it.text, `,"raw_state":%s`, s.json)
	}
	it.text, it.state = append(it.text, '}'), nil
}

// stateFits reports whether the state can be sent. One that is too large, too
// deep or not UTF-8 would get its whole batch refused.
func (it *item) stateFits() bool {
	if it.size()+len(it.question.Definition()) > maxBatchBytes || len(it.state.json) == 0 || !utf8.Valid(it.state.json) {
		return false
	}
	_, err := wire.AppendCanonical(nil, slices.Concat([]byte("[[["), it.state.json, []byte("]]]"))) // as deep as in a batch
	return err == nil
}

// size returns the most bytes that it will take in a batch, apart from its definition.
func (it *item) size() int {
	n := len(it.text) + recordExtras
	if it.state != nil && (it.audit || it.escalated) {
		n += len(it.state.json)
	}
	return n
}

// weight returns about the memory that it holds.
func (it *item) weight() int {
	n := len(it.text)
	if it.state != nil {
		n += len(it.state.json)
	}
	if it.question != nil {
		n += len(it.question.Definition())
	}
	return n
}
