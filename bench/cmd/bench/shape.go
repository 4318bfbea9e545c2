package main

import (
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

// counter stands in a request wherever the number of the call goes.
const counter = "000000000"

// A shape is a kind of call, with the upstream's fixed reply to it.
type shape struct {
	name           string
	format         wire.Format
	path           string
	request, reply string
	questions      []string // each gets a policy
	optionsVary    bool
	cascade        bool   // is set, and the first model answers every call
	tls            bool   // to the upstream
	upstream       string // the address of one to use in place of nginx
}

var reference = shape{
	name: "600 bytes", format: wire.SystemOne, path: traffic.Path, questions: []string{traffic.Question},
	request: string(traffic.Request(traffic.State(0))), reply: traffic.Reply,
}

func overTLS() shape {
	s := reference
	s.name, s.tls = "TLS to the upstream", true
	return s
}

func inCascade() shape {
	s := reference
	s.name, s.cascade = "600 bytes, answered by a cascade's first model", true
	return s
}

// conversation has a state of 32 KB as Python's json.dumps writes it: a space
// after each comma and colon, and an escape for each character beyond ASCII.
func conversation() shape {
	const (
		prose = `I put the card into the machine at the caf\u00e9 on Hauptstra\u00dfe, and it said \"please wait\" for some minutes.\n` +
			`Then the screen went back to the start, and nothing came out. Which of the steps below have you tried so far? `
		code = `The log has no entry for it \u2014 this is what ran \ud83d\udc47\n\ndef find_card(session, card_id):\n` +
			`    reply = session.get(f\"/cards/{card_id}\", timeout=5)\n    if reply.status_code != 200:\n` +
			`        raise LookupError(\"no such card\")\n    return reply.json()[\"status\"]\n\n`
	)
	state := `[{"role": "system", "content": "` + traffic.State(0) + `"}`
	for len(state) < 31_000 {
		state += `, {"role": "user", "content": "` + strings.Repeat(prose, 3) + `"}, {"role": "assistant", "content": "` + prose + code + prose + `"}`
	}
	s := reference
	s.name = "A 32 KB conversation"
	s.request = strings.Replace(s.request, `"`+traffic.State(0)+`"`, state+"]", 1)
	return s
}

func manyQuestions() shape {
	var request struct{ Questions map[string]json.RawMessage }
	var reply struct{ Answers map[string]json.RawMessage }
	_, _ = json.Unmarshal([]byte(reference.request), &request), json.Unmarshal([]byte(reference.reply), &reply) // They are constants.
	question, answer := string(request.Questions[traffic.Question]), string(reply.Answers[traffic.Question])
	s := reference
	s.name, s.questions = "20 questions", nil
	var questions, answers []string
	for i := range 20 {
		name := fmt.Sprint(traffic.Question, i)
		s.questions = append(s.questions, name)
		questions = append(questions, fmt.Sprintf("%q:%s", name, strings.Replace(question, "department:", fmt.Sprintf("department %d:", i), 1)))
		answers = append(answers, fmt.Sprintf("%q:%s", name, answer))
	}
	s.request = strings.Replace(s.request, `"`+traffic.Question+`":`+question, strings.Join(questions, ","), 1)
	s.reply = strings.Replace(s.reply, `"`+traffic.Question+`":`+answer, strings.Join(answers, ","), 1)
	return s
}

// newOptions changes the description of an option, which makes another question and lets the reply stay fixed.
func newOptions() shape {
	s := reference
	s.name, s.optionsVary = "New options on every call", true
	s.request = strings.Replace(s.request, "retained by machine", "retained by machine "+counter, 1)
	return s
}

func openAI() shape {
	return shape{
		name: "The OpenAI format", format: wire.OpenAIDecisions, path: "/v1/decisions", questions: reference.questions,
		request: `{"model":"ZEV","input":"` + traffic.State(0) + `","questions":[{"type":"choice","name":"intent",` +
			`"instructions":"Route to the appropriate support department:","choices":[` +
			`{"value":"card_swallowed","description":"ATM card swallowed or retained by machine"},` +
			`{"value":"atm_support","description":"General ATM transaction support and inquiries"},` +
			`{"value":"declined_cash","description":"Card declined during cash withdrawal attempt"}]}]}`,
		reply: `{"model":"ZEV","answers":[{"type":"choice","name":"intent","choice":"card_swallowed","probabilities":[` +
			`{"value":"card_swallowed","probability":0.9412},{"value":"atm_support","probability":0.0486},` +
			`{"value":"declined_cash","probability":0.0102}]}],"usage":{"input_tokens":58,"output_tokens":0}}`,
	}
}
