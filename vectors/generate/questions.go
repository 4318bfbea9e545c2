package main

import (
	"math"

	"trimset.dev/trimset/wire"
)

// An asking is the questions member of a request.
type asking struct {
	format    wire.Format
	questions string
}

func systemOne(name, spec string) asking {
	return asking{wire.SystemOne, `{"` + name + `":` + spec + `}`}
}

func openAI(spec string) asking { return asking{wire.OpenAIDecisions, "[" + spec + "]"} }

func (a asking) question() *wire.Question {
	return must(wire.ParseQuestions(a.format, []byte(a.questions)))[0].Question
}

var (
	fraud = systemOne("fraud", `{"type":"noul","instructions":"Is this refund request fraudulent?",`+
		`"criteria":{"true":"The claim is false","false":"The claim is honest"}}`)
	team     = systemOne("team", `{"instructions":"Which team?","options":["returns","billing","abuse"]}`)
	harm     = systemOne("harm", `{"type":"score","instructions":"How harmful?","criteria":["none","mild","grave"]}`)
	late     = openAI(`{"name":"late","type":"predicate","instructions":"Is it late?"}`)
	truth    = openAI(`{"name":"truth","type":"choice","instructions":"Which?","choices":[{"value":true},{"value":"true","description":"The word"}]}`)
	severity = openAI(`{"name":"severity","type":"score","instructions":"How bad?","levels":[{"label":"low"},{"label":"high","description":"Act now"}]}`)
)

func questionCases() (cases []object) {
	for _, c := range []struct {
		name string
		asking
	}{
		{"yes or no, with criteria", fraud},
		{"a predicate", late},
		{"bool has the predicate's id", systemOne("late", `{"type":"bool","instructions":"Is it late?"}`)},
		{"boolean under another key has it too", systemOne("tardy", `{"type":"boolean","instructions":"Is it late?"}`)},
		{"the key stands in for absent instructions", systemOne("late", `{"type":"noul"}`)},
		{"and for null ones", systemOne("late", `{"type":"noul","instructions":null}`)},
		{"instructions that are not text", systemOne("late", `{"type":"noul","instructions":{"z":1.50,"cafe\u0301":["\ud83e\uddfe"]}}`)},
		{"no type means choice", team},
		{"another order is another question of the family", systemOne("team", `{"instructions":"Which team?","options":["abuse","billing","returns"]}`)},
		{"criteria keep their order", systemOne("team", `{"type":"choice","instructions":"Which team?","criteria":{"returns":"Goods sent back","billing":null}}`)},
		{"of two equal keys the last counts", asking{wire.SystemOne, `{"late":{"type":"noul"},"late":{"type":"noul","instructions":"Is it late?"}}`}},
		{"a boolean option is not a string", truth},
		{"a score from criteria", harm},
		{"a score from levels", severity},
		{"an unknown type", systemOne("essay", `{"type":"text"}`)},
		{"eleven levels", systemOne("harm", `{"type":"score","criteria":["a","b","c","d","e","f","g","h","i","j","k"]}`)},
	} {
		cases = append(cases, named(c.name, questionCase(c.asking)))
	}
	return cases
}

func questionCase(a asking) object {
	entry := object{"format": a.format, "questions": a.questions, "definition": nil, "question_id": nil, "family_id": nil}
	if q := a.question(); q != nil {
		entry["definition"], entry["question_id"], entry["family_id"] = q, q.ID(), orNull(q.FamilyID())
	}
	return entry
}

func answerCases() (cases []object) {
	const refusal = `{"type":"refusal"}`
	teams := func(probabilities string) string { return `{"type":"choice","probabilities":{` + probabilities + `}}` }
	for _, c := range []struct {
		name string
		asking
		answer string
		want   []float64
	}{
		{"noul comes first", fraud, `{"type":"noul","probability":0.2,"noul":0.1}`, []float64{0.1}},
		{"then probability", fraud, `{"type":"bool","probabilities":{"true":0.3,"false":0.7},"probability":0.2}`, []float64{0.2}},
		{"then probabilities.true", fraud, `{"type":"boolean","probabilities":{"false":0.7,"true":0.3}}`, []float64{0.3}},
		{"a predicate", late, `{"type":"predicate","probability":1}`, []float64{1}},
		{"above 1", late, `{"type":"predicate","probability":1.01}`, nil},
		{"a number as text", late, `{"type":"predicate","probability":"0.5"}`, nil},
		{"a refusal", late, refusal, nil},
		{"an unknown type", late, `{"type":"text","probability":0.5}`, nil},
		{"the question's order counts", team, teams(`"abuse":0.1,"billing":0.2,"returns":0.7`), []float64{0.7, 0.2, 0.1}},
		{"a sum within 0.001 is kept as sent", team, teams(`"returns":0.7001,"billing":0.2002,"abuse":0.0992`), []float64{0.7001, 0.2002, 0.0992}},
		{"a sum further off", team, teams(`"returns":0.701,"billing":0.202,"abuse":0.099`), nil},
		{"hundredths are rescaled", team, teams(`"returns":0.66,"billing":0.33,"abuse":0`), []float64{2. / 3, 1. / 3, 0}},
		{"hundredths too far off for three options", team, teams(`"returns":0.66,"billing":0.32,"abuse":0`), nil},
		{"a missing option", team, teams(`"returns":0.7,"billing":0.3`), nil},
		{"a negative value", team, teams(`"returns":0.7,"billing":0.4,"abuse":-0.1`), nil},
		{"true is not the word", truth, `{"type":"choice","choice":true,"probabilities":[{"value":"true","probability":0.9},{"value":true,"probability":0.1}]}`, []float64{0.1, 0.9}},
		{"levels by key", harm, `{"type":"score","score":2,"probabilities":{"2":0.1,"0":0.6,"1":0.3}}`, []float64{0.6, 0.3, 0.1}},
		{"levels by value", severity, `{"type":"score","probabilities":[{"value":1,"probability":0.25},{"value":0,"probability":0.75}]}`, []float64{0.75, 0.25}},
	} {
		entry := answerCase(c.asking, c.answer)
		agree(c.name, []any{entry["probabilities"], entry["refusal"]}, []any{rounded(c.want), c.answer == refusal})
		cases = append(cases, named(c.name, entry))
	}
	return cases
}

func answerCase(a asking, answer string) object {
	read := wire.ParseAnswer(a.question(), []byte(answer))
	return object{"format": a.format, "definition": a.question(), "answer": raw(answer), "probabilities": rounded(read.Probabilities), "refusal": read.Refusal}
}

// round drops the digits in which processors and languages differ.
func round(v float64) float64 { return math.Round(v*1e12) / 1e12 }

func rounded(values []float64) (out []float64) {
	for _, v := range values {
		out = append(out, round(v))
	}
	return out
}
