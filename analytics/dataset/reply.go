package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// wholeRow stands for the column of a reply that is a row's whole object.
const wholeRow = -1

// replies reads a model's whole replies, as the proxy does.
type replies struct {
	column int
	name   string // of the answer
	reader wire.Reply
}

func (r *replies) body(row sheet.Row) []byte {
	if r.column == wholeRow {
		return []byte(row.Object())
	}
	return row.Nested(r.column)
}

// A namedAnswer is one member of a reply's answers.
type namedAnswer struct {
	name string
	text []byte
}

// answersOf returns those of a reply, which gateways may have wrapped in "result".
func answersOf(body []byte) (answers []namedAnswer, format wire.Format) {
	for range 3 {
		list := member(body, "answers")
		if list == nil {
			body = member(body, "result")
			continue
		}
		s := injson.New(list)
		if s.Peek() == '{' {
			for more := s.Enter('{'); more; more = s.Next('}') {
				answers = append(answers, namedAnswer{string(s.Key()), s.Raw()})
			}
			return answers, wire.SystemOne
		}
		for more := s.Enter('['); more; more = s.Next(']') {
			text := s.Raw()
			answers = append(answers, namedAnswer{cmp.Or(textOf(text, "name"), strconv.Itoa(len(answers))), text})
		}
		return answers, wire.OpenAIDecisions
	}
	return nil, ""
}

// member returns a member of an object as it is written, or nil.
func member(object []byte, name string) []byte {
	s := injson.New(object)
	for more := s.Enter('{'); more; more = s.Next('}') {
		if string(s.Key()) == name {
			return s.Raw()
		}
		s.Skip()
	}
	return nil
}

func textOf(object []byte, name string) string {
	return string(injson.New(member(object, name)).Text())
}

// answer returns the row's answer to the question, or nil.
func (r *replies) answer(row sheet.Row) []byte {
	answers, _ := answersOf(r.body(row))
	if i := slices.IndexFunc(answers, func(a namedAnswer) bool { return a.name == r.name }); i >= 0 {
		return answers[i].text
	}
	return nil
}

// call returns the model that a reply names, and the answer's share of the cost that it states, which is negative for none.
func (r *replies) call(row sheet.Row) (model string, cost float64) {
	body := r.body(row)
	answers, format := answersOf(body)
	if len(answers) == 0 || r.reader.Read(format, body, nil) != nil {
		return "", -1
	}
	return string(r.reader.Model), r.reader.Usage.CostUSD / float64(len(answers))
}

// replyForm returns nil unless one of some columns holds replies.
func (a *Answers) replyForm(columns []int) (*form, error) {
	var found []*replies
	var names []string
	for _, column := range columns {
		r, before := &replies{column: column}, len(found)
		for _, row := range a.sample {
			answers, _ := answersOf(r.body(row))
			for _, answer := range keep(answers, func(a namedAnswer) bool { return typeOfAnswer(a.text) != "" }) {
				found = append(found[:before], r)
				if !slices.Contains(names, answer.name) && len(names) < wire.MaxQuestions {
					names = append(names, answer.name)
				}
			}
		}
		if len(found) > 0 && column == wholeRow {
			break
		}
	}
	switch name := cmp.Or(a.set.Answer, a.set.Name); {
	case len(found) == 0:
		return nil, nil
	case len(found) > 1:
		return nil, fmt.Errorf("both %.40q and %.40q hold replies; say which to read with %s", a.heading(found[0].column), a.heading(found[1].column), a.name("p-column"))
	case a.set.Logits:
		return nil, fmt.Errorf("replies hold probabilities; leave out %s", a.name("logits"))
	case slices.Contains(names, name):
		found[0].name = name
	case len(names) == 1 && a.set.Answer == "":
		found[0].name = names[0]
	default:
		return nil, fmt.Errorf("the replies answer %.40q, and not %.40q; say which to read with %s", few(names), name, a.name("answer"))
	}
	return a.formOf(found[0])
}

func (a *Answers) formOf(r *replies) (*form, error) {
	q, keys, err := a.questionOf(r)
	if err != nil {
		return nil, err
	}
	f := &form{columns: []int{r.column}, keys: keys, typ: q.Type(), replies: r, as: fmt.Sprintf("a model's reply, of which the answer %.40q", r.name)}
	if r.column == wholeRow {
		f.columns = keep([]int{a.sheet.Column("answers"), a.sheet.Column("result")}, func(c int) bool { return c >= 0 })
	}
	f.read = func(row sheet.Row, values []float64) error {
		text := r.answer(row)
		switch answer := wire.ParseAnswer(q, text); {
		case text == nil:
			return row.Errorf(r.column, "the reply has no answer %.40q", r.name)
		case answer.Refusal:
			return errLeftOut
		case answer.Valid():
			copy(values, answer.Probabilities)
			return nil
		case keys == nil:
			return row.Errorf(r.column, "the answer %.40q has no probability of yes", r.name)
		}
		return row.Errorf(r.column, "the answer %.40q does not have probabilities for %.40q that add up to 1", r.name, few(keys))
	}
	return f, nil
}

// questionOf returns a question that the replies answer, and the names of its options or levels.
func (a *Answers) questionOf(r *replies) (q *wire.Question, keys []string, err error) {
	var text []byte
	for _, row := range a.sample {
		text = r.answer(row)
		if typeOfAnswer(text) != "" {
			break
		}
	}
	t := typeOfAnswer(text)
	if q := a.listed(); q != nil && wire.ParseAnswer(q, text).Valid() {
		return q, namings(q)[0], nil
	}
	var values []wire.Label
	s := injson.New(member(text, "probabilities"))
	if s.Peek() == '{' {
		for more := s.Enter('{'); more; more = s.Next('}') {
			values = append(values, wire.StringLabel(string(s.Key())))
			s.Skip()
		}
	} else {
		for more := s.Enter('['); more; more = s.Next(']') {
			var value wire.Label
			_ = value.UnmarshalJSON(member(s.Raw(), "value")) // With none, the question cannot be defined.
			values = append(values, value)
		}
	}
	for i, value := range values {
		switch t {
		case wire.Score:
			keys = append(keys, cmp.Or(textOf(member(text, "legend"), strconv.Itoa(i)), strconv.Itoa(i)))
		case wire.Choice:
			keys = append(keys, value.String())
		}
	}
	if t == wire.Choice {
		q, err = define(t, r.name, nil, values)
	} else {
		q, err = define(t, r.name, nil, keys)
	}
	return q, keys, err
}

// typeOfAnswer returns "" for what is no answer, or a refusal.
func typeOfAnswer(text []byte) wire.Type {
	stated := cmp.Or(textOf(text, "type"), textOf(text, "kind"))
	switch has := func(name string) bool { return member(text, name) != nil }; {
	case stated != "":
		return wire.TypeNamed(stated)
	case has("noul") || has("probability"):
		return wire.Noul
	case has("probabilities") && has("score"):
		return wire.Score
	case has("probabilities"):
		return wire.Choice
	}
	return ""
}
