package wire

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"trimset.dev/trimset/wire/injson"
)

var (
	errNoQuestions   = errors.New("no questions")
	errManyQuestions = fmt.Errorf("more than %d questions", MaxQuestions)
	errLongModel     = fmt.Errorf("the model's name has more than %d characters", MaxModelLen)
)

// A Request is the body of a call to a model, read in place. Its slices are
// valid until the body changes or Read is called again.
type Request struct {
	State     []byte // JSON; nil when absent or null
	Questions []byte // JSON, for ParseQuestions. Equal bytes parse alike, so they can key a cache.
	Model     []byte // text; empty when absent

	s injson.Scanner
}

// Read checks that body is JSON and finds the parts of the request in it.
func (r *Request) Read(f Format, body []byte) error {
	stateKey := "state"
	if f == OpenAIDecisions {
		stateKey = "input"
	}
	r.State, r.Questions, r.Model = nil, nil, nil
	s := &r.s
	s.Reset(body)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case stateKey:
			r.State = s.Raw()
		case "questions":
			r.Questions = s.Raw()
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

func longerThan(text []byte, characters int) bool {
	return len(text) > characters && utf8.RuneCount(text) > characters
}

// Asked is a question under the name that a request gave it.
type Asked struct {
	Name string
	// Question is nil when the request's question is of an unknown type or
	// breaks a limit. It keeps its place so that the others keep theirs.
	Question *Question
}

// ParseQuestions parses [Request.Questions], in the request's order. The
// result does not refer to raw.
func ParseQuestions(f Format, raw []byte) ([]Asked, error) {
	s := injson.New(raw)
	var asked []Asked
	if f == OpenAIDecisions {
		for more := s.Enter('['); more && len(asked) <= MaxQuestions; more = s.Next(']') {
			asked = append(asked, readAsked(s, f, nil))
		}
	} else {
		places := make(map[string]int)
		for more := s.Enter('{'); more && len(asked) <= MaxQuestions; more = s.Next('}') {
			a := readAsked(s, f, s.Key())
			if i, repeated := places[a.Name]; repeated {
				asked[i] = a
				continue
			}
			places[a.Name] = len(asked)
			asked = append(asked, a)
		}
	}
	switch err := s.Finish(); {
	case len(asked) > MaxQuestions:
		return nil, errManyQuestions
	case err != nil:
		return nil, err
	case len(asked) == 0:
		return nil, errNoQuestions
	}
	return asked, nil
}

// readAsked reads one question. Its lists mean nothing until its type is known,
// and members come in any order, so they are set aside and read last.
func readAsked(s *injson.Scanner, f Format, name []byte) Asked {
	d := draft{typ: Choice}
	var lists questionLists
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch key := s.Key(); {
		case string(key) == "type" && s.Peek() == 'n':
			s.Skip()
			d.typ = Choice
		case string(key) == "type":
			d.typ = typeNamed(s.Text())
		case string(key) == "instructions":
			d.instructions = s.Raw()
		case string(key) == "name" && f == OpenAIDecisions:
			name = s.Text()
		default:
			lists.keep(key, s.Raw())
		}
	}
	if d.instructions == nil {
		d.instructions = append(injson.AppendQuoted([]byte(`{"$name":`), name), '}')
	}
	if f == OpenAIDecisions {
		lists.readOpenAI(&d)
	} else {
		lists.readSystemOne(&d)
	}
	asked := Asked{Name: string(name)}
	if q, err := d.build(); err == nil && !q.IsFamily() && !longerThan(name, MaxNameLen) {
		asked.Question = q
	}
	return asked
}

// questionLists holds the members in which vendors list a question's answers.
type questionLists struct {
	criteria, options, choices, levels []byte
}

func (l *questionLists) keep(key, value []byte) {
	switch string(key) {
	case "criteria":
		l.criteria = value
	case "options":
		l.options = value
	case "choices":
		l.choices = value
	case "levels":
		l.levels = value
	}
}

func (l *questionLists) readOpenAI(d *draft) {
	switch d.typ {
	case Choice:
		d.readEntries(injson.New(l.choices))
	case Score:
		d.readEntries(injson.New(l.levels))
	}
}

func (l *questionLists) readSystemOne(d *draft) {
	s := injson.New(l.criteria)
	switch d.typ {
	case Noul:
		d.readMeanings(s)
	case Score:
		for more := s.Enter('['); more; more = s.Next(']') {
			d.add(entry{description: s.Raw()})
		}
	case Choice:
		for more := s.Enter('{'); more; more = s.Next('}') {
			e := entry{option: StringLabel(string(s.Key())), description: s.Raw()}
			if i := slices.IndexFunc(d.entries, func(old entry) bool { return old.option == e.option }); i >= 0 {
				d.entries[i] = e
			} else {
				d.add(e)
			}
		}
		if len(d.entries) > 0 {
			return
		}
		s.Reset(l.options)
		for more := s.Enter('['); more; more = s.Next(']') {
			d.add(entry{option: readLabel(s)})
		}
	}
}
