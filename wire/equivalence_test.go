package wire_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"trimset.dev/trimset/wire"
)

// TestReadingInPlaceEqualsAFullDecode draws calls in every format, with members
// in any order, odd spellings and faulty answers. What is read in place must be
// what plain code makes of a full go-json decode.
func TestReadingInPlaceEqualsAFullDecode(t *testing.T) {
	var (
		request        wire.Request // reused, as on the hot path
		reply          wire.Reply
		valid, invalid int
	)
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]wire.Format{wire.SystemOne, wire.OpenAIDecisions, wire.SGLang}).Draw(t, "format")
		names, requestText, replyText := drawCall(t, format)
		if err := request.Read(format, []byte(requestText)); err != nil {
			t.Fatalf("%s: %v", requestText, err)
		}
		asked, err := request.Asked()
		err = cmp.Or(err, reply.Read(format, []byte(replyText), asked))
		if err != nil || len(asked) != len(names) {
			t.Fatalf("%s\n%s: %d questions, %v", requestText, replyText, len(asked), err)
		}

		fullRequest, fullReply := decode(t, requestText), decode(t, replyText)
		for at(fullReply, "answers") == nil {
			fullReply = at(fullReply, "result")
		}
		model := at(fullRequest, "model")
		if at(fullRequest, "questions") == nil {
			fullRequest = at(fullRequest, "input")
		}
		state := at(fullRequest, stateKeys[format])
		equal(t, "state", plainCanonical(cmp.Or(string(request.State), "null")), plainCanonical(marshal(state)))
		equal(t, "model requested", any(string(request.Model)), model)
		equal(t, "what is hashed", plainCanonical(cmp.Or(string(request.StateWithParts()), "null")), plainCanonical(marshal(plainHashed(state, at(fullRequest, "images")))))
		equal(t, "model served", any(string(reply.Model)), at(fullReply, "model"))
		equal(t, "tokens", any(float64(reply.Usage.InputTokens)), firstOf(at(fullReply, "usage"), tokenKeys...))

		for i, name := range names {
			questionKey, answerKey := any(i), any(name)
			switch format {
			case wire.SystemOne:
				questionKey = name
			case wire.OpenAIDecisions:
				answerKey = i
			}
			definition, answers := plainDefinition(name, at(at(fullRequest, "questions"), questionKey))
			if instructions := at(fullRequest, "instructions"); instructions != nil {
				definition["context"] = map[string]any{"instructions": instructions}
			}
			equal(t, "name", asked[i].Name, name)
			equal(t, "definition", asked[i].Question.Definition(), plainCanonical(marshal(definition)))
			want, rescaled := plainProbabilities(answers, at(at(fullReply, "answers"), answerKey))
			if got := reply.Answers[i].Probabilities; !slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || rescaled && math.Abs(a-b) < 1e-15 }) {
				t.Fatalf("%s\n%s\nanswer %d = %v, want %v", requestText, replyText, i, got, want)
			}
			if want != nil {
				valid++
			} else {
				invalid++
			}
		}
	})
	if valid == 0 || invalid == 0 {
		t.Errorf("drew %d valid and %d invalid answers; want both kinds", valid, invalid)
	}
}

var (
	stateKeys = map[wire.Format]string{wire.SystemOne: "state", wire.OpenAIDecisions: "input", wire.SGLang: "input"}
	tokenKeys = []string{"input_tokens", "inputTokens", "prompt_tokens"}
)

