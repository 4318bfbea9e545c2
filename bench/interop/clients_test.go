package interop

import (
	"testing"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// A client is a vendor's library, and what its source says that it does.
type client struct {
	name     string // of its driver
	heading  string // of its snippet in the manual
	language language
	format   wire.Format
	basePath string // that its base URL ends in

	result, models string // the types that it declares; models is empty if it has no such call
	errorType      func(status int) string
	attempts       int // at a call that gets a 5xx

	hidesHeaders bool
	packsBodies  bool // in zstd and multipart
	callsMore    bool // than the routes that trimset relays
}

// Each client's declared types, as examples: a value stands for any of its JSON type.
const (
	systemOneResult = `{"model": "", "usage": {"input_tokens": 0, "output_tokens": 0}, "answers": {
		"team": {"type": "", "choice": "", "confidence": 0, "probabilities": {"billing": 0, "tech": 0}},
		"urgent": {"type": "", "noul": 0},
		"anger": {"type": "", "score": 0, "confidence": 0, "legend": {"0": "", "1": ""}, "probabilities": {"0": 0, "1": 0}}}}`
	openAIResult = `{"model": "", "answers": [
		{"type": "", "name": "", "choice": "", "confidence": 0, "probabilities": [{"value": "", "probability": 0}]},
		{"type": "", "name": null, "probability": 0},
		{"type": "", "name": "", "score": 0, "confidence": 0, "probabilities": [{"value": 0, "label": "", "probability": 0}]}],
		"usage": {"input_tokens": 0, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
			"output_tokens": 0, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 0}}`

	typeSafeModels = `[{"name": "", "description": "", "release_date": ""}]`
	openAIModels   = `[{"id": "", "object": "", "created": 0, "owned_by": ""}]`
)

var clients = []client{
	{
		// It runs on any Node.js 22, but has zstd only from 22.15.
		name: "typesafe", heading: "TypeSafe", language: javaScript{22, 15}, format: wire.SystemOne,
		result: systemOneResult, models: typeSafeModels, errorType: classByStatus, attempts: 3, packsBodies: true,
	},
	{
		name: "openai-go", heading: "OpenAI in Go", language: golang{}, format: wire.OpenAIDecisions, basePath: "/v1",
		result: openAIResult, models: openAIModels, errorType: always("openai.Error"), attempts: 3, callsMore: true,
	},
	{
		name: "openai", heading: "OpenAI in JavaScript", language: javaScript{22, 0}, format: wire.OpenAIDecisions, basePath: "/v1",
		result: openAIResult, models: openAIModels, errorType: classByStatus, attempts: 3, callsMore: true,
	},
	{
		name: "ollama", heading: "Ollama", language: javaScript{18, 0}, format: wire.SystemOne,
		result: systemOneResult, errorType: always("ResponseError"), attempts: 1, hidesHeaders: true, callsMore: true,
	},
}

func classByStatus(status int) string {
	switch {
	case status == 401:
		return "AuthenticationError"
	case status == 404:
		return "NotFoundError"
	case status >= 500:
		return "InternalServerError"
	}
	return "APIError"
}

func always(errorType string) func(int) string { return func(int) string { return errorType } }

func TestClients(t *testing.T) {
	chtest.Long(t)
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := startScene(t, c)
			t.Run("result", s.testResult)
			t.Run("verdicts", s.testVerdicts)
			t.Run("errors", s.testErrors)
			t.Run("snippet", s.testSnippet)
			if c.models != "" {
				t.Run("models", s.testModels)
			}
			if c.packsBodies {
				t.Run("packed bodies", s.testPackedBodies)
			}
		})
	}
}
