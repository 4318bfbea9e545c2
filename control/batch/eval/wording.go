package eval

import (
	"bytes"
	"cmp"
	"maps"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

// A Wording is a question as it is put to a model.
type Wording struct {
	Question *wire.Question `json:"question"`
	Name     string         `json:"question_name"`
	// Template is a request with that question alone, as the application spells it. It is
	// sent to an upstream of its format. For any other, a request is written from Question.
	Template json.RawMessage `json:"template,omitempty"`
}

type object = map[string]json.RawMessage

// A form is a request in one format that lacks only its state.
type form struct {
	format  wire.Format
	members object
	wrapped object // Cloudflare's "input", which then has the questions and the state
}

// formFor returns a request that a live call would be recorded under the same id for.
func (w Wording) formFor(format wire.Format, model string) (*form, error) {
	for _, text := range [][]byte{w.Template, w.spell(format)} {
		f := &form{format: format}
		if json.Unmarshal(text, &f.members) != nil || f.members == nil {
			continue
		}
		if f.members["questions"] == nil && (json.Unmarshal(f.members["input"], &f.wrapped) != nil || f.wrapped == nil) {
			continue
		}
		if model != "" {
			f.members["model"] = encode(model)
		}
		if w.isAskedBy(format, f.with([]byte(`""`))) {
			return f, nil
		}
	}
	return nil, problem.At("/question", "cannot be put in the upstream's format, %s, without becoming another question; give it as your requests to that upstream have it", format)
}

func (w Wording) isAskedBy(format wire.Format, body []byte) bool {
	var r wire.Request
	if r.Read(format, body) != nil {
		return false
	}
	asked, err := r.Asked()
	return err == nil && len(asked) == 1 && asked[0].Name == w.Name && asked[0].Question != nil && asked[0].Question.ID() == w.Question.ID()
}

// with returns the body of the call about a state.
func (f *form) with(state []byte) []byte {
	key := "input"
	if f.format == wire.SystemOne {
		key = "state"
	}
	body := maps.Clone(f.members)
	if f.wrapped == nil {
		body[key] = state
	} else {
		inner := maps.Clone(f.wrapped)
		inner[key] = state
		body["input"] = encode(inner)
	}
	return encode(body)
}

// A definition is a question/1 document.
type definition struct {
	Context      object
	Instructions json.RawMessage
	Noul         object
	Options      []object // of value and description
	Levels       []object // of label and description
}

// spell writes the question as a request of a format. What the format cannot say is left out, and the id then differs.
func (w Wording) spell(format wire.Format) []byte {
	var d definition
	_ = json.Unmarshal([]byte(w.Question.Definition()), &d) // A context that is no object is one of those things.
	if bytes.HasPrefix(d.Instructions, []byte(`{"$name":`)) {
		d.Instructions = nil
	}
	body := object{}
	maps.Copy(body, d.Context)
	switch t := w.Question.Type(); format {
	case wire.OpenAIDecisions:
		body["questions"] = encode([]object{d.openAI(t, w.Name)})
	case wire.SGLang:
		body["questions"] = encode([]object{d.sgLang(t, w.Name)})
	default:
		body["questions"] = encode(map[string]object{w.Name: d.systemOne(t)})
	}
	return encode(body)
}

func (d *definition) systemOne(t wire.Type) object {
	q := object{"type": encode(t), "instructions": d.Instructions}
	switch {
	case t == wire.Score:
		q["criteria"] = d.descriptions()
	case t == wire.Choice:
		var criteria [][]byte // A map would lose their order.
		for _, o := range d.Options {
			criteria = append(criteria, bytes.Join([][]byte{o["value"], orNull(o["description"])}, []byte(":")))
		}
		q["criteria"] = json.RawMessage("{" + string(bytes.Join(criteria, []byte(","))) + "}")
		if !json.Valid(q["criteria"]) { // an option is true or false
			q["criteria"] = column(d.Options, "value")
		}
	case len(given(d.Noul)) > 0:
		q["criteria"] = encode(d.Noul)
	}
	return given(q)
}

func (d *definition) openAI(t wire.Type, name string) object {
	q := object{"type": encode(t), "name": encode(name), "instructions": d.Instructions}
	switch t {
	case wire.Noul:
		q["type"] = encode("predicate")
	case wire.Choice:
		q["choices"] = entries(d.Options)
	case wire.Score:
		q["levels"] = entries(d.Levels)
	}
	return given(q)
}

func (d *definition) sgLang(t wire.Type, name string) object {
	q := object{"type": encode(t), "id": encode(name), "question": d.Instructions}
	switch t {
	case wire.Noul:
		q["type"], q["yes"], q["no"] = encode("yes_no"), d.Noul["true"], d.Noul["false"]
	case wire.Choice:
		options := make([]object, len(d.Options))
		for i, o := range d.Options {
			options[i] = object{"name": o["value"], "description": o["description"]}
		}
		q["options"] = entries(options)
	case wire.Score:
		q["levels"] = d.descriptions()
	}
	return given(q)
}

func (d *definition) descriptions() json.RawMessage { return column(d.Levels, "description") }

func column(list []object, member string) json.RawMessage {
	values := make([]json.RawMessage, len(list))
	for i, o := range list {
		values[i] = orNull(o[member])
	}
	return encode(values)
}

func entries(list []object) json.RawMessage {
	for _, o := range list {
		given(o)
	}
	return encode(list)
}

// given removes the members that are null.
func given(o object) object {
	maps.DeleteFunc(o, func(_ string, value json.RawMessage) bool { return string(orNull(value)) == "null" })
	return o
}

func orNull(value json.RawMessage) json.RawMessage {
	return json.RawMessage(cmp.Or(string(value), "null"))
}

// encode is for strings and for JSON that has been read, which always encode.
func encode(v any) json.RawMessage {
	text, _ := json.MarshalWithOption(v, json.DisableHTMLEscape())
	return text
}
