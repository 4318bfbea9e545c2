package importer

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/wire"
)

// lookUp waits for a gateway's database, but a wrong address fails at once.
func lookUp(ctx context.Context, api *client.Client, name string) (*client.Question, error) {
	get := func() (*client.Question, error) { return client.FindQuestion(ctx, api, name) }
	question, err := get()
	if _, answered := errors.AsType[*client.ProblemError](err); answered {
		return client.Retry(ctx, get)
	}
	return question, err
}

// parseDefinition reads a question/1 document, or a question as a request to
// either vendor has it.
func parseDefinition(name string, text []byte) (*wire.Question, error) {
	var members struct{ Schema, Name *string }
	if json.Unmarshal(text, &members) != nil {
		return nil, errors.New("the file must hold one JSON object")
	}
	if members.Schema != nil {
		return wire.ParseQuestion(text)
	}
	format, questions := wire.SystemOne, fmt.Appendf(nil, "{%s:%s}", wire.StringLabel(name).JSON(), text)
	if members.Name != nil {
		format, questions = wire.OpenAIDecisions, fmt.Appendf(nil, "[%s]", text)
	}
	asked, err := wire.ParseQuestions(format, questions)
	if err != nil || asked[0].Question == nil {
		return nil, errors.New("the file must hold one question as your requests have it, or a question/1 document")
	}
	return asked[0].Question, nil
}

// define makes a question whose options or levels are the names of columns.
func define(t wire.Type, instructions, context any, columns []string) (*wire.Question, error) {
	definition := map[string]any{"schema": "question/1", "type": t, "instructions": instructions, "context": context}
	entries := func(key string) (list []map[string]any) {
		for _, name := range columns {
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
	return wire.ParseQuestion(text)
}

// headings returns the ways to name the columns of q's options or levels.
func headings(q *wire.Question) [][]string {
	var labels, descriptions, values []string
	for _, level := range sheet.WordingOf(q).Levels {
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
	var ways [][]string
	for _, names := range [][]string{labels, descriptions, values} {
		if len(names) == q.Len() {
			ways = append(ways, names)
		}
	}
	return ways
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
