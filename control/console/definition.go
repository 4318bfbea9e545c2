package console

import (
	"cmp"
	"strconv"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// A definition has the parts of a question/1 document that are for people. Each may be any JSON.
type definition struct {
	Instructions json.RawMessage
	Noul         struct{ True, False json.RawMessage }
	Options      []struct{ Description json.RawMessage }
	Levels       []struct{ Label, Description json.RawMessage }
}

func define(q *wire.Question) (d definition) {
	_ = json.Unmarshal([]byte(q.Definition()), &d) // It was checked when it was parsed.
	return d
}

// Asked returns the instructions, or "" for a question that had only its key.
func (d definition) Asked() string {
	var unnamed struct {
		Name *string `json:"$name"`
	}
	if json.Unmarshal(d.Instructions, &unnamed) == nil && unnamed.Name != nil {
		return ""
	}
	return text(d.Instructions)
}

// An answer is one that a question can have.
type answer struct {
	Label             wire.Label
	Name, Description string
	Key               string // that picks it in a review, if there is one left
	Probability       float64
}

// answers takes the model's probabilities, which a refusal lacks.
func answers(q *wire.Question, probabilities []float64) []answer {
	d := define(q)
	if len(probabilities) != q.Len() {
		probabilities = make([]float64, q.Len())
	}
	if q.Type() == wire.Noul {
		return []answer{
			{wire.BoolLabel(true), "Yes", text(d.Noul.True), "y", probabilities[0]},
			{wire.BoolLabel(false), "No", text(d.Noul.False), "n", 1 - probabilities[0]},
		}
	}
	list := make([]answer, q.Len())
	for i := range list {
		a := answer{Label: q.Label(i), Name: q.Label(i).String(), Probability: probabilities[i]}
		key := i + 1
		if q.Type() == wire.Score {
			key, a.Name, a.Description = i, cmp.Or(text(d.Levels[i].Label), "Level "+a.Name), text(d.Levels[i].Description)
		} else {
			a.Description = text(d.Options[i].Description)
		}
		if key < 10 {
			a.Key = strconv.Itoa(key)
		}
		list[i] = a
	}
	return list
}
