package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/net/html"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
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

func TestConsoleAdmitsByKey(t *testing.T) {
	s := newScene(t, mock.Settings{})
	stranger := newConsoleClient(t, s.URL)
	for _, path := range sections {
		stranger.get(path).shows("Admin, read or review key")
	}
	login := stranger.send(http.MethodGet, "/", nil).shows("Admin, read or review key")
	login.submit("login", "key", "tsa_guess").is(401)
	login.submit("login", "key", s.ProxyKey).is(403).shows("takes an admin, a read or a review key")
	if at := stranger.get("/login?next=//example.com/console/").submit("login", "key", s.AdminKey).address; at.String() != s.URL+"/console" {
		t.Errorf("the login led to %s", at)
	}
	newConsoleClient(t, s.URL).get("/alerts?status=open").submit("login", "key", s.AdminKey).shows("No open alerts")

	direct := newConsoleClient(t, s.URL)
	direct.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie, err := http.ParseSetCookie(direct.get("/login").submit("login", "key", s.AdminKey).header.Get("Set-Cookie"))
	check(t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "" || strings.Contains(cookie.Value, s.AdminKey) {
		t.Errorf("the cookie is %v", cookie)
	}

	reader := logIn(t, s.URL, s.newKey("read", ""))
	if text := textOf(reader.get("/alerts?status=open").shows("No open alerts").root); strings.Contains(text, "Audit log") {
		t.Errorf("a reader sees %s", text)
	}
	for _, path := range []string{"/settings", "/review", "/audit"} {
		reader.get(path).is(403)
	}
	reader.send(http.MethodPost, "/console", url.Values{"do": {"first-key"}}).is(403).shows("changes nothing")

	reviewKey := s.newKey("review", "")
	reviewer := logIn(t, s.URL, reviewKey)
	for _, path := range sections {
		if text := textOf(reviewer.get(path).shows("The queue is empty").root); strings.Contains(text, "Audit log") {
			t.Errorf("a reviewer sees %s", text)
		}
	}
	reviewer.send(http.MethodPost, "/console/settings", url.Values{"do": {"make-key"}, "scope": {"admin"}}).is(403)

	admin := logIn(t, s.URL, s.AdminKey)
	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"} {
		admin.header = http.Header{name: {value}}
		admin.get("/settings").submit("make-key", "label", "forged").is(403)
	}
	admin.header = http.Header{"Origin": {s.URL}}
	if strings.Contains(textOf(admin.get("/settings").root), "forged") {
		t.Error("a form from another site made a key")
	}
	admin.get("/settings").submit("revoke").shows("The key is revoked") // The newest is the first.
	reviewer.get("/review").shows("Admin, read or review key")
	admin.get("/nowhere").is(404).shows("no such page")
	admin.get("").submit("logout")
	admin.get("").shows("Admin, read or review key")
}

func TestConsoleStartsEmptyAndChangesSettings(t *testing.T) {
	s := newScene(t, mock.Settings{})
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
	v.get("/questions/team/policy").submit("compile", "alpha", "2").is(422).shows("labels")
	v.get("/questions/team/policy").submit("compile", "alpha", "200").is(422).shows("below 100%")
	v.get("/decisions?from=yesterday").is(400).shows("must be a time", "Filter")

	form := v.get("/questions/team/settings")
	form.submit("save", "/settings/window_days", "0").is(422).shows("“Days to learn from” must")
	check(t, s.API(t.Context(), http.MethodPatch, "/v1/admin/questions/team", json.RawMessage(`{"settings":{"label_horizon_days":9}}`), nil))
	form.submit("save", "/settings/window_days", "30", "/settings/review/queue_escalated", "yes").shows("saved")
	var question struct{ Settings json.RawMessage }
	check(t, s.API(t.Context(), http.MethodGet, "/v1/admin/questions/team", nil, &question))
	if !regexp.MustCompile(`"on_suspend":null,.*"label_horizon_days":9,"window_days":30,.*"queue_escalated":true`).Match(question.Settings) {
		t.Errorf("the form lost a change, its own or another's: %s", question.Settings)
	}

	if text := textOf(v.get("/audit").shows("window_days").root); strings.Contains(text, "on_suspend") || strings.Contains(text, `"audit_fraction": 0`) {
		t.Errorf("the form set what was left alone: %s", text)
	}

	check(t, s.API(t.Context(), http.MethodPatch, "/v1/admin/questions/team", json.RawMessage(`{"settings":{"options_vary":true}}`), nil))
	item := v.get("/review").submit("next").shows("None of these")
	item.submit("label", "other", "legal").shows("The queue is empty")
	v.get(strings.TrimPrefix(item.address.RequestURI(), "/console")).shows("has the label legal").
		submit("correct", "other", "press").shows("has the label press")

	priced := v.get("/settings").submit("save", "/prices", `{"old": {"input": 1, "output": 2}}`)
	priced.submit("save", "/prices", `{"new": `).is(422).shows("“Prices” must be JSON", `{"new":`)
	if text := textOf(priced.submit("save", "/prices", `{"new": {"input": 3, "output": 4}}`).shows(`"new"`).root); strings.Contains(text, `"old"`) {
		t.Errorf("a price that was deleted is still there: %s", text)
	}

	v.get("/decisions?tag=team").is(400).shows("KEY=VALUE")
	v.get("/decisions?session=run+2").shows("No decisions found")
	v.get("/decisions?session=run+1").shows("team").submit("delete").shows("The decisions are deleted", "No decisions found")
}

