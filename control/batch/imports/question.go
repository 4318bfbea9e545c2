package imports

import (
	"errors"
	"fmt"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// parseDefinition reads a question/1 document, or a question as a request to
// either vendor has it.
func parseDefinition(name string, text []byte) (*wire.Question, error) {
	var members struct{ Schema, Name *string }
	if json.Unmarshal(text, &members) != nil {
		return nil, errors.New("must hold one JSON object")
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
		return nil, errors.New("must hold one question as your requests have it, or a question/1 document")
	}
	return asked[0].Question, nil
}
