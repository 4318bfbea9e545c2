// Package definition reads the file in which a user gives a question: a whole request,
// its questions, one of those, or a question/1 document.
package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

var errUnreadable = errors.New("must hold one question as your requests have it, a whole request, or a question/1 document")

// A Definition is a question as an application asks it.
type Definition struct {
	Question *wire.Question
	Name     string          // that it is asked under
	Model    string          // that the request names, or ""
	Request  json.RawMessage // with that question alone and no state; nil for a question/1 document
}

type object = map[string]json.RawMessage

// Parse reads the question with a name, or the only one if name is empty. One that the file does not name is called name, or else otherwise.
func Parse(text []byte, name, otherwise string) (*Definition, error) {
	var request object
	if json.Unmarshal(text, new([]object)) == nil {
		request = object{"questions": text}
	} else if json.Unmarshal(text, &request) != nil {
		return nil, errors.New("must hold one JSON object")
	}
	if request["schema"] != nil {
		q, err := wire.ParseQuestion(text)
		return &Definition{Question: q, Name: cmp.Or(name, otherwise)}, err
	}
	var inner object // Cloudflare has all but the model in "input".
	if request["questions"] == nil && json.Unmarshal(request["input"], &inner) == nil && inner["questions"] != nil {
		d, err := narrow(inner, name)
		if err == nil {
			request["input"] = d.Request
			_ = json.Unmarshal(request["model"], &d.Model) // It may name none.
			d.Request, err = json.Marshal(request)
		}
		return d, err
	}
	if request["questions"] == nil {
		questions, err := asQuestions(request, text, cmp.Or(name, otherwise))
		if err != nil {
			return nil, err
		}
		request = object{"questions": questions}
	}
	return narrow(request, name)
}

// asQuestions returns the questions of a request, given those or one of them.
func asQuestions(members object, text []byte, name string) (json.RawMessage, error) {
	isText := func(member string) bool { return json.Unmarshal(members[member], new(string)) == nil }
	isOne := slices.ContainsFunc([]string{"type", "kind", "instructions", "question"}, isText) || members["criteria"] != nil || members["options"] != nil
	switch {
	case !isOne:
		return text, nil
	case isText("name"), isText("id") && members["question"] != nil:
		return json.Marshal([]json.RawMessage{text})
	}
	return json.Marshal(object{name: text})
}

// narrow leaves one question in a request.
func narrow(request object, name string) (*Definition, error) {
	if request["images"] != nil {
		return nil, errors.New("the request has images, which would go with every example; leave them out")
	}
	format, questions, err := split(request["questions"])
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(questions))
	chosen := name
	if len(names) == 1 {
		chosen = names[0]
	} else if questions[name] == nil {
		return nil, fmt.Errorf("has the questions %.40q; give the name of one as the question", names[:min(len(names), 20)])
	}
	delete(request, "state")
	delete(request, "input")
	request["questions"] = questions[chosen]
	d := &Definition{Name: chosen}
	if d.Request, err = json.Marshal(request); err != nil {
		return nil, err
	}
	var r wire.Request
	if err := r.Read(format, d.Request); err != nil {
		return nil, err
	}
	asked, err := r.Asked()
	if err != nil || asked[0].Question == nil {
		return nil, errUnreadable
	}
	d.Question, d.Model = asked[0].Question, string(r.Model)
	return d, nil
}

// split returns the format of a request's questions, and by name the member that would hold each alone.
func split(questions []byte) (format wire.Format, alone object, err error) {
	var byName object
	var list []json.RawMessage
	format, alone = wire.SystemOne, object{}
	if json.Unmarshal(questions, &list) != nil && json.Unmarshal(questions, &byName) != nil || len(list)+len(byName) == 0 {
		return format, nil, errUnreadable
	}
	for name, q := range byName {
		alone[name] = fmt.Appendf(nil, "{%s:%s}", wire.StringLabel(name).JSON(), q)
	}
	for _, q := range list {
		var named struct{ Name, ID string }
		if json.Unmarshal(q, &named) != nil {
			return format, nil, errUnreadable
		}
		format = wire.OpenAIDecisions
		if named.Name == "" && named.ID != "" {
			format = wire.SGLang
		}
		alone[cmp.Or(named.Name, named.ID)] = fmt.Appendf(nil, "[%s]", q)
	}
	return format, alone, nil
}