func equal[T comparable](t *rapid.T, what string, got, want T) {
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

// at indexes a decoded object or array, and gives nil for what is not there.
func at(v, key any) any {
	if name, ok := key.(string); ok {
		m, _ := v.(map[string]any)
		return m[name]
	}
	return v.([]any)[key.(int)]
}

// firstOf returns the first of an object's members that is not null.
func firstOf(v any, names ...string) any {
	for _, name := range names {
		if member := at(v, name); member != nil {
			return member
		}
	}
	return nil
}

func plainHashed(state, images any) any {
	list, _ := images.([]any)
	var parts []any
	for _, image := range list {
		parts = append(parts, fmt.Sprintf("%x", sha256.Sum256([]byte(plainCanonical(marshal(image))))))
	}
	if parts == nil {
		return state
	}
	return map[string]any{"assets": map[string]any{}, "parts": parts, "state": state}
}

// plainDefinition also returns the options or levels, or nil for yes or no.
func plainDefinition(name string, q any) (definition map[string]any, answers []any) {
	definition = map[string]any{"schema": "question/1", "type": firstOf(q, "type", "kind"), "instructions": firstOf(q, "instructions", "question")}
	if definition["instructions"] == nil {
		definition["instructions"] = map[string]any{"$name": name}
	}
	var entries []any
	switch definition["type"] {
	case "choice":
		entries, _ = at(q, "choices").([]any)
		options, _ := firstOf(q, "options", "criteria").([]any)
		for _, option := range options {
			entries = append(entries, map[string]any{"value": cmp.Or(at(option, "name"), option), "description": at(option, "description")})
		}
		for _, entry := range entries {
			answers = append(answers, at(entry, "value"))
		}
		definition["options"] = entries
	case "score":
		entries, _ = at(q, "levels").([]any)
		criteria, _ := at(q, "criteria").([]any)
		if at(q, "id") != nil {
			entries, criteria = nil, entries
		}
		for _, description := range criteria {
			entries = append(entries, map[string]any{"label": nil, "description": description})
		}
		for i := range entries {
			answers = append(answers, float64(i))
		}
		definition["levels"] = entries
	default:
		definition["type"] = "noul"
		definition["noul"] = map[string]any{"true": cmp.Or(at(at(q, "criteria"), "true"), at(q, "yes")), "false": nil}
	}
	return definition, answers
}

func plainProbabilities(answers []any, answer any) (p []float64, rescaled bool) {
	if answers == nil {
		v, ok := cmp.Or(firstOf(answer, "noul", "probability", "value"), at(at(answer, "probabilities"), "yes")).(float64)
		if !ok || v < -0.001 || v > 1.001 {
			return nil, false
		}
		return []float64{min(max(v, 0), 1)}, false
	}
	sum, decimals := 0.0, 1
	for _, want := range answers {
		found := at(at(answer, "probabilities"), keyOf(want))
		list, _ := at(answer, "probabilities").([]any)
		for _, entry := range list {
			if at(entry, "value") == want {
				found = at(entry, "probability")
			}
		}
		v, ok := found.(float64)
		if !ok || v < -0.001 || v > 1.001 {
			return nil, false
		}
		v = min(max(v, 0), 1)
		_, fraction, _ := strings.Cut(strings.TrimRight(fmt.Sprintf("%.11f", v), "0"), ".")
		p, sum, decimals = append(p, v), sum+v, max(decimals, len(fraction))
	}
	off := math.Abs(sum-1) - 1e-12
	if off <= 1e-3 {
		return p, false
	}
	if off > max(0.005, min(0.2, float64(len(p))/2/math.Pow10(decimals))) {
		return nil, false
	}
	for i := range p {
		p[i] /= sum
	}
	return p, true
}

func keyOf(answer any) string {
	if text, ok := answer.(string); ok {
		return text
	}
	return marshal(answer)
}

func shuffled(t *rapid.T, members ...member) object {
	members = append(members, member{"other", anyValue(1).Draw(t, "other")})
	return rapid.Permutation(members).Draw(t, "order")
}

func drawCall(t *rapid.T, format wire.Format) (names []string, request, reply string) {
	names = rapid.SliceOfNDistinct(awkwardText, 1, 4, rapid.ID).Draw(t, "names")
	nameKey := map[wire.Format]string{wire.OpenAIDecisions: "name", wire.SGLang: "id"}[format]
	var questionList, answerList []any
	var questionMap, answerMap object
	for _, name := range names {
		question, answer := drawQuestion(t, format)
		questionList, answerList = append(questionList, append(question, member{nameKey, name})), append(answerList, answer)
		questionMap, answerMap = append(questionMap, member{name, question}), append(answerMap, member{name, answer})
	}
	questions, answers := any(questionList), any(answerList)
	if format == wire.SystemOne {
		questions = questionMap
	}
	if format != wire.OpenAIDecisions {
		answers = rapid.Permutation(answerMap).Draw(t, "answers")
	}
	model := func() member { return member{"model", awkwardText.Draw(t, "model")} }
	body := shuffled(t, model(), member{"answers", answers}, member{"usage", shuffled(t, member{oneOf(t, tokenKeys...), rapid.Uint32().Draw(t, "tokens")})})
	for range rapid.IntRange(0, 2).Draw(t, "wraps") {
		body = shuffled(t, member{"result", body})
	}
	sent := shuffled(t, model(), member{stateKeys[format], anyValue(2).Draw(t, "state")}, member{"questions", questions},
		member{oneOf(t, "unknown", "instructions"), anyValue(1).Draw(t, "context")},
		member{oneOf(t, "unused", "images"), rapid.SliceOfN(anyValue(1), 0, 2).Draw(t, "images")})
	if oneOf(t, false, false, true) {
		sent = shuffled(t, member{"model", "m" + awkwardText.Draw(t, "outer model")}, member{"input", sent})
	}
	return names, spell(t, sent), spell(t, body)
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "spelling") }

