package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/wire"
)

var sections = []string{"", "/questions", "/policies", "/decisions", "/review", "/batches", "/alerts", "/settings", "/audit"}

func (s *scene) newKey(scope, label string) (secret string) {
	s.t.Helper()
	var key struct{ Secret string }
	check(s.t, s.API(s.t.Context(), http.MethodPost, "/v1/admin/keys", map[string]string{"scope": scope, "label": label}, &key))
	return key.Secret
}

// teach asks one question n times, and reports the truth about each answer.
func (s *scene) teach(questions string, n int, headers ...string) {
	s.t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(questions))
	check(s.t, err)
	var outcomes []map[string]any
	for i := range n {
		state := fmt.Appendf(nil, `"case %d"`, i)
		reply, err := s.Ask(s.t.Context(), fmt.Appendf(nil, `{"state":%s,"questions":%s}`, state, questions), headers...)
		check(s.t, err)
		truth, err := s.model.Truth(state, asked[0].Question)
		check(s.t, err)
		outcomes = append(outcomes, map[string]any{
			"schema": wire.OutcomeSchema, "decision_id": reply.DecisionID, "label": truth, "source": "downstream", "observed_at": time.Now(),
		})
	}
	s.drained()
	check(s.t, s.API(s.t.Context(), http.MethodPost, "/v1/outcomes", map[string]any{"outcomes": outcomes}, nil))
}

// TestConsole has all its cases share one gateway and one browser. They run in
// order, and later ones use what earlier ones stored.
func TestConsole(t *testing.T) {
	t.Parallel()
	secret := "TRIMSET_SECRET=" + strings.Repeat("fedcba9876543210", 4)
	s := startScene(t, mock.Settings{Miscalibration: 1}, secret, "TRIMSET_ALERT_OPS_KIND=slack", "TRIMSET_ALERT_OPS_URL="+startReceiver(t))
	during := func(t *testing.T) *scene { t.Helper(); return &scene{Gateway: s.Gateway, t: t, model: s.model} }
	t.Run("keys", func(t *testing.T) { keysOpenTheirOwnPages(during(t)) })
	t.Run("empty project", func(t *testing.T) { anEmptyProjectTakesItsFirstCall(during(t)) })

	tab := openBrowser(t)
	if tab == nil {
		t.Skip("the rest needs chromium")
	}
	// The peer starts after a logout, so it knows no more of it than a restarted gateway would.
	b := &browser{scene: s, tab: tab, front: startFrontProxy(t, s.URL)}
	copied := logInAndOut(b)
	b.peer = s.startPeer()
	s.seedFraud()
	for _, c := range []struct {
		name string
		run  func(*browser)
	}{
		{"logout", func(b *browser) { aCopiedCookieEndsWithItsLogout(b, copied) }},
		{"settings", aRefusedSaveKeepsAColleaguesChange},
		{"retention", aShorterRetentionAsksFirst},
		{"key", aKeyIsMadeOnceAsChosen},
		{"alert rule", aRefusedRuleKeepsItsKind},
		{"rename", aRenamedQuestionIsFound},
		{"decisions", verdictAndActionAreBothShown},
		{"rollback", aRollbackNamesItsVersion},
		{"compile", aCompileActsOnceOrNotAtAll},
		{"review", anItemHasOneHolder},
		{"suspension", aSuspensionKeepsItsCause},
		{"overview", theOverviewPutsAlertsFirst},
		{"audit log", theAuditLogSaysWhatChanged},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(&browser{during(t), tab, b.front, b.peer}) })
	}
}

// startReceiver returns the URL of a webhook that takes anything.
func startReceiver(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}

// startPeer returns the URL of a second gateway, which serves only the API, on the first one's database.
func (s *scene) startPeer() string {
	s.t.Helper()
	access, err := engine.ReadAccess(filepath.Join(s.DataDir, "engine"))
	check(s.t, err)
	config := s.Config
	config.DataDir, config.Env = s.t.TempDir(), append(slices.Clone(s.Env), "TRIMSET_ROLES=api", "TRIMSET_CLICKHOUSE_DSN="+access.DSN(db.DefaultName))
	peer, err := rig.StartAsAdmin(s.t.Context(), config, s.AdminKey)
	check(s.t, err)
	s.t.Cleanup(peer.Close)
	return peer.URL
}

// seedFraud logs ten decisions of the question "fraud": three from a month ago that a default blocked,
// five that a rule accepted and the application blocked, and two of a new model that a rule accepted.
func (s *scene) seedFraud() {
	s.t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"fraud":{"type":"noul","instructions":"Is this fraud?"}}`))
	check(s.t, err)
	q := asked[0].Question
	var records []map[string]any
	for i := range 10 {
		r := map[string]any{
			"schema": wire.RecordSchema, "decision_id": uuid.New(), "ts": time.Now().Add(time.Duration(i-10) * time.Minute), "question_id": q.ID(), "question_name": "fraud",
			"type": q.Type(), "model_requested": "zev", "model_served": "zev-1", "probabilities": []float64{0.1}, "verdict": "ACCEPT",
		}
		switch {
		case i < 3:
			r["ts"], r["verdict"], r["verdict_reason"] = time.Now().AddDate(0, 0, -30), "BLOCK", "no_policy"
		case i < 8:
			r["action_taken"], r["action_source"] = "BLOCK", "policy"
		default:
			r["model_served"] = "zev-2"
		}
		records = append(records, r)
	}
	check(s.t, s.API(s.t.Context(), http.MethodPost, "/v1/decisions:log", map[string]any{"records": records, "questions": map[string]any{q.ID(): q}}, nil))
}

func anEmptyProjectTakesItsFirstCall(s *scene) {
	t := s.t
	v := logIn(t, s.URL, s.AdminKey)
	for _, path := range sections {
		v.get(path).is(200)
	}
	call := regexp.MustCompile(`X-Trimset-Key: (tsp_\w+).* -d '([^']+)'`).FindStringSubmatch(textOf(v.get("").follow("Get started").submit("first-key").root))
	if call == nil {
		t.Fatal("the first run has no call to paste")
	}
	_, err := s.Ask(t.Context(), []byte(call[2]), "X-Trimset-Key", call[1], "X-Trimset-Session", "run 1")
	check(t, err)
	s.drained()
	v.get("/questions/team").submit("fit").shows("a calibration map takes 200")
	v.get("/questions/team/policy").submit("compile", "alpha", "200").is(422).shows("below 100%")
	v.get("/decisions?from=yesterday").is(400).shows("must be a time", "Filter")

	s.admin(http.MethodPatch, "/v1/admin/questions/team", `{"settings":{"options_vary":true,"review":{"queue_escalated":true}}}`)
	item := v.get("/review").submit("next").shows("None of these")
	item.submit("label", "other", "legal").shows("The queue is empty")
	v.get(strings.TrimPrefix(item.address.RequestURI(), "/console")).shows("has the label legal").
		submit("correct", "other", "press").shows("has the label press")

	v.get("/decisions?tag=team").is(400).shows("KEY=VALUE")
	v.get("/decisions?session=run+2").shows("No decisions found")
	v.get("/decisions?session=run+1").shows("team").submit("delete").shows("The decisions are deleted", "No decisions found")
}
