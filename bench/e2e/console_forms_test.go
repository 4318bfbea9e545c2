package e2e

import (
	"fmt"
	"net/http"
	"strings"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/control/project"
)

func (s *scene) projectSettings() project.Settings {
	s.t.Helper()
	view, err := rig.Get[project.View](s.t.Context(), s.Gateway, "/v1/admin/project")
	check(s.t, err)
	return view.Settings
}

func aRefusedSaveKeepsAColleaguesChange(b *browser) {
	b.admin(http.MethodPatch, "/v1/admin/project", `{"privacy":{"store_raw_state":true},"prices":{"old":{"input":1,"output":2}}}`)
	b.open("/settings")
	b.admin(http.MethodPatch, "/v1/admin/project", `{"privacy":{"store_raw_state":false},"proxy_max_body_mb":9}`)
	b.fill("/upstream/timeout_ms", "0", "/refit_schedule", "nightly", "/routes", "[", "/prices", `{"m": {"input": -1, "output": 1}}`, "/proxy_max_body_mb", "16").press("save")
	b.shows("[role=alert]", "“Timeout in milliseconds” must be from 1", "“Refit schedule” must be", "“Routes” must be JSON", `“Prices”: "input" of "m" must be`,
		"“Largest call in MB” was changed to 9").omits("[role=alert]", "/").fitsAPhone("settings-refused")
	b.fill("/upstream/timeout_ms", "5000", "/refit_schedule", "0 3 * * *", "/routes", "[]", "/prices", "{}").press("save").shows("[role=status]", "saved")
	if got := b.projectSettings(); got.Privacy.StoreRawState || got.Upstream.TimeoutMS != 5000 || got.ProxyMaxBodyMB != 16 || len(got.Prices) > 0 {
		b.t.Errorf("the settings are %+v", got)
	}

	b.open("/questions/fraud/settings")
	b.admin(http.MethodPatch, "/v1/admin/questions/fraud", `{"settings":{"default_action":"BLOCK"}}`)
	b.fill("/settings/window_days", "0").press("save").shows("[role=alert]", "“Days to learn from” must").fill("/settings/window_days", "60").press("save")
	b.shows("[role=status]", "saved").holds("/settings/window_days", "60").holds("/settings/default_action", "BLOCK")
	if set := fmt.Sprint(b.admin(http.MethodGet, "/v1/admin/audit-log?limit=1", "")); strings.Contains(set, "audit_fraction") || strings.Contains(set, "on_suspend") {
		b.t.Errorf("the form set what was left alone: %s", set)
	}
}

func aShorterRetentionAsksFirst(b *browser) {
	b.open("/settings").fill("/retention_days", "4").press("save").shows("[role=alert]", "3 decisions and 0 raw states will be deleted").fitsAPhone("settings-confirm")
	// A confirmation holds only for the change that it was about.
	b.fill("/retention_days", "40", "/unlabeled_retention_days", "35").press("save").shows("[role=alert]", "0 decisions")
	if days := b.projectSettings().RetentionDays; days != 400 {
		b.t.Fatalf("the retention is %d days before it was confirmed", days)
	}
	b.press("save").shows("[role=status]", "saved").holds("/retention_days", "40")
}

func aKeyIsMadeOnceAsChosen(b *browser) {
	b.open("/settings").lacks("tr:has(.yours) [value=revoke]") // It is the last admin key.
	b.fill("scope", "admin", "label", strings.Repeat("x", 200)).press("make-key").shows("[role=alert]", "“Label” must").holds("scope", "admin")
	b.fill("label", "deputy").pressTwice("make-key").shows(".copy", "tsa_")
	b.reload().lacks("[role=alert]").shows("td", "revoked").fitsAPhone("settings")
	if n := strings.Count(b.text("td"), "deputy"); n != 1 {
		b.t.Errorf("%d keys were made", n)
	}
}

func aRefusedRuleKeepsItsKind(b *browser) {
	b.open("/alerts").fill("kind", "policy_violation", "question", "frod").press("add-rule").shows("[role=alert]", "“Question”").holds("kind", "policy_violation")
	b.fill("question", "fraud").press("add-rule").shows("td", "policy violation")
}
