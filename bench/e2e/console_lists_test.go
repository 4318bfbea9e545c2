package e2e

import (
	"fmt"
	"net/http"
	"strings"

	"trimset.dev/trimset/bench/mock"
)

func aRenamedQuestionIsFound(b *browser) {
	b.admin(http.MethodPatch, "/v1/admin/questions/fraud", `{"name":"chargeback"}`)
	b.open("/questions").fill("name", "Charge").click("form.row button").shows("td", "chargeback").omits("td", "team").fitsAPhone("questions")
}

func verdictAndActionAreBothShown(b *browser) {
	b.open("/decisions").fill("action", "BLOCK").click(".filters button").shows("th", "Verdict Action").fitsAPhone("decisions")
	b.shows("td[data-heading=Verdict]", "ACCEPT", "BLOCK").shows("td[data-heading=Action]", "BLOCK").omits("td[data-heading=Action]", "ACCEPT")
}

func theOverviewPutsAlertsFirst(b *browser) {
	b.until("the alert of the new model", func() (bool, error) {
		return strings.Contains(fmt.Sprint(b.admin(http.MethodGet, "/v1/admin/alerts?status=open", "")), "silent_upgrade"), nil
	})
	b.open("?span=90d").shows("main > .title + section", "Open alerts", "lost its guarantee").shows("td .badge", "suspended").fitsAPhone("overview")
	// Of this model's eight decisions, a rule made five and a default blocked three.
	b.shows(`tr:has(a[href*="model=zev-1"]) [data-heading=Automated]`, "62.5%37.5% by default").shows(".tiles", "by default")

	b.activateByHand("spam", mock.DefaultVersion)
	b.reload().omits("main", "suspended").omits("main", "Policy changed").shows(".items", "Silent upgrade")
	b.click(`.items a[href*="model=zev-2"]`).shows(".choices [aria-current]", "zev-2")
	b.open("/alerts?status=open").fitsAPhone("alerts").press("acknowledge").omits(".items", "Silent upgrade")
}

func theAuditLogSaysWhatChanged(b *browser) {
	b.open("/audit").shows("td", "spam v2, for "+mock.DefaultVersion, "State: approved → active").fitsAPhone("audit")
	if id := ids.FindString(b.text("[data-heading=About], [data-heading=Key]")); id != "" {
		b.t.Errorf("the log shows the id %s", id)
	}
	b.fill("action", "project", "key", evaluate[string](b, `[...document.querySelectorAll("option")].find((e) => e.text.startsWith(%q)).value`, b.AdminKey[:8]))
	b.click(".filters button").omits("td", "policy.").shows(".changes", "Days to keep decisions: 400 → 40").omits(".changes", "Refit schedule")
}
