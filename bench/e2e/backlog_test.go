package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/chtest"
)

func TestFaultsOfDeliveryAreToldBeforeADrop(t *testing.T) {
	onlyWithFaults(t)
	s := startScene(t, mock.Settings{}, "TRIMSET_SPOOL_MAX=8MiB")
	s.activate()
	tables := s.tables()
	check(t, tables.Exec(t.Context(), "DETACH TABLE decision_rows SYNC"))
	var ids []string
	var alerts string
	check(t, rig.Until(t.Context(), chtest.Patience, "an alert", func() (bool, error) {
		ids = append(ids, s.gated(20)...)
		time.Sleep(time.Second)
		alerts = fmt.Sprint(s.admin(http.MethodGet, "/v1/admin/alerts", ""))
		return strings.Contains(alerts, "spool_filling"), nil
	}))
	m, err := s.Metrics(t.Context())
	check(t, err)
	t.Logf("%+v: %s", m.Spool, alerts)
	if m.Spool.SecondsLeft < 60 || !strings.Contains(alerts, " minutes, and then drops") || !strings.Contains(s.Logs(), `"time_left"`) {
		t.Error("the metrics, the alert or the log lack the time left")
	}
	check(t, tables.Exec(t.Context(), "ATTACH TABLE decision_rows"))
	s.drained()
	s.expectExactly(ids)
}
