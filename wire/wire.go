package wire

import "trimset.dev/trimset/wire/injson"

// A Format is the shape of a vendor's requests and replies.
type Format string

// The formats.
const (
	SystemOne       Format = "systemone"
	OpenAIDecisions Format = "openai-decisions"
	SGLang          Format = "sglang"
	// Direct marks a record that came from no vendor's API. It has no bodies
	// to read.
	Direct Format = "direct"
)

// A Type is the kind of answer that a question takes.
type Type string

// The types.
const (
	Noul   Type = "noul"   // yes or no
	Choice Type = "choice" // one of several options
	Score  Type = "score"  // one of several ordered levels
)

// Limits. Lengths are in characters unless they say otherwise.
const (
	MaxDepth           = injson.MaxDepth // of nested JSON arrays and objects
	MaxQuestions       = 1000
	MaxOptions         = 255
	MaxLevels          = 10
	MaxDefinitionBytes = 1 << 20
	MaxContextBytes    = 4 << 20 // of a request's context, counted once for each question
	MaxParts           = 1000    // images and other parts of a request
	MaxAssets          = 100     // those of them that have a name
	MaxNameLen         = 128
	MaxModelLen        = 256
	MaxRefLen          = 256
	MaxSessionLen      = 256
	MaxTags            = 20
	MaxTagKeyLen       = 64
	MaxTagValueLen     = 256
)

// ScratchPerByte bounds the memory that reading a [Request] and hashing its
// state, or reading a [Reply], takes for each byte of the body, beyond some
// kilobytes and the answers themselves. None of it is kept afterwards, but for
// what Model needs. The time that they take is also in proportion to the body,
// apart from the sorting of an object's keys.
const ScratchPerByte = injson.ScratchPerByte

// TypeNamed resolves the vendors' spellings of a type. It returns "" for one
// that the contract lacks.
func TypeNamed(name string) Type { return typeNamed([]byte(name)) }

func typeNamed(name []byte) Type {
	switch string(name) {
	case "noul", "bool", "boolean", "predicate", "yes_no":
		return Noul
	case "choice":
		return Choice
	case "score":
		return Score
	}
	return ""
}
