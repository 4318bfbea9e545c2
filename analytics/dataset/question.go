package dataset

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// define makes a question with these options, or these labels of levels.
func define[T any](t wire.Type, instructions, context any, answers []T) (*wire.Question, error) {
	definition := map[string]any{"schema": "question/1", "type": t, "instructions": instructions, "context": context}
	entries := func(key string) (list []map[string]any) {
		for _, name := range answers {
			list = append(list, map[string]any{key: name, "description": nil})
		}
		return list
	}
	switch t {
	case wire.Noul:
		definition["noul"] = map[string]any{"true": nil, "false": nil}
	case wire.Choice:
		definition["options"] = entries("value")
	case wire.Score:
		definition["levels"] = entries("label")
	}
	text, err := json.Marshal(definition)
	if err != nil {
		return nil, err
	}
	q, err := wire.ParseQuestion(text)
	if err != nil {
		return nil, fmt.Errorf("the file's %d answers make no %s question: %w", len(answers), t, err)
	}
	return q, nil
}

// wording is what a definition holds that a wire.Question does not tell.
type wording struct {
	Instructions json.RawMessage
	Context      *json.RawMessage
	Levels       []struct{ Label, Description any }
}

func wordingOf(q *wire.Question) (w wording) {
	_ = json.Unmarshal([]byte(q.Definition()), &w) // wire wrote it
	return w
}

// IsMade reports whether q has no wording but a name, as a question that is made from a file has.
func IsMade(q *wire.Question) bool {
	var instructions map[string]string
	w := wordingOf(q)
	return json.Unmarshal(w.Instructions, &instructions) == nil && len(instructions) == 1 && w.Context == nil && instructions["$name"] != ""
}

// namings returns the ways to name q's options or levels: by their labels, their descriptions or their values.
func namings(q *wire.Question) (ways [][]string) {
	var labels, descriptions, values []string
	for _, level := range wordingOf(q).Levels {
		if text, ok := level.Label.(string); ok {
			labels = append(labels, text)
		}
		if text, ok := level.Description.(string); ok {
			descriptions = append(descriptions, text)
		}
	}
	for i := range q.Len() {
		values = append(values, q.Label(i).String())
	}
	return keep([][]string{labels, descriptions, values}, func(names []string) bool { return len(names) == q.Len() })
}

// placesIn returns the place among keys of each of q's answers, or nil unless keys name those and no others.
func placesIn(keys []string, q *wire.Question) []int {
	for _, names := range namings(q) {
		var places []int
		for _, name := range names {
			if i := placeOf(keys, name); i >= 0 && !slices.Contains(places, i) {
				places = append(places, i)
			}
		}
		if len(places) == len(names) && len(places) == len(keys) {
			return places
		}
	}
	return nil
}

// Correspond reports whether the answers to a question that was made from a file can stand for
// answers to another, and returns the place in made of each of the other's probabilities.
func Correspond(made, other *wire.Question) (places []int, ok bool) {
	if made.Type() != other.Type() || made.Len() != other.Len() || other.IsFamily() {
		return nil, false
	}
	for i := range other.Len() {
		places = append(places, made.Index(other.Label(i)))
	}
	// A label of a level is its index, so the levels must be in the same order.
	if made.Type() == wire.Score && !slices.Equal(placesIn(namings(made)[0], other), places) {
		return nil, false
	}
	return places, !slices.Contains(places, -1)
}

// renumbered reports whether levels are named by numbers other than their
// indexes, as stars from 1 to 5 are.
func renumbered(names []string) bool {
	for i, name := range names {
		if n, err := strconv.Atoi(name); err == nil && n != i {
			return true
		}
	}
	return false
}
