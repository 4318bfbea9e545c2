package control_test

import (
	"strings"
	"testing"

	"trimset.dev/trimset/sink/chtest"
)

func TestAProjectSeesNothingOfAnother(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Fraud?"))
	id := g.policy("fraud", acceptRule, toActive...)
	keyID := g.call("GET keys", "").get("items.0.key_id")

	other := g.newProject("other")
	for line, body := range map[string]string{
		"GET questions/fraud":                  "",
		"GET questions/" + q.ID():              "",
		"PATCH questions/" + q.ID():            `{"name":"x"}`,
		"GET policies/" + id:                   "",
		"POST policies":                        manual(q.ID(), acceptRule),
		"POST policies/" + id + "/transitions": `{"action":"retire","reason":"x"}`,
		"DELETE keys/" + keyID:                 "",
	} {
		other.call(line, body).is(404, problem("not-found"))
	}
	other.call("GET questions", "").is(200, "items.#=0", "next_cursor=null")
	other.call("GET policies", "").is(200, "items.#=0")
	other.call("GET keys", "").is(200, "items.#=1")
	other.call("GET /v1/policies", "").is(200, "policies.#=0", "questions=map[]")
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	for _, c := range []struct {
		line, body string
		status     int
		slug       string
	}{
		{"POST keys", "", 400, "invalid-request"},
		{"POST keys", `{"scope":"root"}`, 422, "invalid-request"},
		{"POST keys", `{"Scope":"proxy"}`, 422, "invalid-request"},
		{"POST keys", `{"scope":"proxy","label":"a\u001b[2J"}`, 422, "invalid-request"},
		{"POST keys", strings.Repeat("[", 1<<20), 400, "invalid-request"},
		{"POST keys", strings.Repeat(" ", 1<<20+1), 413, "too-large"},
		{"GET keys?limit=0", "", 400, "invalid-request"},
		{"GET keys?limit=1001", "", 400, "invalid-request"},
		{"GET questions?cursor=x", "", 400, "invalid-request"},
		{"GET policies?state=live", "", 400, "invalid-request"},
		{"GET policies?status=active", "", 400, "invalid-request"},
		{"GET policies/7", "", 404, "not-found"},
		{"GET questions/%ff%00%zz", "", 404, "not-found"},
		{"GET questions/%ff%00", "", 404, "not-found"},
		{"POST policies", manual(strings.Repeat("q", 500_000), acceptRule), 404, "not-found"},
		{"GET nothing", "", 404, "not-found"},
		{"PUT keys", "", 405, "invalid-request"},
	} {
		r := g.call(c.line, c.body).is(c.status, problem(c.slug))
		equal(t, c.line, string(r.Header.ContentType()), "application/problem+json")
	}
}
