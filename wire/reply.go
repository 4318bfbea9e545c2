package wire

import (
	"errors"
	"slices"

	"trimset.dev/trimset/wire/injson"
)

var errNoAnswers = errors.New("no answers")

// maxWraps is how often gateways may have wrapped a reply in "result".
const maxWraps = 2

// maxKeptValues is the most probabilities that a Reply keeps room for once it
// is asked for fewer.
const maxKeptValues = 8 << 10

// A Reply is the body of a model's reply, read in place. Its slices are valid
// until the body changes or Read is called again.
type Reply struct {
	Model   []byte   // text; empty when absent
	Answers []Answer // one for each question asked, in the same order
	Usage   Usage

	s      injson.Scanner
	values []float64 // backs the answers' probabilities
	spaces [][]float64
	places map[string]int // of the questions by name, once an answer has come out of order
}

// Read checks that body is JSON and reads the answers to the questions asked.
// An answer that is missing or unusable is no error: it is just not valid.
func (r *Reply) Read(f Format, body []byte, asked []Asked) error {
	r.prepare(asked)
	for range maxWraps + 1 {
		answered, wrapped := r.readObject(f, body, asked)
		switch err := r.s.Finish(); {
		case err != nil:
			return err
		case answered && longerThan(r.Model, MaxModelLen):
			return errLongModel
		case answered:
			return nil
		case wrapped == nil:
			return errNoAnswers
		}
		body = wrapped
	}
	return errNoAnswers
}

// prepare gives each question room for its probabilities.
func (r *Reply) prepare(asked []Asked) {
	total := 0
	for _, a := range asked {
		if a.Question != nil {
			total += a.Question.Len()
		}
	}
	if cap(r.values) > max(total, maxKeptValues) {
		*r = Reply{}
	}
	clear(r.places)
	r.values = slices.Grow(r.values[:0], total)
	r.Answers = slices.Grow(r.Answers[:0], len(asked))[:len(asked)]
	r.spaces = r.spaces[:0]
	free := r.values[:total]
	for _, a := range asked {
		n := 0
		if a.Question != nil {
			n = a.Question.Len()
		}
		r.spaces, free = append(r.spaces, free[:n:n]), free[n:]
	}
}

// readObject reads one layer of a reply. It reports whether the answers are in
// that layer, and returns its "result" member.
func (r *Reply) readObject(f Format, body []byte, asked []Asked) (answered bool, wrapped []byte) {
	r.Model, r.Usage = nil, noUsage
	beside := noUsage // what some hosts state outside "usage"
	s := &r.s
	s.Reset(body)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "answers":
			clear(r.Answers)
			if f == OpenAIDecisions {
				answered = s.Peek() == '['
				r.readByPosition(asked)
			} else {
				answered = s.Peek() == '{'
				r.readByName(asked)
			}
		case "model":
			r.Model = s.Text()
		case "usage":
			r.Usage = readUsage(s)
		case "prompt_eval_cached_count":
			beside.CachedTokens = readTokens(s)
		case "providerMetadata", "provider_metadata":
			beside.CostUSD = readGatewayCost(s)
		case "result":
			wrapped = s.Raw()
		default:
			s.Skip()
		}
	}
	r.Usage = r.Usage.or(beside)
	return answered, wrapped
}

func (r *Reply) readByPosition(asked []Asked) {
	s := &r.s
	for i, more := 0, s.Enter('['); more; i, more = i+1, s.Next(']') {
		if i >= len(asked) {
			s.Skip()
			continue
		}
		var name []byte
		r.Answers[i] = readNamedAnswer(s, asked[i].Question, r.spaces[i], &name)
		if len(name) > 0 && string(name) != asked[i].Name && r.place(name, asked) >= 0 {
			r.Answers[i] = Answer{} // It says that it is to another of the questions.
		}
	}
}

func (r *Reply) readByName(asked []Asked) {
	s := &r.s
	for i, more := 0, s.Enter('{'); more; i, more = i+1, s.Next('}') {
		// Answers mostly come in the order of the questions.
		if name := s.Key(); i >= len(asked) || asked[i].Name != string(name) {
			i = r.place(name, asked)
		}
		if i < 0 {
			s.Skip()
			continue
		}
		r.Answers[i] = readAnswer(s, asked[i].Question, r.spaces[i])
		r.Answers[i].Refusal = false // these formats have none, so the type is unknown
	}
}

// place returns the index of the question with a name, or -1.
func (r *Reply) place(name []byte, asked []Asked) int {
	if r.places == nil {
		r.places = make(map[string]int, len(asked))
	}
	if len(r.places) == 0 {
		for i, a := range slices.Backward(asked) {
			r.places[a.Name] = i
		}
	}
	if i, ok := r.places[string(name)]; ok {
		return i
	}
	return -1
}