func drawQuestion(t *rapid.T, format wire.Format) (question, answer object) {
	kind := rapid.SampledFrom([]string{"noul", "choice", "score"}).Draw(t, "type")
	instructions := member{"instructions", anyValue(1).Draw(t, "instructions")}
	typeKey := oneOf(t, "type", "kind")
	if format == wire.SGLang {
		instructions.key = "question"
	}
	faults := rapid.SampledFrom([]any{-0.125, 1.125, 0.4321, -0.0005, 1.0005, "0.5", nil})
	if kind == "noul" {
		p := rapid.OneOf(rapid.Float64Range(0, 1).AsAny(), faults).Draw(t, "p")
		if format == wire.OpenAIDecisions {
			return shuffled(t, member{"type", "predicate"}, instructions), shuffled(t, member{"probability", p})
		}
		if format == wire.SGLang {
			return shuffled(t, member{"type", "yes_no"}, instructions, member{"yes", awkwardText.Draw(t, "yes")}),
				shuffled(t, member{"probabilities", shuffled(t, member{"yes", p})})
		}
		criteria := member{"criteria", object{{"true", awkwardText.Draw(t, "yes")}}}
		return shuffled(t, member{typeKey, "bool"}, instructions, criteria), shuffled(t, member{typeKey, kind}, member{oneOf(t, "noul", "value"), p})
	}

	texts := rapid.SliceOfNDistinct(awkwardText, 2, 10, norm.NFC.String).Draw(t, "options")
	var plain, described, listed []any
	var keyed object
	left, steps := 1.0, oneOf(t, 0, 0, 10, 100, 1e3)
	for i, text := range texts {
		share := left * rapid.Float64Range(0, 1).Draw(t, "share")
		if i == len(texts)-1 {
			share = left
		}
		left -= share
		p := any(share)
		if steps > 0 {
			p = math.Round(share*steps) / steps
		}
		if rapid.IntRange(0, 20).Draw(t, "faulty") == 20 {
			p = faults.Draw(t, "fault")
		}
		value, key, entry := any(text), text, "value"
		if format == wire.SGLang {
			entry = "name"
		}
		if kind == "score" {
			value, key, entry = i, strconv.Itoa(i), "label"
		}
		plain = append(plain, text)
		described = append(described, object{{entry, text}, {"description", anyValue(0).Draw(t, "description")}})
		keyed = append(keyed, member{key, p})
		listed = append(listed, shuffled(t, member{"value", value}, member{"probability", p}))
	}
	list := member{map[string]string{"choice": oneOf(t, "options", "criteria"), "score": "criteria"}[kind], plain}
	probabilities := any(rapid.Permutation(keyed).Draw(t, "keyed"))
	if format == wire.SGLang {
		list = map[string]member{"choice": {"options", described}, "score": {"levels", plain}}[kind]
	}
	if format == wire.OpenAIDecisions {
		list = member{map[string]string{"choice": "choices", "score": "levels"}[kind], described}
		probabilities = rapid.Permutation(listed).Draw(t, "listed")
	}
	return shuffled(t, member{typeKey, kind}, instructions, list), shuffled(t, member{typeKey, kind}, member{"probabilities", probabilities})
}
