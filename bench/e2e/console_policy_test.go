package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/control/policy"
)

const spam = `{"spam":{"type":"noul","instructions":"Is this spam?"}}`

func (s *scene) activateByHand(question, model string) {
	s.t.Helper()
	check(s.t, s.Activate(s.t.Context(), rig.Policy{Question: question, Model: model, Threshold: 0.9, YesOrNo: true}))
}

func aRollbackNamesItsVersion(b *browser) {
	const page = "/questions/chargeback/policy?model=zev-1"
	for range 3 {
		b.activateByHand("chargeback", "zev-1")
	}
	b.open(page).fill("reason", "too wide").pressTwice("rollback").shows("#version h2", "Version 2 active").shows("[role=status]", "active again")
	b.reload().lacks("[role=status]").shows("#version", "Roll back to v1")

	// Another tab goes back first.
	b.admin(http.MethodPost, "/v1/admin/questions/chargeback/rollback", `{"model_served":"zev-1","reason":"still too wide","if_active":2,"to_version":1}`)
	b.fill("reason", "too wide").press("rollback").shows("[role=alert]", "the active policy has changed: it is v1 now")
	b.open(page+"&done=activate").lacks("[role=status]").shows("#version h2", "Version 1 active").lacks("[value=rollback]")
}

func aCompileActsOnceOrNotAtAll(b *browser) {
	const highMeans = "/settings/actions/high_means"
	b.teach(spam, 900)
	b.open("/questions/spam/policy").fill(highMeans, "block", "alpha", "0.01").press("compile")
	if settings := fmt.Sprint(b.admin(http.MethodGet, "/v1/admin/questions/spam", "")); !b.has("[role=alert]") || !strings.Contains(settings, "high_means:<nil>") {
		b.t.Fatalf("a compile that could not succeed left %s, and: %s", settings, b.text("main"))
	}
	b.holds(highMeans, "block").fill("alpha", "8").pressTwice("compile").shows("#version", "Version 1 draft", "With confidence 95%, at most 8%").shows("figure", "Target of 8%")
	b.pressTwice("approve").lacks("[role=alert]").press("activate").shows("[role=status]", "The policy is active")
	list, err := rig.Get[struct{ Items []policy.View }](b.t.Context(), b.Gateway, "/v1/admin/policies?question=spam")
	if err != nil || len(list.Items) != 1 {
		b.t.Errorf("there are %d versions: %v", len(list.Items), err)
	}
}

// askSpam makes n calls about new cases, and returns the ids of the decisions by their verdict.
func (s *scene) askSpam(cases string, n int) map[string][]string {
	s.t.Helper()
	ids := map[string][]string{}
	for i := range n {
		reply, err := s.Ask(s.t.Context(), fmt.Appendf(nil, `{"state":"%s case %d","questions":%s}`, cases, i, spam))
		check(s.t, err)
		ids[reply.Action] = append(ids[reply.Action], reply.DecisionID)
	}
	s.drained()
	return ids
}

func aSuspensionKeepsItsCause(b *browser) {
	runChecks := func(settings string) {
		b.admin(http.MethodPatch, "/v1/admin/questions/spam", `{"settings":`+settings+`}`)
		_, err := rig.RunJob[any](b.t.Context(), b.Gateway, "/v1/admin/questions/spam/drift-checks", map[string]string{"model_served": mock.DefaultVersion})
		check(b.t, err)
	}
	check(b.t, b.model.Set(mock.Settings{Version: mock.DefaultVersion, Miscalibration: 1, Drift: 0.6}))
	harder := b.askSpam("harder", 400)
	runChecks(`{"drift":{"min_n":100,"psi":0.05}}`)
	runChecks(`{"drift":{"psi":100}}`)
	cause := b.open("/questions/spam").lacks(".triggered").shows(".message.bad", "Policy v1 is suspended", "Probability drift").fitsAPhone("question").text(".message.bad p + p")
	b.click(".message.bad a").shows("#version .message.bad", cause).shows("#history", "suspended for probability drift").shows("#version", "Resume")

	var outcomes []map[string]any
	for label, verdict := range map[bool]string{true: "ACCEPT", false: "BLOCK"} {
		for _, id := range harder[verdict] {
			outcomes = append(outcomes, map[string]any{"schema": "outcome/1", "decision_id": id, "label": label, "source": "downstream", "observed_at": time.Now()})
		}
	}
	check(b.t, b.API(b.t.Context(), http.MethodPost, "/v1/outcomes", map[string]any{"outcomes": outcomes}, nil))
	runChecks(`{}`)
	b.fill("reason", "looks fine").press("resume").shows("[role=alert]", "suspended for another reason")
	b.shows("#version .message.bad", "Policy violation").lacks("[value=resume]").fitsAPhone("policy")
	b.open("/policies").shows(".badge", "suspended").fitsAPhone("policies")
}
