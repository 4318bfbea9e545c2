package gate_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
)

func TestPublishedVerdicts(t *testing.T) {
	data, err := os.ReadFile("../../shared/cases/published.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the published cases are not beside the checkout")
	}
	var published struct {
		Gate struct {
			Bundle json.RawMessage
			Cases  []struct {
				Call struct {
					Question      string
					Model         string    `json:"model_served"`
					DecisionID    uuid.UUID `json:"decision_id"`
					P             float64
					Probabilities []float64
				}
				Result struct {
					Action gate.Action
					Source gate.Source
					Reason gate.Reason
					Scalar *float64
				}
			}
		}
	}
	must(0, json.Unmarshal(must(data, err), &published))

	g := must(gate.Load(published.Gate.Bundle, nil))
	var resealed gate.Bundle
	must(0, json.Unmarshal(published.Gate.Bundle, &resealed))
	for _, active := range resealed.Policies {
		must(0, errors.Join(active.Policy.Validate(), active.Policy.Seal()))
	}
	must(0, resealed.Seal())
	if g.Warnings() != nil || resealed.ETag != g.ETag() || len(published.Gate.Cases) == 0 {
		t.Fatalf("warnings %v, etag %s, resealed %s", g.Warnings(), g.ETag(), resealed.ETag)
	}

	for i, c := range published.Gate.Cases {
		call := ask(c.Call.Question, c.Call.P)
		call.Model, call.DecisionID = c.Call.Model, c.Call.DecisionID
		if c.Call.Probabilities != nil {
			call.Answer.Probabilities = c.Call.Probabilities
		}
		got, want := g.Decide(call), c.Result
		if got.Action != want.Action || got.Source != want.Source || got.Reason != want.Reason ||
			got.HasScalar != (want.Scalar != nil) || got.HasScalar && !near(got.Scalar, *want.Scalar) {
			t.Errorf("case %d: got %+v, want %+v", i, got, want)
		}
	}
}
