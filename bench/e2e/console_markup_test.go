package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"golang.org/x/net/html"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
)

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
