package proxy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestStatusRoutes(t *testing.T) {
	h := newHarness(t, answering(strings.Replace(teamReply, "{", `{"usage":{"input_tokens":5},`, 1))).start()
	h.ask(teamRequest)
	h.ask(teamRequest)
	equal(t, "health", h.send("GET /health", "").body, `{"status":"ok"}`)
	ready := h.send("GET /ready", "")
	equal(t, "ready with the database down", fmt.Sprint(ready.status, ready.body), `200{"database":false,"disk_full":false,"ready":true}`)

	text := h.send("GET /metrics", "", "Accept", "application/json, text/plain, */*").body
	var got struct {
		Requests int
		Tokens   struct{ Input int }
		Verdicts []struct {
			Action, Source string
			Count          int
		}
		Fleet struct {
			LastCheck float64 `json:"last_check_age_seconds"`
		}
		Spool   struct{ Dropped int }
		Latency map[string]struct{ P50, P99 float64 } `json:"latency_ms"`
	}
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	equal(t, "counts", fmt.Sprint(got.Requests, got.Tokens, got.Verdicts, got.Spool), "2 {10} [{SELECT policy 2}] {3}")
	for _, part := range []string{"upstream", "added"} {
		if l := got.Latency[part]; l.P50 <= 0 || l.P99 < l.P50 {
			t.Errorf("%s latency = %+v", part, l)
		}
	}
	if strings.Contains(text, "billing") || strings.Contains(text, "team") {
		t.Errorf("the metrics name something of a project: %s", text)
	}
	equal(t, "minutes since the last check", int(got.Fleet.LastCheck/60), 60)
	for _, line := range []string{
		`records_total{fate="dropped"} 3`, `build_info{version="v1.2.3"} 1`, `suspended_policies 2`,
		`open_alerts{severity="critical"} 1`, `open_alerts{severity="info"} 0`, `last_job_age_seconds 0`, `unfinished_job_age_seconds 0`,
		`added_latency_seconds_count 2`, `added_duration_seconds_bucket{le="60"} 2`, `upstream_duration_seconds_count 2`,
	} {
		h.counted(line)
	}
}
