package wire_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"trimset.dev/trimset/wire"
)

// TestReadingInPlaceEqualsAFullDecode draws calls in both formats, with members
// in any order, odd spellings and faulty answers. What is read in place must be
// what plain code makes of a full go-json decode.
func TestReadingInPlaceEqualsAFullDecode(t *testing.T) {
	var (
		request        wire.Request // reused, as on the hot path
		reply          wire.Reply
		valid, invalid int
	)
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]wire.Format{wire.SystemOne, wire.OpenAIDecisions}).Draw(t, "format")
		names, requestText, replyText := drawCall(t, format)
		if err := request.Read(format, []byte(requestText)); err != nil {
			t.Fatalf("%s: %v", requestText, err)
		}
		asked, err := wire.ParseQuestions(format, request.Questions)
		err = cmp.Or(err, reply.Read(format, []byte(replyText), asked))
		if err != nil || len(asked) != len(names) {
			t.Fatalf("%s\n%s: %d questions, %v", requestText, replyText, len(asked), err)
		}

		fullRequest, fullReply := decode(t, requestText), decode(t, replyText)
		for at(fullReply, "answers") == nil {
			fullReply = at(fullReply, "result")
		}
		state := at(fullRequest, map[wire.Format]string{wire.SystemOne: "state", wire.OpenAIDecisions: "input"}[format])
		equal(t, "state", plainCanonical(cmp.Or(string(request.State), "null")), plainCanonical(marshal(state)))
		equal(t, "model requested", any(string(request.Model)), at(fullRequest, "model"))
		equal(t, "model served", any(string(reply.Model)), at(fullReply, "model"))
		equal(t, "tokens", any(float64(reply.Usage.InputTokens)), at(at(fullReply, "usage"), "input_tokens"))

		for i, name := range names {
			key := any(name)
			if format == wire.OpenAIDecisions {
				key = i
			}
			definition, answers := plainDefinition(name, at(at(fullRequest, "questions"), key))
			equal(t, "name", asked[i].Name, name)
			equal(t, "definition", asked[i].Question.Definition(), plainCanonical(marshal(definition)))
			want := plainProbabilities(answers, at(at(fullReply, "answers"), key))
			if got := reply.Answers[i].Probabilities; !slices.Equal(got, want) {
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

// plainDefinition also returns the options or levels, or nil for yes or no.
func plainDefinition(name string, q any) (definition map[string]any, answers []any) {
	definition = map[string]any{"schema": "question/1", "type": at(q, "type"), "instructions": at(q, "instructions")}
	if at(q, "instructions") == nil {
		definition["instructions"] = map[string]any{"$name": name}
	}
	var entries []any
	switch at(q, "type") {
	case "choice":
		entries, _ = at(q, "choices").([]any)
		options, _ := at(q, "options").([]any)
		for _, option := range options {
			entries = append(entries, map[string]any{"value": option, "description": nil})
		}
		for _, entry := range entries {
			answers = append(answers, at(entry, "value"))
		}
		definition["options"] = entries
	case "score":
		entries, _ = at(q, "levels").([]any)
		criteria, _ := at(q, "criteria").([]any)
		for _, description := range criteria {
			entries = append(entries, map[string]any{"label": nil, "description": description})
		}
		for i := range entries {
			answers = append(answers, float64(i))
		}
		definition["levels"] = entries
	default:
		definition["type"] = "noul"
		definition["noul"] = map[string]any{"true": at(at(q, "criteria"), "true"), "false": nil}
	}
	return definition, answers
}

func plainProbabilities(answers []any, answer any) []float64 {
	var p []float64
	if answers == nil {
		v, ok := cmp.Or(at(answer, "noul"), at(answer, "probability")).(float64)
		if !ok || v < 0 || v > 1 {
			return nil
		}
		return []float64{v}
	}
	sum := 0.0
	for _, want := range answers {
		found := at(at(answer, "probabilities"), keyOf(want))
		list, _ := at(answer, "probabilities").([]any)
		for _, entry := range list {
			if at(entry, "value") == want {
				found = at(entry, "probability")
			}
		}
		v, ok := found.(float64)
		if !ok || v < 0 || v > 1 {
			return nil
		}
		p, sum = append(p, v), sum+v
	}
	if math.Abs(sum-1) > 1e-3 {
		return nil
	}
	return p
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
	var questionList, answerList []any
	var questionMap, answerMap object
	for _, name := range names {
		question, answer := drawQuestion(t, format)
		questionList, answerList = append(questionList, append(question, member{"name", name})), append(answerList, answer)
		questionMap, answerMap = append(questionMap, member{name, question}), append(answerMap, member{name, answer})
	}
	stateKey, questions, answers := "input", any(questionList), any(answerList)
	if format == wire.SystemOne {
		stateKey, questions, answers = "state", questionMap, rapid.Permutation(answerMap).Draw(t, "answers")
	}
	model := func() member { return member{"model", awkwardText.Draw(t, "model")} }
	body := shuffled(t, model(), member{"answers", answers}, member{"usage", shuffled(t, member{"input_tokens", rapid.Uint32().Draw(t, "tokens")})})
	for range rapid.IntRange(0, 2).Draw(t, "wraps") {
		body = shuffled(t, member{"result", body})
	}
	return names, spell(t, shuffled(t, model(), member{stateKey, anyValue(2).Draw(t, "state")}, member{"questions", questions})), spell(t, body)
}

func drawQuestion(t *rapid.T, format wire.Format) (question, answer object) {
	kind := rapid.SampledFrom([]string{"noul", "choice", "score"}).Draw(t, "type")
	instructions := member{"instructions", anyValue(1).Draw(t, "instructions")}
	faults := rapid.SampledFrom([]any{-0.125, 1.125, 0.4321, "0.5", nil})
	if kind == "noul" {
		p := rapid.OneOf(rapid.Float64Range(0, 1).AsAny(), faults).Draw(t, "p")
		if format == wire.OpenAIDecisions {
			return shuffled(t, member{"type", "predicate"}, instructions), shuffled(t, member{"probability", p})
		}
		criteria := member{"criteria", object{{"true", awkwardText.Draw(t, "yes")}}}
		return shuffled(t, member{"type", "bool"}, instructions, criteria), shuffled(t, member{"type", kind}, member{"noul", p})
	}

	texts := rapid.SliceOfNDistinct(awkwardText, 2, 10, norm.NFC.String).Draw(t, "options")
	var plain, described, listed []any
	var keyed object
	left := 1.0
	for i, text := range texts {
		share := left * rapid.Float64Range(0, 1).Draw(t, "share")
		if i == len(texts)-1 {
			share = left
		}
		left -= share
		p := any(share)
		if rapid.IntRange(0, 20).Draw(t, "faulty") == 20 {
			p = faults.Draw(t, "fault")
		}
		value, key, entry := any(text), text, "value"
		if kind == "score" {
			value, key, entry = i, strconv.Itoa(i), "label"
		}
		plain = append(plain, text)
		described = append(described, object{{entry, text}, {"description", anyValue(0).Draw(t, "description")}})
		keyed = append(keyed, member{key, p})
		listed = append(listed, shuffled(t, member{"value", value}, member{"probability", p}))
	}
	list := member{map[string]string{"choice": "options", "score": "criteria"}[kind], plain}
	probabilities := any(rapid.Permutation(keyed).Draw(t, "keyed"))
	if format == wire.OpenAIDecisions {
		list = member{map[string]string{"choice": "choices", "score": "levels"}[kind], described}
		probabilities = rapid.Permutation(listed).Draw(t, "listed")
	}
	return shuffled(t, member{"type", kind}, instructions, list), shuffled(t, member{"type", kind}, member{"probabilities", probabilities})
}
