package control_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// An access is a good call on one route, about what the first project owns.
type access struct {
	route    string
	scope    apikey.Scope
	id, body string // id fills the route's parameter, or else follows its path, as its query does
	owner    int    // the status for the project's own key
	stranger int    // and for another project's admin key
}

func (a access) line() string {
	if before, rest, ok := strings.Cut(a.route, "{"); ok {
		_, after, _ := strings.Cut(rest, "}")
		id, _, _ := strings.Cut(a.id, "?")
		return before + id + after + a.id[len(id):]
	}
	return a.route + a.id
}

// accessTable gives a project one of everything. It returns a row for each
// route, and the words that would give the project away. Reads come first.
func accessTable(g gateway) (rows []access, private []string) {
	const ingest, review, read, admin = apikey.Ingest, apikey.Review, apikey.Read, apikey.Admin
	q, now := g.ask("fraud", yesNo("A private question?")), time.Now().UTC()
	decision, stamp := wire.NewDecisionID(now).String(), now.Format(time.RFC3339Nano)
	records := fmt.Sprintf(`{"records":[{"schema":"record/1","decision_id":%q,"ts":%q,"question_id":%q,"question_name":"fraud","type":"noul",`+
		`"model_requested":"zev","model_served":"zev-1","probabilities":[0.5],"external_ref":"private-ref","tags":{"team":"private-tag"}}]}`, decision, stamp, q.ID())
	outcomes := func(label bool) string {
		return fmt.Sprintf(`{"outcomes":[{"schema":"outcome/1","decision_id":%q,"label":%t,"source":"downstream","observed_at":%q}]}`,
			decision, label, time.Now().UTC().Format(time.RFC3339Nano))
	}
	g.call("POST /v1/decisions:log", records).is(200)
	g.call("POST /v1/outcomes", outcomes(true)).is(200, "matched=1")
	equal(g.t, "storing a failed call", g.config.DB.Exec(g.t.Context(), `INSERT INTO failed_call_rows (project_id, ts, upstream, model_requested, reason, external_ref)
		VALUES (?, now(), 'default', 'zev', 'deadline', 'private-ref')`, g.project().ID), nil)
	policy := g.policy("fraud", acceptRule, toActive...)
	key := g.call("POST keys", `{"scope":"proxy","label":"private-label"}`).is(201).get("key_id")
	job := g.call("POST deletions", `{"external_ref":"nobody"}`).is(202)
	finishJob(g, job)
	g.teach(toolQuestion, "tool", 1, 200)
	fitting := g.call("POST questions/tool/fits", zev()).is(202)
	finishJob(g, fitting)
	fit := g.result(fitting).get("result.fit_id")
	checking := g.call("POST questions/fraud/drift-checks", zev()).is(202)
	finishJob(g, checking)
	report := g.result(checking).get("result.report_ids.0")
	const newRule = `{"kind":"latency","channels":["ops"]}`
	rule, alarm := g.call("POST alert-rules", newRule).is(201).get("rule_id"), g.raiseAlert("latency", q.ID(), "a private summary")
	item := wire.NewDecisionID(now).String()
	g.call("POST /v1/decisions:log", strings.NewReplacer(decision, item, `"external_ref":"private-ref"`, `"audit":true`).Replace(records)).is(200)
	batch := g.call("POST /v1/batches", `{"name":"private-batch"}`).is(201).get("batch_id")
	g.importInto(batch, q, "private-import")
	answers := fmt.Sprintf(`{"question":%s,"answers":[{"decision_id":%q,"ts":%q,"model_served":"zev-1","probabilities":[0.5]}]}`, q.Definition(), wire.NewDecisionID(now), stamp)
	examples := fmt.Sprintf(`{"question":%s,"question_name":"fraud","examples":[{"state":"an order"}]}`, q.Definition())
	sampled := strings.NewReplacer(decision, wire.NewDecisionID(now).String(), "zev", "sampled")
	g.call("POST /v1/decisions:log", sampled.Replace(records)).is(200)
	g.call("POST /v1/outcomes", sampled.Replace(outcomes(true))).is(200, "matched=1")
	g.reach(http.NotFoundHandler())

	return []access{
		{"GET /v1/policies", ingest, "", "", 200, 200},
		{"GET /v1/admin/project", read, "", "", 200, 200},
		{"GET /v1/admin/keys", admin, "", "", 200, 200},
		{"GET /v1/admin/questions", read, "", "", 200, 200},
		{"GET /v1/admin/questions/{q}", read, q.ID(), "", 200, 404},
		{"GET /v1/admin/questions/{q}/coverage", read, "fraud", "", 200, 404},
		{"GET /v1/admin/questions/{q}/shadow", read, "fraud", "", 200, 404},
		{"GET /v1/admin/questions/{q}/fits", read, "tool", "", 200, 404},
		{"GET /v1/admin/fits/{id}", read, fit, "", 200, 404},
		{"GET /v1/admin/policies", read, "", "", 200, 200},
		{"GET /v1/admin/policies/{id}", read, policy, "", 200, 404},
		{"GET /v1/admin/policies/{id}/diff", read, g.policy("fraud", acceptRule), "", 200, 404},
		{"GET /v1/admin/decisions", read, "", "", 200, 200},
		{"GET /v1/admin/failed-calls", read, "", "", 200, 200},
		{"GET /v1/admin/decisions/{id}", read, decision, "", 200, 404},
		{"GET /v1/admin/exports/decisions", read, "", "", 200, 200},
		{"GET /v1/admin/jobs/{id}", read, job.get("job_id"), "", 200, 404},
		{"GET /v1/admin/audit-log", admin, "", "", 200, 200},
		{"GET /v1/admin/drift-reports", read, "", "", 200, 200},
		{"GET /v1/admin/drift-reports/{id}", read, report, "", 200, 404},
		{"GET /v1/admin/alerts", read, "", "", 200, 200},
		{"GET /v1/admin/alert-rules", read, "", "", 200, 200},
		{"GET /v1/admin/batches", read, "", "", 200, 200},
		{"GET /v1/admin/batches/{batch}", read, "private-batch", "", 200, 404},
		{"GET /v1/admin/exports/imports", admin, "?model_served=zev-1&question=" + q.ID(), "", 200, 200},
		{"GET /v1/admin/questions/{q}/examples", admin, "fraud?model_served=sampled-1", "", 200, 404},
		{"GET /v1/review/items", review, "", "", 200, 200},
		{"GET /v1/review/items/{id}", review, item, "", 200, 404},

		{"POST /v1/decisions:log", ingest, "", records, 200, 422},
		{"POST /v1/decisions:actions", ingest, "", `{"actions":[{"decision_id":"` + decision + `","action_taken":"BLOCK","action_source":"default"}]}`, 200, 200},
		{"POST /v1/outcomes", ingest, "", outcomes(false), 200, 200},
		{"PATCH /v1/admin/project", admin, "", `{"proxy_max_body_mb":4}`, 200, 200},
		{"POST /v1/admin/keys", admin, "", `{"scope":"admin"}`, 201, 201},
		{"DELETE /v1/admin/keys/{id}", admin, key, "", 204, 404},
		{"PATCH /v1/admin/questions/{q}", admin, q.ID(), `{"name":"scam"}`, 200, 404},
		{"POST /v1/admin/questions/{q}/fits", admin, "tool", zev(), 202, 404},
		{"POST /v1/admin/questions/{q}/simulate", read, "tool", zev(), 200, 404},
		{"POST /v1/admin/questions/{q}/compile", admin, "tool", zev(budget), 202, 404},
		{"POST /v1/admin/questions/{q}/refits", admin, "tool", zev(), 422, 404},
		{"POST /v1/admin/policies", admin, "", manual(q.ID(), acceptRule), 201, 404},
		{"POST /v1/admin/policies/{id}/transitions", admin, policy, `{"action":"retire","reason":"old"}`, 200, 404},
		{"POST /v1/admin/questions/{q}/rollback", admin, q.ID(), `{"model_served":"zev-1","reason":"back"}`, 200, 404},
		{"POST /v1/admin/questions/{q}/drift-checks", admin, "tool", zev(), 202, 404},
		{"POST /v1/admin/alerts/{id}/acknowledge", admin, alarm, "", 200, 404},
		{"POST /v1/admin/alert-rules", admin, "", newRule, 201, 201},
		{"PATCH /v1/admin/alert-rules/{id}", admin, rule, `{"cooldown_minutes":5}`, 200, 404},
		{"DELETE /v1/admin/alert-rules/{id}", admin, rule, "", 204, 404},
		{"POST /v1/review/items/{id}/skip", review, item, "", 200, 404},
		{"POST /v1/review/items/{id}/release", review, item, "", 200, 404},
		{"POST /v1/review/items/{id}/label", review, item, `{"label":true}`, 200, 404},
		{"POST /v1/review/claim", review, "", `{"count":1}`, 200, 200},
		{"POST /v1/admin/jobs/{id}/cancel", admin, job.get("job_id"), "", 409, 404},
		{"POST /v1/admin/outcomes:latest", admin, "", `{"prefixes":["pri"]}`, 200, 200},
		{"POST /v1/admin/evaluations", admin, "", examples, 200, 200},
		{"POST /v1/batches", ingest, "", `{"name":"labels"}`, 201, 201},
		{"POST /v1/batches/{id}/answers", ingest, batch, answers, 200, 404},
		{"POST /v1/admin/questions/{q}/attach", admin, q.ID(), `{"to":"tool"}`, 422, 404},
		{"POST /v1/batches/{id}/close", ingest, batch, "", 200, 404},
		{"POST /v1/admin/batches/{batch}/withdraw", admin, batch, `{"reason":"wrong"}`, 202, 404},
		{"POST /v1/admin/deletions", admin, "", `{"external_ref":"private-ref"}`, 202, 202},
	}, []string{"private", g.project().ID.String(), q.ID(), decision, policy, key, fit, batch, rule, alarm, item, toolQuestion.ID(), job.get("created_at")}
}

