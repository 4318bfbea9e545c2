package trimset

import (
	"fmt"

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
	if it.state == nil || b.hasher == nil {
		return
	}
	var shown []byte
	if reviewed := b.rawStates.Of(it.question); it.audit && reviewed.Audits || it.escalated && reviewed.Escalations {
		shown = it.shown()
	}
	it.text = append(it.text[:len(it.text)-1], it.state.hashMembers(b.hasher)...)
	if shown != nil {
		it.text = fmt.Appendf(it.text, `,"raw_state":%s`, shown)
	}
	it.text, it.state = append(it.text, '}'), nil
}

// shown returns the state as it would be sent. One that does not fit would get
// its whole batch refused.
func (it *item) shown() []byte {
	if it.state == nil || !it.audit && !it.escalated {
		return nil
	}
	shown := it.state.shown()
	if len(it.text)+recordExtras+len(it.question.Definition())+len(shown) > maxBatchBytes {
		return nil
	}
	return shown
}

// size returns the most bytes that it will take in a batch, apart from its definition.
func (it *item) size() int { return len(it.text) + len(it.shown()) + recordExtras }

// weight returns about the memory that it holds.
func (it *item) weight() int {
	n := len(it.text)
	if it.state != nil {
		n += len(it.state.hashed)
	}
	if it.question != nil {
		n += len(it.question.Definition())
	}
	return n
}
