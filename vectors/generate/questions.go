package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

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

func sglang(spec string) asking { return asking{wire.SGLang, "[" + spec + "]"} }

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

	sglangFraud = sglang(`{"id":"fraud","type":"yes_no","question":"Is this refund request fraudulent?","yes":"The claim is false","no":"The claim is honest"}`)
	sglangTeam  = sglang(`{"id":"team","type":"choice","question":"Which team?","options":[{"name":"returns","description":"Goods sent back"},{"name":"billing"},"abuse"]}`)
	sglangHarm  = sglang(`{"id":"harm","type":"score","question":"How harmful?","levels":["none","mild","grave"]}`)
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
		{"kind stands for type", systemOne("late", `{"kind":"noul","instructions":"Is it late?"}`)},
		{"type counts before kind", systemOne("late", `{"type":"noul","kind":"score","instructions":"Is it late?"}`)},
		{"criteria may list the options", systemOne("team", `{"type":"choice","instructions":"Which team?","criteria":["returns","billing","abuse"]}`)},
		{"options count before such a list", systemOne("team", `{"instructions":"Which team?","options":["returns","billing","abuse"],"criteria":["other"]}`)},
		{"SGLang's yes or no has the same id", sglangFraud},
		{"SGLang's id stands in for an absent question", sglang(`{"id":"late","type":"yes_no"}`)},
		{"SGLang's options, with and without descriptions", sglangTeam},
		{"SGLang's levels", sglangHarm},
	} {
		cases = append(cases, named(c.name, questionCase(c.asking)))
	}
	return append(cases, contextCases()...)
}

func questionCase(a asking) object { return definitionCase(a, a.question()) }

func definitionCase(a asking, q *wire.Question) object {
	entry := object{"format": a.format, "questions": a.questions, "definition": nil, "question_id": nil, "family_id": nil}
	if q != nil {
		entry["definition"], entry["question_id"], entry["family_id"] = q, q.ID(), orNull(q.FamilyID())
	}
	return entry
}

func answerCases() (cases []object) {
	const refusal = `{"type":"refusal"}`
	teams := func(probabilities string) string { return `{"type":"choice","probabilities":{` + probabilities + `}}` }
	// evenly asks with n options, and gives each the same value.
	evenly := func(n int) asking { return systemOne("bin", `{"options":[`+numbered(n, `"%d"`)+`]}`) }
	each := func(n int, value string) string { return teams(numbered(n, `"%d":`+value)) }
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
		{"a sum within 0.005 is rescaled", team, teams(`"returns":0.701,"billing":0.202,"abuse":0.099`), []float64{0.701 / 1.002, 0.202 / 1.002, 0.099 / 1.002}},
		{"so is one with any number of decimals", team, teams(`"returns":0.5,"billing":0.25,"abuse":0.24609375`), []float64{128. / 255, 64. / 255, 63. / 255}},
		{"a sum off by just 0.005", team, teams(`"returns":0.5,"billing":0.25,"abuse":0.245`), []float64{100. / 199, 50. / 199, 49. / 199}},
		{"a sum further off", team, teams(`"returns":0.701,"billing":0.202,"abuse":0.103`), nil},
		{"tenths are rescaled", team, teams(`"returns":0.3,"billing":0.3,"abuse":0.3`), []float64{1. / 3, 1. / 3, 1. / 3}},
		{"tenths too far off for three options", team, teams(`"returns":0.5,"billing":0.6,"abuse":0.1`), nil},
		{"thousandths of many options", evenly(24), each(24, "0.042"), slices.Repeat([]float64{1. / 24}, 24)},
		{"rounding explains up to 0.2", evenly(6), each(6, "0.2"), slices.Repeat([]float64{1. / 6}, 6)},
		{"and no more", evenly(13), each(13, "0.1"), nil},
		{"just above 1 is clamped", late, `{"type":"predicate","probability":1.001}`, []float64{1}},
		{"just below 0 is clamped", team, teams(`"returns":0.75,"billing":0.25,"abuse":-0.0004`), []float64{0.75, 0.25, 0}},
		{"values are clamped before they are summed", team, teams(`"returns":1.0005,"billing":0.004,"abuse":-0.001`), []float64{1 / 1.004, 0.004 / 1.004, 0}},
		{"further below 0", late, `{"type":"predicate","probability":-0.0011}`, nil},
		{"hundredths are rescaled", team, teams(`"returns":0.66,"billing":0.33,"abuse":0`), []float64{2. / 3, 1. / 3, 0}},
		{"hundredths too far off for three options", team, teams(`"returns":0.66,"billing":0.32,"abuse":0`), nil},
		{"a missing option", team, teams(`"returns":0.7,"billing":0.3`), nil},
		{"a negative value", team, teams(`"returns":0.7,"billing":0.4,"abuse":-0.1`), nil},
		{"true is not the word", truth, `{"type":"choice","choice":true,"probabilities":[{"value":"true","probability":0.9},{"value":true,"probability":0.1}]}`, []float64{0.1, 0.9}},
		{"levels by key", harm, `{"type":"score","score":2,"probabilities":{"2":0.1,"0":0.6,"1":0.3}}`, []float64{0.6, 0.3, 0.1}},
		{"levels by value", severity, `{"type":"score","probabilities":[{"value":1,"probability":0.25},{"value":0,"probability":0.75}]}`, []float64{0.75, 0.25}},
		{"then probabilities.yes", sglangFraud, `{"type":"yes_no","probabilities":{"no":0.6,"yes":0.4},"value":0.5}`, []float64{0.4}},
		{"true counts before yes", fraud, `{"probabilities":{"true":0.3,"yes":0.4}}`, []float64{0.3}},
		{"then value", fraud, `{"kind":"noul","value":0.5}`, []float64{0.5}},
		{"a value that is only the pick", fraud, `{"kind":"noul","value":true}`, nil},
		{"a score's value is not used", harm, `{"kind":"score","value":0.5,"probabilities":{"0":0.6,"1":0.3,"2":0.1}}`, []float64{0.6, 0.3, 0.1}},
		{"another kind", fraud, `{"kind":"score","value":0.5}`, nil},
		{"type counts before kind", fraud, `{"type":"noul","kind":"score","value":0.5}`, []float64{0.5}},
		{"SGLang's choice", sglangTeam, teams(`"abuse":0.125,"returns":0.5,"billing":0.375`), []float64{0.5, 0.375, 0.125}},
		{"SGLang's score", sglangHarm, `{"type":"score","probabilities":{"0":0.125,"1":0.5,"2":0.375},"score":1.25}`, []float64{0.125, 0.5, 0.375}},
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

func numbered(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

// round drops the digits in which processors and languages differ.
func round(v float64) float64 { return math.Round(v*1e12) / 1e12 }

func rounded(values []float64) (out []float64) {
	for _, v := range values {
		out = append(out, round(v))
	}
	return out
}
