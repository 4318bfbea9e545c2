package e2e

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/docs"
	"trimset.dev/trimset/sink/chtest"
)

const spamCall = `{"state":"Win a prize","questions":{"spam":{"type":"noul","instructions":"Is it spam?"}}}`

// The parts share a gateway, and each builds on those before it.
func TestConsoleUploadsFilesAndShowsSessionsAndQueries(t *testing.T) {
	s := newScene(t, mock.Settings{})
	admin, reader := logIn(t, s.URL, s.AdminKey), logIn(t, s.URL, s.newKey("read", ""))
	followSession(s, reader)
	start := admin.get("/start/spam").ticks(1).shows("0 labels that a compile can use")
	refuseUploads(admin)
	reader.get("/upload").is(403)
	uploadAnswers(s, start)
	runQueries(s, reader)
}

func TestConsoleLeadsFromNoTrafficToAPolicyAndBack(t *testing.T) {
	chtest.Long(t)
	s := newScene(t, mock.Settings{})
	admin := logIn(t, s.URL, s.AdminKey)
	ask := func() {
		_, err := s.Ask(t.Context(), []byte(spamCall), "X-Trimset-External-Ref", "order-1")
		check(t, err)
		s.drained()
	}
	admin.get("").follow("Get started").ticks(0)
	ask()
	start := uploadAnswers(s, admin.get("/start").ticks(1)).follow("Go on to a policy").ticks(2).shows("can learn from 600 labels")
	compileTargets(s, start)
	admin.get("/start").ticks(3).follow("Open version 2").submit("approve").submit("activate")
	admin.get("/start").ticks(4)
	ask()
	admin.get("/start").ticks(5)
	uploadLabels(s, admin)

	batch := admin.get("/batches").follow("answers.csv").shows("Decisions600", "spam v2", "Each policy above is suspended")
	batch = batch.submit("withdraw", "reason", " ").is(422).shows("“Reason” must").submit("withdraw", "reason", "a biased export")
	if text := textOf(batch.shows("The batch is withdrawn", "a biased export", "active suspended").root); strings.Contains(text, "Withdraw…") || strings.Contains(text, "not deleted yet") {
		t.Errorf("the withdrawn batch shows: %s", text)
	}
	if left := s.rows("SELECT count() FROM decisions WHERE model_requested = 'import' AND model_served != 'other'"); left != "0" {
		t.Errorf("%s imported decisions are left", left)
	}
}

// ticks checks that the first n steps of the first run are done, and no other.
func (p *webPage) ticks(n int) *webPage {
	p.t.Helper()
	var done []bool
	for item := range p.root.Descendants() {
		if class, _ := attribute(item, "class"); item.Data == "li" && strings.HasPrefix(class, "card") {
			done = append(done, strings.HasSuffix(class, "done"))
		}
	}
	if !slices.Equal(done, append(slices.Repeat([]bool{true}, n), make([]bool, 5-n)...)) {
		p.t.Fatalf("the steps are ticked %v, want the first %d: %s", done, n, textOf(p.root))
	}
	return p
}

// rows returns what /sql gives.
func (s *scene) rows(query string) string {
	s.t.Helper()
	response, err := http.Get(s.URL + "/sql?" + url.Values{"password": {s.AdminKey}, "query": {query}}.Encode())
	check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %s %v", query, text, err)
	}
	return strings.TrimSpace(string(text))
}

func compileTargets(s *scene, start *webPage) {
	s.t.Helper()
	cost := start.follow("Pick a target").follow("Lowest cost")
	cost = cost.submit("compile", "escalation", "1", "wrong-accept", "-1", "cap", "101", "/settings/actions/high_means", "block").is(422).
		shows("“Cost of a wrong accept” must be a number of 0 or more", "“Cost of a wrong block” must", "“Escalate at most (%)” must")
	drafted := cost.submit("compile", "wrong-accept", "80", "wrong-block", "10", "cap", "").shows("Version 1 draft no guarantee", "lowest cost")
	drafted.follow("Limit errors").submit("compile", "alpha", "20", "by", "tag", "tag", "shop", "cap", "90").shows("Version 2 draft certified", "in each segment")

	const costs = `"costs":{"escalation":1,"wrong":{"ACCEPT":80,"BLOCK":10}}}`
	want := `{"kind":"cost",` + costs + "\n" + `{"kind":"risk","metric":"error_budget","alpha":0.2,"delta":0.05,"by":{"tag":"shop"},"max_escalation":0.9,` + costs
	if got := s.rows("SELECT JSONExtractRaw(policy, 'target') FROM policies ORDER BY version FORMAT TSVRaw"); got != want {
		s.t.Errorf("the targets are\n%s\nwant\n%s", got, want)
	}
}

func followSession(s *scene, v *consoleClient) {
	s.t.Helper()
	for _, errorRate := range []float64{0, 1, 0} {
		check(s.t, s.model.Set(mock.Settings{ErrorRate: errorRate}))
		if _, err := s.Ask(s.t.Context(), []byte(spamCall), "X-Trimset-External-Ref", "order-1", "X-Trimset-Session", "run/1 <b>"); (err != nil) != (errorRate == 1) {
			s.t.Fatalf("with an error rate of %v: %v", errorRate, err)
		}
	}
	s.drained()
	text := textOf(v.get("/decisions?ref=order-1").follow("run/1 <b>").shows("Session run/1 <b>", "2 decisions and 1 failed call").root)
	if !regexp.MustCompile(`spam ESCALATE no policy.* spam upstream failed.* status 500 .* spam ESCALATE`).MatchString(text) {
		s.t.Errorf("the steps are not in order: %s", text)
	}
}

func runQueries(s *scene, v *consoleClient) {
	s.t.Helper()
	page := v.get("/sql")
	for _, q := range docs.Queries() {
		page.shows(q.Title)
	}
	first := docs.Queries()[1]
	page.follow(first.Title).submit("run").is(200).shows(strings.Join(strings.Fields(first.SQL), " "), "1 row")
	for statement, want := range map[string]string{
		"SELECT '<x-cell>' AS `</th><x-name>` -- </textarea><x-query>": "1 row in .*</th><x-name> <x-cell>",
		"SELECT count() FROM (SELECT * FROM numbers(5000) ORDER BY 1)": "1 row in .* 5000",
		"SELECT * FROM numbers(1000000000)":                            "The first 1,000 rows .* 998 999 ",
		"SELECT repeat('x', 900000) FROM numbers(5)":                   "The first 2 rows ",
		"DESCRIBE decisions":                                           "decision_id ?UUID",
		"SELECT 1 WHERE 0":                                             "0 rows",
		"SELECT 1 FORMAT CSV":                                          "“Query” failed: leave out the FORMAT clause",
		"SELECT * FROM documents":                                      "“Query” failed: .*Not enough privileges",
		"DROP VIEW decisions":                                          "“Query” failed: .*Not enough privileges",
		"SELECT 1 SETTINGS max_execution_time = 0":                     "“Query” failed: max_execution_time must be from 1 to 60",
		"SELECT repeat('x', 2000), throwIf(number = 700) FROM numbers(900) SETTINGS max_block_size = 10": "“Query” failed",
	} {
		result := page.submit("run", "statement", statement).shows(statement)
		if text := textOf(result.root); !regexp.MustCompile(want).MatchString(text) {
			s.t.Errorf("%s gives %.1500s", statement, text)
		}
		for n := range result.root.Descendants() {
			if n.Type == html.ElementNode && strings.HasPrefix(n.Data, "x-") {
				s.t.Errorf("%s made the element %s", statement, n.Data)
			}
		}
	}
}
