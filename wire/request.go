package wire

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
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
	Questions []byte // JSON
	// Context is a JSON object of what else bears on the questions, or nil. Equal
	// Questions with an equal Context parse alike, so the two can key a cache.
	Context []byte
	Model   []byte // text; empty when absent

	// StateHash is what [StateHasher.Sum] returns for [Request.StateWithParts].
	// Hashed is false if Sum would fail, or the request was read with no hasher.
	StateHash [sha256.Size]byte
	Hashed    bool

	format Format
	// beforeState is what StateWithParts begins with, or nil if there are no parts.
	beforeState []byte

	s injson.Scanner
	// known is a copy of the last questions, which an application tends to ask
	// again. Comparing with it is many times quicker than checking them anew.
	known []byte
}

// maxKnown is the size of the largest questions that a Request keeps.
const maxKnown = 32 << 10

// extras are the members of a request that few have, as JSON.
type extras struct {
	input          []byte
	assets, images []byte
	context        [len(contextMembers)][]byte
}

// Read checks that body is JSON and finds the members of the request in it.
func (r *Request) Read(f Format, body []byte) error { return r.ReadWithParts(f, body, nil, nil) }

// ReadAndHash is Read, and also hashes the state. That saves a pass over it.
func (r *Request) ReadAndHash(f Format, body []byte, h *StateHasher) error {
	return r.ReadWithParts(f, body, nil, h)
}

// ReadWithParts is ReadAndHash for the results of [SplitParts]. With a nil
// hasher, the state is not hashed.
func (r *Request) ReadWithParts(f Format, body []byte, parts []Part, h *StateHasher) error {
	if h == nil {
		return r.read(f, body, parts, nil)
	}
	k := h.acquire()
	defer h.release(k)
	if err := r.read(f, body, parts, &k.state); err != nil {
		return err
	}
	if r.State == nil {
		k.state.Parse(null)
	}
	sum, err := k.sum(r.beforeState)
	r.StateHash, r.Hashed = sum, err == nil
	return nil
}

// ModelOf returns the text of the "model" in the body of a request of any format,
// or nil. It is for choosing an upstream, so it lets faults in the rest pass.
func ModelOf(body []byte) []byte { return textMember(body, "model") }

// Asked parses the request's questions, each with its context. The result does
// not refer to the body.
func (r *Request) Asked() ([]Asked, error) { return parseQuestions(r.format, r.Questions, r.Context) }

// StateWithParts returns a copy of the JSON that the state's hash is made of.
// That is State, unless the request has images or other parts. Then it is
// {"assets", "parts", "state"}, with the SHA-256 of each.
func (r *Request) StateWithParts() []byte {
	if r.beforeState == nil {
		return bytes.Clone(r.State)
	}
	return slices.Concat(r.beforeState, orNull(r.State), afterState)
}

// read indexes the state in state, unless that is nil.
func (r *Request) read(f Format, body []byte, parts []Part, state *injson.Document) error {
	var x extras
	err := r.readObject(f, body, state, &x)
	if err == nil && r.Questions == nil && x.input != nil {
		// Cloudflare has the model outside, and the rest of the request in "input".
		model, input := bytes.Clone(r.Model), x.input
		x = extras{}
		err = r.readObject(f, input, state, &x)
		if len(model) > 0 {
			r.Model = model
		}
	}
	switch {
	case err != nil:
		return err
	case r.Questions == nil:
		return errNoQuestions
	case longerThan(r.Model, MaxModelLen):
		return errLongModel
	}

	var assets []byte
	if x.assets != nil || x.images != nil || len(parts) > 0 {
		assets, r.beforeState, err = digestParts(parts, x.assets, x.images)
	}
	r.Context = joinContext(&x.context, assets)
	return err
}

func (r *Request) readObject(f Format, body []byte, state *injson.Document, x *extras) error {
	stateKey := "state"
	if f == OpenAIDecisions || f == SGLang {
		stateKey = "input"
	}
	*r = Request{format: f, s: r.s, known: r.known}
	s := &r.s
	s.Reset(body)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch key := s.Key(); string(key) {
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
			x.keep(key, s.Raw())
		}
	}
	if stateKey == "input" {
		x.input = r.State
	}
	return s.Finish()
}

func (x *extras) keep(key, value []byte) {
	switch string(key) {
	case "input":
		x.input = value
	case "assets":
		x.assets = value
	case "images":
		x.images = value
	}
	for i, name := range contextMembers {
		if string(key) == name {
			x.context[i] = value
		}
	}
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
