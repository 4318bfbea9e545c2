package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/chtest"
)

func TestTwoGatewaysTellOfANewModelOnce(t *testing.T) {
	chtest.Long(t)
	t.Parallel()
	var received rig.Output
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&received, "%s\n", body)
	}))
	t.Cleanup(hook.Close)
	first, second := twoGateways(t,
		"TRIMSET_ALERT_OPS_KIND=webhook", "TRIMSET_ALERT_OPS_URL="+hook.URL, "TRIMSET_ALERT_OPS_SECRET=whsec_"+strings.Repeat("c2lnbiBtZSEh", 3))
	rule := map[string]any{"kind": "silent_upgrade", "channels": []string{"ops"}}
	check(t, second.API(t.Context(), http.MethodPost, "/v1/admin/alert-rules", rule, nil))
	first.activate()

	// A second copy of the first alert would have come by the time that the next one has.
	models := []string{"synthetic-2", "synthetic-3"}
	for i, model := range models {
		check(t, first.model.Set(mock.Settings{Version: model}))
		for _, g := range []*rig.Gateway{first.Gateway, second} {
			_, err := g.Ask(t.Context(), traffic.Request("who answers?"))
			check(t, err)
		}
		first.until("the webhook for "+model, func() (bool, error) { return strings.Contains(received.String(), model), nil })
		reports := first.sql("SELECT count() FROM drift_reports WHERE kind = 'silent_upgrade'")
		if sent := strings.Count(received.String(), "\n"); sent != i+1 || reports != fmt.Sprint(i+1) {
			t.Fatalf("after %d new models there are %s reports, and these messages:\n%s", i+1, reports, &received)
		}
	}
}

func TestShadowCallsBecomeAPairedReport(t *testing.T) {
	t.Parallel()
	candidate, err := mock.Start("127.0.0.1:0", mock.Settings{Version: "candidate-1"})
	check(t, err)
	t.Cleanup(func() { candidate.Close() })
	s := startScene(t, mock.Settings{}, "TRIMSET_UPSTREAM_TRIAL_URL="+candidate.URL)
	s.activate()
	path := "/v1/admin/questions/" + traffic.Question
	shadow := map[string]any{"model": "candidate", "upstream": "trial", "share": 1, "daily_cap": 30}
	check(t, s.API(t.Context(), http.MethodPatch, path, map[string]any{"settings": map[string]any{"shadow": shadow}}, nil))
	s.gated(50)

	var report struct {
		Candidate string `json:"candidate_model"`
		Pairs     int
	}
	s.until("the pairs to be stored", func() (bool, error) {
		err := s.API(t.Context(), http.MethodGet, path+"/shadow", nil, &report)
		return report.Pairs >= 30, err
	})
	if report.Candidate != "candidate-1" || report.Pairs != 30 || candidate.Requests() != 30 {
		t.Errorf("the report is %+v after %d shadow calls, and the cap is 30", report, candidate.Requests())
	}
}
