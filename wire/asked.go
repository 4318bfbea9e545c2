package wire

import (
	"fmt"

	"trimset.dev/trimset/wire/injson"
)

var errManyQuestions = fmt.Errorf("more than %d questions", MaxQuestions)

// Asked is a question under the name that a request gave it.
type Asked struct {
	Name string
	// Question is nil when the request's question is of an unknown type or
	// breaks a limit. It keeps its place so that the others keep theirs.
	Question *Question
}

// Size returns about the most bytes that parsed questions hold, together with a
// [Reply] to them. Short options make that many times what they were parsed from.
func Size(asked []Asked) int {
	const perQuestion, perOption = 512, 32
	size := 0
	for _, a := range asked {
		size += perQuestion + len(a.Name)
		if q := a.Question; q != nil {
			// Instructions are held again by the family, and an option by its
			// label and its action.
			size += 4*len(q.definition) + perOption*len(q.labels)
		}
	}
	return size
}

// ParseQuestions parses [Request.Questions], in the request's order. The
// result does not refer to raw.
func ParseQuestions(f Format, raw []byte) ([]Asked, error) {
	s := injson.New(raw)
	sent := make([]sentQuestion, 0, 4)
	if f == OpenAIDecisions {
		for more := s.Enter('['); more && len(sent) <= MaxQuestions; more = s.Next(']') {
			sent = append(sent, readSent(s, f, nil))
		}
	} else {
		places := make(map[string]int)
		for more := s.Enter('{'); more && len(sent) <= MaxQuestions; more = s.Next('}') {
			q := readSent(s, f, s.Key())
			if i, repeated := places[string(q.name)]; repeated {
				sent[i] = q
				continue
			}
			places[string(q.name)] = len(sent)
			sent = append(sent, q)
		}
	}
	switch err := s.Finish(); {
	case len(sent) > MaxQuestions:
		return nil, errManyQuestions
	case err != nil:
		return nil, err
	case len(sent) == 0:
		return nil, errNoQuestions
	}

	d := newDraft()
	defer d.release()
	asked := make([]Asked, len(sent))
	for i := range sent {
		asked[i] = Asked{Name: string(sent[i].name), Question: sent[i].build(f, d)}
	}
	return asked, nil
}

// A sentQuestion holds a question's members as a request has them. Its lists
// mean nothing until its type is known, and a later question may replace it, so
// nothing is made of them until all have been read.
type sentQuestion struct {
	name                               []byte // text
	typ                                Type
	instructions                       []byte
	criteria, options, choices, levels []byte
}

func readSent(s *injson.Scanner, f Format, name []byte) sentQuestion {
	q := sentQuestion{name: name, typ: Choice}
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch key := s.Key(); {
		case string(key) == "type" && s.Peek() == 'n':
			s.Skip()
			q.typ = Choice
		case string(key) == "type":
			q.typ = typeNamed(s.Text())
		case string(key) == "name" && f == OpenAIDecisions:
			q.name = s.Text()
		case string(key) == "instructions":
			q.instructions = s.Raw()
		case string(key) == "criteria":
			q.criteria = s.Raw()
		case string(key) == "options":
			q.options = s.Raw()
		case string(key) == "choices":
			q.choices = s.Raw()
		case string(key) == "levels":
			q.levels = s.Raw()
		default:
			s.Skip()
		}
	}
	return q
}

// build returns the question, or nil if it is not one that can be asked.
func (q *sentQuestion) build(f Format, d *draft) *Question {
	if longerThan(q.name, MaxNameLen) {
		return nil
	}
	d.reset()
	d.typ, d.instructions = q.typ, q.instructions
	if d.instructions == nil {
		d.instructions = append(injson.AppendQuoted([]byte(`{"$name":`), q.name), '}')
	}
	switch {
	case f != OpenAIDecisions:
		q.readSystemOne(d)
	case q.typ == Choice:
		d.readEntries(injson.New(q.choices))
	case q.typ == Score:
		d.readEntries(injson.New(q.levels))
	}
	if q.typ == Choice && len(d.entries) == 0 {
		return nil
	}
	built, _ := d.build() // A call is relayed whatever is wrong with its questions.
	return built
}

func (q *sentQuestion) readSystemOne(d *draft) {
	s := injson.New(q.criteria)
	switch q.typ {
	case Noul:
		d.readMeanings(s)
	case Score:
		for more := s.Enter('['); more && !d.full(); more = s.Next(']') {
			d.add(entry{description: s.Raw()})
		}
	case Choice:
		for more := s.Enter('{'); more && !d.full(); more = s.Next('}') {
			d.put(entry{option: textLabel(s.Key()), description: s.Raw()})
		}
		if len(d.entries) > 0 {
			return
		}
		s.Reset(q.options)
		for more := s.Enter('['); more && !d.full(); more = s.Next(']') {
			d.add(entry{option: readLabel(s)})
		}
	}
}
