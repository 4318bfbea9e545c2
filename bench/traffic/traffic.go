// Package traffic makes the calls that the demo, the benchmark and the tests
// send. The reference call is the System One API's own example: routing a bank
// customer's message to one of three departments. Beside it, each Use generates
// any number of synthetic cases whose true answers are known.
package traffic

import (
	"fmt"

	"github.com/goccy/go-json"
)

// The reference call's route, the name of its question, and its reply.
const (
	Path     = "/v1/systemone"
	Question = "intent"
	Model    = "ZEV"
	Reply    = `{"model":"ZEV","answers":{"intent":{"type":"choice","choice":"card_swallowed","confidence":0.9412,` +
		`"probabilities":{"card_swallowed":0.9412,"atm_support":0.0486,"declined_cash":0.0102}}},` +
		`"usage":{"input_tokens":58,"output_tokens":0}}`
)

const questions = `{"intent":{"type":"choice","instructions":"Route to the appropriate support department:","criteria":{` +
	`"card_swallowed":"ATM card swallowed or retained by machine",` +
	`"atm_support":"General ATM transaction support and inquiries",` +
	`"declined_cash":"Card declined during cash withdrawal attempt"}}}`

// State returns the state of case n. Below a billion, all are the same length.
func State(n int) string {
	return fmt.Sprintf("Customer %09d: My card was swallowed by the ATM dispenser.", n)
}

// Request returns the body of the reference call about a state.
func Request(state string) []byte {
	quoted, _ := json.Marshal(state) // Any string can be encoded.
	return fmt.Appendf(nil, `{"state":%s,"questions":%s}`, quoted, questions)
}
