package interop

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/wire"
)

type verdict struct {
	ID     string `json:"decision_id"`
	Action string `json:"action"`
}

func (s *scene) testVerdicts(t *testing.T) {
	ask := order{Call: "ask", State: "The app crashes."}
	choice := s.ofQuestions(s.succeed(t, ask).Result.(map[string]any)["answers"])[0].(map[string]any)["choice"]
	check(t, s.Activate(t.Context(), rig.Policy{Question: "team", Model: mock.DefaultVersion, Threshold: 0.5}))
	expect := func(verdicts []verdict) {
		t.Helper()
		for i, want := range []string{fmt.Sprint("SELECT:", choice), "ESCALATE", "ESCALATE"} {
			if verdicts[i].Action != want {
				t.Errorf("verdict %d is %+v, not %s", i, verdicts[i], want)
			}
		}
		s.expectStored(t, verdicts)
	}

	if !s.hidesHeaders {
		expect(verdictsInHeaders(t, s.succeed(t, ask)))
	}

	ask.Headers = map[string]string{"X-Trimset-Verdicts": "body"}
	out := s.succeed(t, ask)
	result := out.Result.(map[string]any)
	text, err := json.Marshal(s.ofQuestions(result["trimset"]))
	check(t, err)
	var verdicts []verdict
	if err := json.Unmarshal(text, &verdicts); err != nil || len(verdicts) != 3 {
		t.Fatalf("no verdicts in %v", result)
	}
	expect(verdicts)
	delete(result, "trimset")
	expectModelsOwn(t, out)
}

// ofQuestions lists answers or verdicts in the order of the questions.
func (s *scene) ofQuestions(v any) []any {
	if s.format == wire.OpenAIDecisions {
		list, _ := v.([]any)
		return list
	}
	byName, _ := v.(map[string]any)
	return []any{byName["team"], byName["urgent"], byName["anger"]}
}

func verdictsInHeaders(t *testing.T, out outcome) []verdict {
	t.Helper()
	ids, actions := strings.Split(out.Headers["x-trimset-decision-id"], ","), strings.Split(out.Headers["x-trimset-action"], ",")
	if len(ids) != 3 || len(actions) != 3 {
		t.Fatalf("no verdicts in %v", out.Headers)
	}
	return []verdict{{ids[0], actions[0]}, {ids[1], actions[1]}, {ids[2], actions[2]}}
}

func (s *scene) expectStored(t *testing.T, verdicts []verdict) {
	t.Helper()
	_, err := s.Drained(t.Context())
	check(t, err)
	var pairs []string
	for _, v := range verdicts {
		pairs = append(pairs, fmt.Sprintf("('%s', '%s')", v.ID, v.Action))
	}
	n, err := s.Count(t.Context(), "(toString(decision_id), verdict) IN ("+strings.Join(pairs, ", ")+")")
	check(t, err)
	if n != len(verdicts) {
		t.Errorf("%d of %v are stored", n, verdicts)
	}
}
