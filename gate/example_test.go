package gate_test

import (
	"fmt"
	"log"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func Example() {
	// A client gets these bytes from GET /v1/policies.
	g, err := gate.Load(publish(), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, model := range []string{"judge-1", "judge-2"} {
		r := g.Decide(gate.Call{
			Name:       "spam",
			Model:      model,
			DecisionID: wire.NewDecisionID(time.Now()),
			Answer:     wire.Answer{Probabilities: []float64{0.97}},
		})
		fmt.Printf("%s %s %q\n", r.Action, r.Source, r.Reason)
	}
	// Output:
	// BLOCK policy ""
	// ESCALATE default "model_mismatch"
}

// publish writes a bundle whose one policy blocks spam from 0.9.
func publish() []byte {
	q, err := wire.ParseQuestion([]byte(`{"schema": "question/1", "type": "noul",
		"instructions": "Is it spam?", "noul": {"true": null, "false": null}}`))
	if err != nil {
		log.Fatal(err)
	}
	p := &gate.Policy{
		QuestionID: q.ID(), Type: q.Type(), ModelServed: "judge-1", Version: 1,
		Calibration: gate.Calibration{Method: gate.Identity},
		Rules:       []gate.Rule{{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: 0.9}},
		Guarantee:   gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
	if err := p.Seal(); err != nil {
		log.Fatal(err)
	}
	b := gate.Bundle{
		Questions: map[string]gate.BundleQuestion{"spam": {QuestionID: q.ID(), Definition: q}},
		Policies:  []gate.BundlePolicy{{Policy: p, GuaranteeStatus: gate.NoGuarantee}},
	}
	if err := b.Seal(); err != nil {
		log.Fatal(err)
	}
	data, err := json.Marshal(b)
	if err != nil {
		log.Fatal(err)
	}
	return data
}

// One buffer serves any number of answers.
func ExampleCalibration_Append() {
	sharpen := gate.Calibration{Method: gate.Temperature, Temperature: 0.5}
	var buf []float64
	for _, answer := range [][]float64{{0.25, 0.25, 0.5}, {0.8, 0.1, 0.1}} {
		buf, _ = sharpen.Append(buf[:0], wire.Score, answer)
		fmt.Printf("%.3f\n", gate.Tail(1).Read(buf))
	}
	// Output:
	// 0.833
	// 0.030
}
