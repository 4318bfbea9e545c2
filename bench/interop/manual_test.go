package interop

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// testSnippet runs the client's example from the manual, with only the
// gateway's address changed.
func (s *scene) testSnippet(t *testing.T) {
	const address = "http://127.0.0.1:8800"
	manual, err := os.ReadFile("../../docs/guides/clients.md")
	check(t, err)
	found := regexp.MustCompile("(?s)\n## " + s.heading + "\n.*?```\\w+\n(.*?)```").FindSubmatch(manual)
	if found == nil || !strings.Contains(string(found[1]), address) {
		t.Fatalf("the manual has no snippet under %q that calls %s", s.heading, address)
	}
	snippet := s.language.snippet(t, s.name, strings.ReplaceAll(string(found[1]), address, s.URL))
	printed := snippet.run(t, nil, "PROXY_KEY="+s.ProxyKey, "TYPESAFE_API_KEY="+modelKey, "OPENAI_API_KEY="+modelKey, "OLLAMA_API_KEY="+modelKey)
	// The verdict is the default one, since the question has no policy.
	if !regexp.MustCompile(`^(0\.\d+|[01]|\d(\.\d+)?e-\d+) ESCALATE\n$`).Match(printed) {
		t.Errorf("the snippet printed %q, not a probability and a verdict", printed)
	}
}