func TestMarkupIsTextOnEveryPage(t *testing.T) {
	markup := func(where string) string { return `"'></svg></textarea></title><x-` + where + ` onclick=x>` }
	s := newScene(t, mock.Settings{Version: markup("model")})
	questions, err := json.Marshal(map[string]any{markup("name"): map[string]any{
		"type": "choice", "instructions": markup("question"), "criteria": map[string]string{markup("option"): markup("description"), "plain": "plain"},
	}})
	check(t, err)
	headers := []string{"X-Trimset-External-Ref", markup("ref"), "X-Trimset-Tags", "tag=" + markup("tag"), "X-Trimset-Session", markup("session")}
	s.teach(string(questions), 600, headers[2:4]...)
	s.admin(http.MethodPost, "/v1/batches", fmt.Sprintf(`{"name":%q}`, markup("batch")))
	s.newKey("ingest", markup("key"))

	v, question := logIn(t, s.URL, s.AdminKey), "/questions/"+url.PathEscape(markup("name"))
	v.get(question+"/settings").submit("save", "/settings/audit_fraction", "0.5", "/settings/review/link_template", "https://example.com/{external_ref}")
	v.get(question+"/policy").submit("compile", "by", "tag").is(422).shows("“That tag” must name one")
	for _, by := range [][]string{{"by", "tag", "tag", "tag"}, {"by", "option", "tag", ""}} {
		v.get(question+"/policy").submit("compile", append(by, "alpha", "20")...).submit("approve").submit("activate").
			shows("The policy is active", "Segment 1, "+by[1], ", any other "+by[1], "With confidence 95%, in each segment")
	}
	v.get(question+"/settings").submit("save", "/settings/options_vary", "yes").is(409).shows("retire it first")
	v.get("/batches").follow(markup("batch")).submit("withdraw", "reason", "").is(422).submit("withdraw", "reason", markup("withdrawal")).shows("The batch is withdrawn")
	v.get(question+"/policy").submit("rollback", "reason", markup("reason")).shows("Version 1 active")
	s.teach(string(questions), 3, headers...)
	for i := range 60 {
		_, err := s.Ask(t.Context(), fmt.Appendf(nil, `{"state":%q,"questions":%s}`, traffic.State(i), questions), headers...)
		check(t, err)
	}
	s.drained()
	v.get(question).submit("check").shows("The checks have run")
	v.get("/alerts").submit("acknowledge").shows("resolved")

	start := append([]string{strings.TrimPrefix(v.get("/review").submit("next").address.RequestURI(), "/console")}, sections...)
	var seen strings.Builder
	for _, page := range v.crawl(start) {
		seen.WriteString(textOf(page.is(200).root))
		for n := range page.root.Descendants() {
			// A style attribute would be refused by the security policy.
			foreign := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "onclick" || a.Key == "style" })
			if n.Type == html.ElementNode && (strings.HasPrefix(n.Data, "x-") || foreign) {
				t.Fatalf("%s has the element %s with %v", page.address, n.Data, n.Attr)
			}
		}
	}
	for _, where := range []string{"model", "name", "question", "option", "description", "ref", "tag", "session", "key", "reason", "batch", "withdrawal"} {
		if !strings.Contains(seen.String(), markup(where)) {
			t.Errorf("no page shows the %s as it was written", where)
		}
	}
}

var ids = regexp.MustCompile(`[0-9a-f-]{32,}|cursor=[^&]*`)

// crawl follows the links from some pages, but only one of those that differ just in an id.
func (v *consoleClient) crawl(paths []string) (pages []*webPage) {
	v.t.Helper()
	visited := map[string]bool{}
	for ; len(paths) > 0; paths = paths[1:] {
		kind := ids.ReplaceAllString(paths[0], "")
		if visited[kind] {
			continue
		}
		page := v.get(paths[0])
		visited[kind], pages = true, append(pages, page)
		for n := range page.root.Descendants() {
			if href, _ := attribute(n, "href"); n.Data == "a" && strings.HasPrefix(page.resolve(href), "/console") {
				paths = append(paths, strings.TrimPrefix(page.resolve(href), "/console"))
			}
		}
	}
	return pages
}
