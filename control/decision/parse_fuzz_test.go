package decision

import (
	"encoding/json"
	"testing"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/wire"
)

// FuzzItems checks that whatever passes as an item of a request is JSON, and
// holds what storage relies on.
func FuzzItems(f *testing.F) {
	const id = `"decision_id":"01a1b2c3-4d5e-7f60-8a7b-9c0d1e2f3a4b",`
	f.Add([]byte(`{"schema":"record/1",` + id + `"ts":"2026-01-01T00:00:00Z","question_id":"q_00000000000000000000000000000000",` +
		`"type":"choice","model_requested":"m","model_served":"m","probabilities":[0.5,0.5],"tags":{"a":"b"},"policy_version":1}`))
	f.Add([]byte(`{` + id + `"action_taken":"SELECT:x","action_source":"policy","audit":false}`))
	f.Add([]byte(`{"schema":"outcome/1",` + id + `"label":true,"source":"rule","observed_at":"2026-01-01T00:00:00Z"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := strict.Body(data); err != nil {
			return
		}
		if !json.Valid(data) {
			t.Fatal("it is not JSON")
		}
		m := strict.Open("", data)
		if r := readRecord(m, project.Privacy{}); m.Close() == nil {
			p := r.call.Decisions[0].Probabilities
			if _, ok := wire.SumProbabilities(r.typ, p); p != nil && !ok || r.call.ModelServed == "" {
				t.Fatalf("the record is %+v", r)
			}
		}
		m = strict.Open("", data)
		if r := readReport(m); m.Close() == nil && (r.Action == "" || r.Source == "") {
			t.Fatalf("the report is %+v", r)
		}
		m = strict.Open("", data)
		if o := readOutcome(m); m.Close() == nil && (o.label.IsZero() || (o.ref == "") != (o.question == "")) {
			t.Fatalf("the outcome is %+v", o)
		}
	})
}
