package e2e

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/wire"
)

// TestWhatGotA200SurvivesAKill kills the engine and the gateway straight after
// each kind of batch is acknowledged.
func TestWhatGotA200SurvivesAKill(t *testing.T) {
	s := newScene(t, mock.Settings{})
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"fraud":{"type":"noul"}}`))
	check(t, err)
	q, now := asked[0].Question, time.Now()
	type object = map[string]any
	var records, actions, outcomes []object
	for range 500 {
		id := wire.NewDecisionID(now)
		records = append(records, object{
			"schema": "record/1", "decision_id": id, "ts": now, "question_id": q.ID(), "type": "noul",
			"model_requested": "m", "model_served": "m", "probabilities": []float64{0.25},
		})
		actions = append(actions, object{"decision_id": id, "action_taken": "BLOCK", "action_source": "default"})
		outcomes = append(outcomes, object{"schema": "outcome/1", "decision_id": id, "label": true, "source": "downstream", "observed_at": now})
	}
	for path, body := range map[string]object{
		"/v1/decisions:log":     {"records": records, "questions": object{q.ID(): q}},
		"/v1/decisions:actions": {"actions": actions},
		"/v1/outcomes":          {"outcomes": outcomes},
	} {
		pid, err := s.EnginePID()
		check(t, err)
		engine, err := os.FindProcess(pid)
		check(t, err)
		s.until("a batch to be taken", func() (bool, error) { return s.API(t.Context(), http.MethodPost, path, body, nil) == nil, nil })
		_ = engine.Signal(syscall.SIGKILL) // if it has gone already, its successor dies with the gateway
		s.Kill()
		check(t, s.Restart(t.Context()))
	}
	if got := s.sql("SELECT count() FROM labeled_decisions WHERE action_taken = 'BLOCK' AND label = 'true'"); got != fmt.Sprint(len(records)) {
		t.Errorf("%q of %d decisions have their action and their label", got, len(records))
	}
}
