package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestReviewCommands(t *testing.T) {
	serveAPI(t, `{"risk": {"type": "score", "instructions": "How risky?", "criteria": ["low", "medium", "high"]}, "tool": {"options": ["a", "b"]}}`)
	t.Chdir(t.TempDir())

	// A step may capture an id, which later steps use as ID.
	var id string
	for _, step := range []struct{ line, want string }{
		{"review claim --json", `"items": \[\]`},
		{"questions set risk review.queue_escalated=true review.link_template=https://crm.example/{external_ref}", `queue_escalated +true`},
		{"review list", `^ITEM_ID .*\n(\S+) +risk +queued +false .* https://crm.example/risk\n$`},
		{"review claim --question risk --count 2", `How risky\?.*state +claimed`},
		{"review release ID", `state +queued`},
		{"review skip ID", `priority +-3\n`},
		{"review label ID awful", `^failed: .*awful`},
		{"review label ID High", `state +labeled`},
		{"decisions show ID", `outcome.label +2\n.*outcome.source +human_review.*review_state +labeled`},
		{"review label ID low", `label +0\n`},
		{"review label ID awful --unlisted", `^failed: .*options_vary`},
		{"questions set tool options_vary=true review.queue_escalated=true", `options_vary +true`},
		{"review claim --question tool", `item_id +(\S+)`},
		{"review label ID z", `^failed: .*--unlisted`},
		{"review label ID z --unlisted", `label +z\n`},
	} {
		got := runLine(t, strings.ReplaceAll(step.line, "ID", id))
		match := regexp.MustCompile("(?s)" + step.want).FindStringSubmatch(got)
		if match == nil {
			t.Fatalf("%s printed\n%s\nwant %s", step.line, got, step.want)
		}
		if len(match) > 1 {
			id = match[1]
		}
	}
}