// finishJob works on jobs until the accepted one succeeds.
func finishJob(g gateway, accepted reply) {
	defer g.work()()
	location := string(accepted.Header.Peek("Location"))
	chtest.Eventually(g.t, "the job succeeds", func() bool { return g.call("GET "+location, "").get("status") == "succeeded" })
}

// leaked returns the private words in a reply that the call did not hold.
func (a access) leaked(r reply, private []string) []string {
	return slices.DeleteFunc(slices.Clone(private), func(word string) bool {
		return !bytes.Contains(r.Body(), []byte(word)) || strings.Contains(a.line()+a.body, word)
	})
}

func TestNoKeyReachesPastItsScopeOrProject(t *testing.T) {
	t.Parallel()
	g, _ := start(t, chtest.DB(t)).withChannels()
	stranger, keys := g.newProject("other"), map[apikey.Scope]string{apikey.Admin: g.key}
	for _, scope := range []apikey.Scope{apikey.Proxy, apikey.Ingest, apikey.Review, apikey.Read} {
		keys[scope] = g.call("POST keys", `{"scope":"`+string(scope)+`"}`).is(201).get("secret")
	}
	rows, private := accessTable(g)
	expectARowForEachRoute(g, rows)

	// The owner's reads show that each has something to leak, and later that
	// no refused or foreign call changed anything.
	read := func() map[string]string {
		bodies := map[string]string{}
		for _, a := range rows {
			if strings.HasPrefix(a.route, "GET") {
				r := g.call(a.line(), "").is(a.owner)
				equal(t, a.route+" shows its owner something private", len(a.leaked(r, private)) > 0, true)
				bodies[a.route] = string(r.Body())
			}
		}
		return bodies
	}
	before := read()

	for _, a := range rows {
		replies := []reply{
			stranger.call(a.line(), a.body).is(a.stranger),
			g.as("").call(a.line(), a.body).is(401),
			g.as(apikey.New(apikey.Admin)).call(a.line(), a.body).is(401),
		}
		for scope, key := range keys {
			if scope != a.scope && scope != apikey.Admin {
				replies = append(replies, g.as(key).call(a.line(), a.body).is(403))
			}
		}
		for _, r := range replies {
			equal(t, "what leaks from "+a.route, fmt.Sprint(a.leaked(r, private)), "[]")
		}
		if a.stranger == 202 {
			finishJob(stranger, replies[0])
		}
	}
	for route, body := range read() {
		equal(t, route+" after the others' calls", body, before[route])
	}

	for _, a := range rows {
		for _, scope := range slices.Compact([]apikey.Scope{a.scope, apikey.Admin}) {
			if r := g.as(keys[scope]).call(a.line(), a.body); strings.HasSuffix(a.route, "/answers") && scope != apikey.Admin {
				r.is(403).says("detail", "only the key that opened")
			} else {
				r.is(a.owner)
			}
		}
	}
}

func expectARowForEachRoute(g gateway, rows []access) {
	g.t.Helper()
	var served, listed []string
	for _, route := range (&api.API{Services: new(services.Services)}).Routes() {
		served = append(served, route.Method+" "+route.Path)
	}
	for _, a := range rows {
		listed = append(listed, a.route)
		method, path, _ := strings.Cut(a.line(), " ")
		if err := openAPI(g.t).CheckRequest(method, path, []byte(a.body)); err != nil {
			g.t.Errorf("the request for %s departs from the OpenAPI document: %v", a.route, err)
		}
	}
	if found := unmatched(served, listed); found != nil {
		g.t.Fatalf("the API and accessTable differ: %q", found)
	}
}
