package e2e

import (
	"net/http"
	"path"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func anItemHasOneHolder(b *browser) {
	b.admin(http.MethodPatch, "/v1/admin/questions/spam", `{"settings":{"review":{"queue_escalated":true}}}`)
	if verdicts := b.askSpam("new", 100); len(verdicts["ACCEPT"]) == 0 || len(verdicts["ESCALATE"]) == 0 {
		b.t.Fatalf("the verdicts are %v", verdicts)
	}
	shown := func() string { return evaluate[string](b, `location.pathname.split("/").pop()`) }

	colleague := logIn(b.t, b.URL, b.newKey("review", "night shift"))
	theirs := path.Base(colleague.get("/review").submit("next").address.Path)
	b.open("/review").shows(".items", "is held by", "night shift").fitsAPhone("queue")
	// The focus changes no node, so a wait for a selector could miss it.
	b.until("the button to have the focus", func() (bool, error) { return evaluate[bool](b, `document.activeElement.value === "next"`), nil })
	mine := b.follow(chromedp.KeyEvent(kb.Enter)).shows("h1", "Is this spam?")
	own := shown()
	if mine.open("/review").press("next"); shown() != own || own == theirs {
		b.t.Fatalf("Start gave %s after %s, while a colleague holds %s", shown(), own, theirs)
	}
	if text := textOf(colleague.get("/review/" + own).shows("is held by").root); strings.Contains(text, "Free it") {
		b.t.Errorf("a review key is offered to free another's item: %s", text)
	}
	b.follow(chromedp.KeyEvent("y")).follow(chromedp.KeyEvent("s")).follow(chromedp.KeyEvent("q")).shows("h2", "waiting for a label")
	if got := b.sql("SELECT decision_id, label FROM labeled_decisions WHERE label_source = 'human_review'"); got != own+"\ttrue" {
		b.t.Errorf("the reviewed decisions are %q, want a yes for %s", got, own)
	}

	b.open("/review/"+theirs).shows(".message", "is held by", "night shift").lacks(".answers").fitsAPhone("item-held")
	b.press("free").shows(".answers", "Yes")

	me := b.AdminKey[:8]
	b.open("/decisions/"+own).shows("td", "human review", me).fitsAPhone("decision")
	b.click(`a[href*="/review/"]`).shows("#label", "has the label true, from "+me)
}
