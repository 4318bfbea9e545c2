package offline

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// An object is a JSON object whose members are decoded one by one, so that an
// error can name the member.
type object map[string]json.RawMessage

// has takes a null member for an absent one.
func (o object) has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

// get decodes a member, if there is one, into a value of the described kind.
func (o object) get(name, kind string, into any) error {
	if o.has(name) && json.Unmarshal(o[name], into) != nil {
		return fmt.Errorf("%q must be %s", name, kind)
	}
	return nil
}

func readCall(text []byte, g *gate.Gate) (call gate.Call, err error) {
	if !utf8.Valid(text) {
		return call, errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	// wire's parser is strict and bounds the depth, which the decoder's is not.
	if _, err := wire.AppendCanonical(nil, text); err != nil {
		return call, fmt.Errorf("%w; each line must be one whole JSON object", err)
	}
	var line object
	if json.Unmarshal(text, &line) != nil {
		return call, errors.New("each line must be one JSON object")
	}
	if line.get("question", "", &call.Name) != nil || !line.has("question") {
		return call, errors.New(`"question" must be the question's name`)
	}
	if err := line.get("model_served", "a string", &call.Model); err != nil {
		return call, err
	}
	if err := line.get("tags", "an object of strings", &call.Tags); err != nil {
		return call, err
	}
	if !line.has("decision_id") {
		call.DecisionID = wire.NewDecisionID(time.Now())
	} else if err := line.get("decision_id", "a UUID", &call.DecisionID); err != nil {
		return call, err
	}

	question := g.Question(call.Name)
	if line.has("question_def") {
		if question, err = readQuestion(line); err != nil {
			return call, err
		}
		call.Question = question
	}
	call.Answer, err = readAnswer(line, question)
	return call, err
}

// readQuestion takes a question/1 document, or a question as a request in
// either vendor format has it.
func readQuestion(line object) (*wire.Question, error) {
	var definition object
	if err := line.get("question_def", "an object", &definition); err != nil {
		return nil, err
	}
	if definition.has("schema") {
		return wire.ParseQuestion(line["question_def"])
	}
	format, questions := wire.SystemOne, any(json.RawMessage(fmt.Sprintf("{%s:%s}", line["question"], line["question_def"])))
	if definition.has("choices") || definition.has("levels") || definition.has("name") {
		if !definition.has("name") {
			definition["name"] = line["question"]
		}
		format, questions = wire.OpenAIDecisions, []object{definition}
	}
	raw, err := json.Marshal(questions)
	if err != nil {
		return nil, err
	}
	asked, err := wire.ParseQuestions(format, raw)
	if err != nil || len(asked) != 1 || asked[0].Question == nil {
		return nil, errors.New(`"question_def" is neither a question/1 document nor a question as a request has it`)
	}
	return asked[0].Question, nil
}

func readAnswer(line object, q *wire.Question) (wire.Answer, error) {
	given := slices.DeleteFunc([]string{"p", "probabilities", "answer"}, func(name string) bool { return !line.has(name) })
	if len(given) != 1 {
		return wire.Answer{}, errors.New(`give exactly one of "p", "probabilities" and "answer"`)
	}
	switch given[0] {
	case "p":
		p := make([]float64, 1)
		return wire.Answer{Probabilities: p}, line.get("p", "a number", &p[0])
	case "probabilities":
		var list []*float64
		if line.get("probabilities", "", &list) != nil || slices.Contains(list, nil) {
			return wire.Answer{}, errors.New(`"probabilities" must be a list of numbers, in the question's order`)
		}
		p := make([]float64, len(list))
		for i, v := range list {
			p[i] = *v
		}
		return wire.Answer{Probabilities: p}, nil
	}
	var answer object
	if err := line.get("answer", "an object, as the model sent it", &answer); err != nil {
		return wire.Answer{}, err
	}
	// A refusal needs no options, so it is known for a family too.
	if string(answer["type"]) == `"refusal"` {
		return wire.Answer{Refusal: true}, nil
	}
	return wire.ParseAnswer(q, line["answer"]), nil
}
