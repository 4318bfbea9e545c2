package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"unicode/utf8"

	"trimset.dev/trimset/wire/injson"
)

var (
	errNoQuestions = errors.New("no questions")
	errLongModel   = fmt.Errorf("the model's name has more than %d characters", MaxModelLen)
)

// A Request is the body of a call to a model, read in place. Its slices are
// valid until the body changes or Read is called again.
type Request struct {
	State     []byte // JSON; nil when absent or null
	Questions []byte // JSON, for ParseQuestions. Equal bytes parse alike, so they can key a cache.
	Model     []byte // text; empty when absent

	// StateHash is what [StateHasher.Sum] returns for State. Hashed is false if
	// Sum would fail, or the request was not read by ReadAndHash.
	StateHash [sha256.Size]byte
	Hashed    bool

	s injson.Scanner
	// known is a copy of the last questions, which an application tends to ask
	// again. Comparing with it is many times quicker than checking them anew.
	known []byte
}

// maxKnown is the size of the largest questions that a Request keeps.
const maxKnown = 32 << 10

// Read checks that body is JSON and finds the parts of the request in it.
func (r *Request) Read(f Format, body []byte) error { return r.read(f, body, nil) }

// ReadAndHash is Read, and also hashes the state. That saves a pass over it.
func (r *Request) ReadAndHash(f Format, body []byte, h *StateHasher) error {
	k := h.acquire()
	defer h.release(k)
	if err := r.read(f, body, &k.state); err != nil {
		return err
	}
	if r.State == nil {
		k.state.Parse(null)
	}
	sum, err := k.sum()
	r.StateHash, r.Hashed = sum, err == nil
	return nil
}

// read indexes the state in state, unless that is nil.
func (r *Request) read(f Format, body []byte, state *injson.Document) error {
	stateKey := "state"
	if f == OpenAIDecisions {
		stateKey = "input"
	}
	*r = Request{s: r.s, known: r.known}
	s := &r.s
	s.Reset(body)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case stateKey:
			if state != nil {
				r.State = state.Read(s)
			} else {
				r.State = s.Raw()
			}
		case "questions":
			r.Questions = r.readQuestions()
		case "model":
			r.Model = s.Text()
		default:
			s.Skip()
		}
	}
	switch err := s.Finish(); {
	case err != nil:
		return err
	case r.Questions == nil:
		return errNoQuestions
	case longerThan(r.Model, MaxModelLen):
		return errLongModel
	}
	return nil
}

func (r *Request) readQuestions() []byte {
	if raw := r.s.AcceptRaw(r.known); raw != nil {
		return raw
	}
	raw := r.s.Raw()
	if 0 < len(raw) && len(raw) <= maxKnown && (raw[0] == '{' || raw[0] == '[') {
		r.known = append(r.known[:0], raw...)
	}
	return raw
}

func longerThan(text []byte, characters int) bool {
	return len(text) > characters && utf8.RuneCount(text) > characters
}
