package drift

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// The other checks, and what follows from them, are tested through the API in control.
func TestAChoiceDriftsByItsOptionsAlone(t *testing.T) {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":{"options":["a","b"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	d, q, project, now := chtest.DB(t), asked[0].Question, uuid.New(), time.Now()

	// Some days of each model. On the last, a share of the answers moves from b to a, and is as sure as before.
	for _, c := range []struct {
		model     string
		days      int
		perDay    int
		moved     float64
		triggered bool
	}{
		{"busy", 2, 350_000, 0.6, true}, // read from the copies
		{"moved", 2, 10_000, 0.6, true},
		{"steady", 8, 10_000, 0, false},
		{"rare", 8, 800, 0.6, true},
	} {
		err := d.Exec(t.Context(), `
			INSERT INTO decision_rows (project_id, ts, decision_id, question_id, model_served, probabilities)
			WITH 0.6 + sipHash64(number, 1) % 40 / 100 AS sure,
				number % 2 = 0 OR number < $4 AND sipHash64(number, 2) % 100 < 100 * $5 AS first
			SELECT $1, toDateTime($6 - 1 - intDiv(86400 * number, $4)), reinterpretAsUUID(sipHash128(number, $3)), $2, $3,
				if(first, [sure, 1 - sure], [1 - sure, sure])
			FROM numbers($7 * $4)`, project, q.ID(), c.model, c.perDay, c.moved, now.Unix(), c.days)
		if err != nil {
			t.Fatal(err)
		}
		g := &Group{Spec: sample.Spec{Group: store.Group{Project: project, Question: q, Model: c.model}, Now: now}, Limits: Limits{0.2, 0.01, 500}}
		r := newReport(ProbabilityDrift, now)
		if err := checkProbabilities(t.Context(), store.New(d), g, r); err != nil {
			t.Fatal(err)
		}
		miscounted := r.Stats["n"].(int) - c.perDay
		if c.model == "busy" {
			miscounted /= c.perDay / 25
		}
		if r.Triggered != c.triggered || r.Stats["psi"].(float64) > 0.05 || miscounted != 0 || *r.Windows.Reference.N != shift.MaxSide {
			t.Errorf("%s: triggered is %t, with %v against %d", c.model, r.Triggered, r.Stats, *r.Windows.Reference.N)
		}
	}
}
