package e2e

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

// demoCommand runs outside the checkout, and must leave its folders empty.
func demoCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"demo"}, args...)...)
	cmd.Dir = t.TempDir()
	// The user's own settings must not reach the demo's gateway.
	cmd.Env = append(os.Environ(), "TMPDIR="+cmd.Dir, "XDG_DATA_HOME="+cmd.Dir, "TRIMSET_CLICKHOUSE_DSN=not a DSN")
	t.Cleanup(func() {
		if left, err := os.ReadDir(cmd.Dir); err != nil || len(left) > 0 {
			t.Errorf("the demo left %v behind, %v", left, err)
		}
	})
	return cmd
}

func TestDemo(t *testing.T) {
	t.Parallel()
	var out rig.Output
	cmd := demoCommand(t, "--wait")
	cmd.Stdout, cmd.Stderr = &out, &out
	demo, err := rig.Spawn(cmd)
	check(t, err)
	defer func() { check(t, demo.End(os.Interrupt)) }()
	check(t, rig.Until(t.Context(), 10*time.Minute, "the tour to end", func() (bool, error) {
		return demo.Exited() || strings.Contains(out.String(), "#key="), nil
	}))
	demoCertifiesEveryUse(t, []byte(out.String()))
	demoServesItsCallAndConsole(t, out.String())
}

func demoCertifiesEveryUse(t *testing.T, out []byte) {
	t.Helper()
	if !regexp.MustCompile(`(?s)synthetic.*With confidence 95%.*trade-off.*Alert probability_drift.*;suspended.*model_mismatch.*Alert silent_upgrade.*synthetic-2.*curl .*/console`).Match(out) {
		t.Fatalf("it failed or left out a step:\n%s", out)
	}
	for _, u := range traffic.Uses {
		for _, s := range u.Setups {
			certified := regexp.MustCompile(`(?m)^ +` + s.Name + ` .* certified +\d+%$`).Match(out)
			// The query counts only the verdicts of active policies.
			row := regexp.MustCompile(`(?m)^ +` + s.Name + `((?: +[\d.]+){5})$`).FindSubmatch(out)
			if !certified || row == nil {
				t.Fatalf("%s has no certified policy, or no gated calls:\n%s", s.Name, out)
			}
			var automated, wrong, outOf int
			var measured, target float64
			_, err := fmt.Sscan(string(row[1]), &automated, &wrong, &outOf, &measured, &target)
			check(t, err)
			// The split differs from run to run, so only an excess far beyond chance fails.
			beyondChance := stats.BinomialCDF(wrong-1, outOf, 1.5*s.Target.Alpha) > 0.9999
			if automated < 100 || beyondChance || math.Abs(target-100*s.Target.Alpha) > 1e-6 {
				t.Errorf("%s, with alpha %v, has the row %s", s.Name, s.Target.Alpha, row[1])
			}
		}
	}
}

func demoServesItsCallAndConsole(t *testing.T, out string) {
	t.Helper()
	call := regexp.MustCompile(`(?s)curl -i (\S+) -H 'X-Trimset-Key: (\S+)'.* -d '([^']+)'`).FindStringSubmatch(out)
	if call == nil {
		t.Fatalf("no call is printed:\n%s", out)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, call[1], strings.NewReader(call[3]))
	check(t, err)
	request.Header.Set("X-Trimset-Key", call[2])
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if source := response.Header.Get("X-Trimset-Source"); source != "policy;v=1" && source != "audit;v=1" {
		t.Errorf("the printed call got %s with %v", response.Status, response.Header)
	}

	link := regexp.MustCompile(`(\S+)/console/login#key=(\S+)\n$`).FindStringSubmatch(out)
	if link == nil {
		t.Fatalf("it does not end with a link:\n%s", out)
	}
	v := logIn(t, link[1], link[2])
	v.get("").shows("All of its data is synthetic", "Error against target", "suspended")
	v.get("/alerts").shows("Probability drift", "Silent upgrade")
	v.get("/questions/team").shows("Before calibration", "Limit of 0.2", "triggered")
	v.get("/questions/team/labels").shows("synthetic-1-mini (candidate)")
	v.get("/questions/tool/policy").shows("Automation against error")
	v.get("/questions/team/policy").submit("resume", "reason", "the tickets are fine").shows("in force again", "certified")
}
