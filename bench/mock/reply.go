package mock

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// The System One API's bounds on the options of a choice.
const minCandidates, maxCandidates = 2, 10

type reply struct {
	Model   string `json:"model"`
	Answers any    `json:"answers"`
	Usage   usage  `json:"usage"`
}

type usage struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`

	// Only OpenAI has the rest.
	TotalTokens   int            `json:"total_tokens,omitempty"`
	InputDetails  map[string]int `json:"input_tokens_details,omitempty"`
	OutputDetails map[string]int `json:"output_tokens_details,omitempty"`
}

type answer struct {
	Type          string      `json:"type"`
	Noul          *float64    `json:"noul,omitempty"`
	Probability   *float64    `json:"probability,omitempty"`
	Choice        *wire.Label `json:"choice,omitempty"`
	Score         *float64    `json:"score,omitempty"`
	Confidence    float64     `json:"confidence,omitempty"`
	Probabilities any         `json:"probabilities,omitempty"`
	// Legend repeats a score's levels, by index.
	Legend map[int]json.RawMessage `json:"legend,omitempty"`
}

type namedAnswer struct {
	answer
	Name *string `json:"name"`
}

type valueProbability struct {
	Value       wire.Label `json:"value"`
	Label       string     `json:"label,omitempty"`
	Probability float64    `json:"probability"`
}

// decide answers a request. An error is the caller's fault.
func (s *Settings) decide(f wire.Format, body []byte) (*reply, error) {
	var request wire.Request
	if err := request.Read(f, body); err != nil {
		return nil, err
	}
	asked, err := readQuestions(f, request.Questions)
	if err != nil {
		return nil, err
	}
	probabilities, err := s.probabilities(request.State, asked)
	if err != nil {
		return nil, err
	}
	r := &reply{Model: s.Version, Usage: usage{InputTokens: tokens(body)}}
	if f == wire.OpenAIDecisions {
		r.Usage.TotalTokens = r.Usage.InputTokens
		r.Usage.InputDetails = map[string]int{"cached_tokens": 0, "cache_write_tokens": 0}
		r.Usage.OutputDetails = map[string]int{"reasoning_tokens": 0}
		r.Answers = openAIAnswers(request.Questions, asked, probabilities)
		return r, nil
	}
	r.Answers, err = systemOneAnswers(request.Questions, asked, probabilities)
	return r, err
}

func tokens(body []byte) int { return (len(body) + 3) / 4 }

func readQuestions(f wire.Format, raw []byte) ([]wire.Asked, error) {
	asked, err := wire.ParseQuestions(f, raw)
	if err != nil {
		return nil, err
	}
	if len(asked) == 0 {
		return nil, errors.New("the request has no questions")
	}
	for _, a := range asked {
		switch q := a.Question; {
		case q == nil || q.Len() == 0:
			return nil, fmt.Errorf("question %q needs a known type, and a choice needs %d to %d candidates", a.Name, minCandidates, maxCandidates)
		case f == wire.SystemOne && q.Type() == wire.Choice && (q.Len() < minCandidates || q.Len() > maxCandidates):
			return nil, fmt.Errorf("question %q must have %d to %d candidates, not %d", a.Name, minCandidates, maxCandidates, q.Len())
		}
	}
	return asked, nil
}

func (s *Settings) probabilities(state []byte, asked []wire.Asked) ([][]float64, error) {
	state, err := canonical(state)
	if err != nil {
		return nil, err
	}
	all := make([][]float64, len(asked))
	if s.Replay == nil {
		for i, a := range asked {
			all[i] = s.answer(state, a.Question)
		}
		return all, nil
	}
	row, err := s.Replay.pick(state)
	if err != nil {
		return nil, err
	}
	for i, a := range asked {
		if all[i], err = s.Replay.answer(row, a.Question); err != nil {
			return nil, fmt.Errorf("question %q: %w", a.Name, err)
		}
	}
	return all, nil
}

// summarize fills in what both formats say besides the probabilities.
func summarize(q *wire.Question, p []float64) answer {
	top, confidence := q.Top(p)
	if q.Type() != wire.Noul {
		confidence = slices.Max(p) // As listed, where Top divides by the sum.
	}
	a := answer{Type: string(q.Type()), Confidence: round(confidence)}
	if q.Type() != wire.Score {
		a.Choice = &top
		return a
	}
	var mean float64
	for level, share := range p {
		mean += float64(level) * share
	}
	a.Score = new(round(mean))
	return a
}

func systemOneAnswers(raw []byte, asked []wire.Asked, probabilities [][]float64) (map[string]answer, error) {
	// A yes-or-no answer takes its shape from the way that its type was spelled.
	var spelled map[string]struct {
		Type     string          `json:"type"`
		Criteria json.RawMessage `json:"criteria"`
	}
	if err := json.Unmarshal(raw, &spelled); err != nil {
		return nil, fmt.Errorf("reading the questions: %w", err)
	}
	answers := make(map[string]answer, len(asked))
	for i, question := range asked {
		q, p, typ := question.Question, probabilities[i], spelled[question.Name].Type
		a := summarize(q, p)
		switch {
		case q.Type() != wire.Noul:
			byName := make(map[string]float64, len(p))
			for j, share := range p {
				byName[q.Label(j).String()] = share
			}
			a.Probabilities = byName
		case typ == string(wire.Noul), typ == "": // It was given as "kind".
			a = answer{Type: string(wire.Noul), Noul: &p[0]}
		default:
			a.Type, a.Choice = typ, new(wire.StringLabel(a.Choice.String()))
			a.Probabilities = map[string]float64{"true": p[0], "false": round(1 - p[0])}
		}
		var levels []json.RawMessage
		if q.Type() == wire.Score && json.Unmarshal(spelled[question.Name].Criteria, &levels) == nil {
			a.Legend = maps.Collect(slices.All(levels))
		}
		answers[question.Name] = a
	}
	return answers, nil
}

func openAIAnswers(raw []byte, asked []wire.Asked, probabilities [][]float64) []namedAnswer {
	var spelled []struct {
		Levels []struct{ Label string }
	}
	_ = json.Unmarshal(raw, &spelled) // Levels in another shape have no label.
	answers := make([]namedAnswer, len(asked))
	for i, question := range asked {
		q, p := question.Question, probabilities[i]
		a := answer{Type: "predicate", Probability: &p[0]}
		if q.Type() != wire.Noul {
			list := make([]valueProbability, len(p))
			for j, share := range p {
				list[j] = valueProbability{Value: q.Label(j), Probability: share}
				if i < len(spelled) && j < len(spelled[i].Levels) {
					list[j].Label = spelled[i].Levels[j].Label
				}
			}
			a = summarize(q, p)
			a.Probabilities = list
		}
		answers[i].answer = a
		if question.Name != "" {
			answers[i].Name = &question.Name
		}
	}
	return answers
}
