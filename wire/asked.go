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

// ParseQuestions parses the questions member of a request that has no context,
// in its order. The result does not refer to raw. For a whole request, use
// [Request.Asked].
func ParseQuestions(f Format, raw []byte) ([]Asked, error) { return parseQuestions(f, raw, nil) }

func parseQuestions(f Format, raw, context []byte) ([]Asked, error) {
	s := injson.New(raw)
	sent := make([]sentQuestion, 0, 4)
	if f == OpenAIDecisions || f == SGLang {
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
	case len(context) > MaxContextBytes/len(sent):
		return nil, errLongContext
	}

	d := newDraft()
	defer d.release()
	shared, assets := splitContext(context)
	asked := make([]Asked, len(sent))
	for i := range sent {
		q := sent[i].build(f, d, shared)
		if named := assetsNamedBy(q, assets); named != nil {
			q = sent[i].build(f, d, withAssets(shared, named))
		}
		asked[i] = Asked{Name: string(sent[i].name), Question: q}
	}
	if f == SGLang {
		dropNamesakes(asked)
	}
	return asked, nil
}

// dropNamesakes makes questions that share a name unusable, since an answer
// under that name could be to any of them.
func dropNamesakes(asked []Asked) {
	places := make(map[string]int, len(asked))
	for i, a := range asked {
		if earlier, repeated := places[a.Name]; repeated {
			asked[earlier].Question, asked[i].Question = nil, nil
		}
		places[a.Name] = i
	}
}

// A sentQuestion holds a question's members as a request has them. Its lists
// mean nothing until its type is known, and a later question may replace it, so
// nothing is made of them until all have been read.
type sentQuestion struct {
	name                               []byte // text
	typ                                Type
	instructions                       []byte
	criteria, options, choices, levels []byte
	yes, no                            []byte
}

func readSent(s *injson.Scanner, f Format, name []byte) sentQuestion {
	q := sentQuestion{name: name, typ: Choice}
	var typ, kind statedType
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch key := s.Key(); {
		case string(key) == "type":
			typ = readType(s)
		case string(key) == "kind":
			kind = readType(s)
		case string(key) == "name" && f == OpenAIDecisions, string(key) == "id" && f == SGLang:
			q.name = s.Text()
		case string(key) == "instructions" && f != SGLang, string(key) == "question" && f == SGLang:
			q.instructions = s.Raw()
		case string(key) == "criteria":
			q.criteria = s.Raw()
		case string(key) == "options":
			q.options = s.Raw()
		case string(key) == "choices":
			q.choices = s.Raw()
		case string(key) == "levels":
			q.levels = s.Raw()
		case string(key) == "yes":
			q.yes = s.Raw()
		case string(key) == "no":
			q.no = s.Raw()
		default:
			s.Skip()
		}
	}
	if stated := typ.or(kind); stated.given {
		q.typ = typeNamed(stated.name)
	}
	return q
}

// A statedType is the "type" of a question or an answer, or the "kind" that
// Bifrost has in its place.
type statedType struct {
	name  []byte
	given bool // and not null
}

func readType(s *injson.Scanner) statedType {
	given := s.Peek() != 'n'
	return statedType{name: s.Text(), given: given}
}

func (t statedType) or(other statedType) statedType {
	if t.given {
		return t
	}
	return other
}

// build returns the question, or nil if it is not one that can be asked.
func (q *sentQuestion) build(f Format, d *draft, context []byte) *Question {
	if longerThan(q.name, MaxNameLen) {
		return nil
	}
	d.reset()
	d.typ, d.context, d.instructions = q.typ, context, q.instructions
	if d.instructions == nil {
		d.instructions = append(injson.AppendQuoted([]byte(`{"$name":`), q.name), '}')
	}
	switch {
	case f == SGLang:
		q.readSGLang(d)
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
		d.readDescriptions(s)
	case Choice:
		for more := s.Enter('{'); more && !d.full(); more = s.Next('}') {
			d.put(entry{option: textLabel(s.Key()), description: s.Raw()})
		}
		for _, list := range [...][]byte{q.options, q.criteria} {
			if len(d.entries) > 0 {
				return
			}
			s.Reset(list)
			for more := s.Enter('['); more && !d.full(); more = s.Next(']') {
				d.add(entry{option: readLabel(s)})
			}
		}
	}
}

func (q *sentQuestion) readSGLang(d *draft) {
	switch q.typ {
	case Noul:
		d.yes, d.no = q.yes, q.no
	case Score:
		d.readDescriptions(injson.New(q.levels))
	case Choice:
		s := injson.New(q.options)
		for more := s.Enter('['); more && !d.full(); more = s.Next(']') {
			d.add(readNamedOption(s))
		}
	}
}

// readNamedOption reads {name, description}, or just a name.
func readNamedOption(s *injson.Scanner) (e entry) {
	if s.Peek() != '{' {
		return entry{option: readLabel(s)}
	}
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "name":
			e.option = readLabel(s)
		case "description":
			e.description = s.Raw()
		default:
			s.Skip()
		}
	}
	return e
}
