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
	"trimset.dev/trimset/sink/chtest"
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
	chtest.Long(t)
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
	demoStopsShortOfFraud(t, out.String())
	demoWidensAPolicy(t, out.String())
	demoServesItsCallAndConsole(t, out.String())
}

func demoCertifiesEveryUse(t *testing.T, out []byte) {
	t.Helper()
	if !regexp.MustCompile(`(?s)synthetic.*With confidence 95%.*trade-off.*` +
		`deadline of 200 ms[^\n]+reason=deadline\n +fallback after[^\n]+(?:policy|audit);v=\d+\n.*tool,safe +504 deadline.*` +
		`not about\s+the\s+truth.*ms saved a call\n +2000 +[6-9]\d\b.*Alert probability_drift.*;suspended.*` +
		`Alert policy_violation \(critical\): safe .*,ESCALATE +\S+,default;reason=suspended.*` +
		`is withdrawn, with its \d+ labels.*is\s+suspended.*model_mismatch.*Alert silent_upgrade.*synthetic-2.*curl .*/console`).Match(out) {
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
			// The audits differ from run to run, so only an excess far beyond chance fails.
			beyondChance := stats.BinomialCDF(wrong-1, outOf, 1.5*s.Target.Alpha) > 0.9999
			if automated < 100 || beyondChance || math.Abs(target-100*s.Target.Alpha) > 1e-6 {
				t.Errorf("%s, with alpha %v, has the row %s", s.Name, s.Target.Alpha, row[1])
			}
		}
	}
}

// The stand-in is overconfident, but fraud is the likelier answer exactly when it says more than 0.5.
func demoStopsShortOfFraud(t *testing.T, out string) {
	t.Helper()
	found := regexp.MustCompile(`error budget of 5%.*?It accepts when P\(yes\) is (?:below|at most) (0\.\d+)\..*?That accepts (\d+)% of the fraud`).
		FindStringSubmatch(strings.Join(strings.Fields(out), " "))
	if found == nil {
		t.Fatalf("it gives no threshold for fraud:\n%s", out)
	}
	var threshold, missed float64
	_, err := fmt.Sscan(found[1]+" "+found[2], &threshold, &missed)
	check(t, err)
	// At 0.8 the true odds of fraud are 2 to 1, which allows for the noise in 160 cases of it.
	if threshold > 0.8 || missed > 35 {
		t.Errorf("it accepts up to P(fraud) = %v, and %v%% of the fraud", threshold, missed)
	}
}

func demoWidensAPolicy(t *testing.T, out string) {
	t.Helper()
	rows := regexp.MustCompile(`(?m) v\d, certified and active +(\d\d)%$`).FindAllStringSubmatch(out, -1)
	if len(rows) < 2 || rows[len(rows)-1][1] <= rows[0][1] {
		t.Errorf("the series activated %q, and so widened nothing", rows)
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
	v.get("").shows("All of its data is synthetic", "Error against target", "suspended not deciding", "in a proven violation")
	v.get("/policies").shows("5.00% disagreement with the second model")
	v.get("/alerts").shows("Probability drift", "Silent upgrade")
	v.get("/questions/team").shows("Before calibration", "Limit of 0.2", "triggered")
	v.get("/questions/team/labels").shows("synthetic-1-mini (candidate)")
	v.get("/questions/team/policy?model=synthetic-1-mini").submit("compile", "alpha", "10").shows("Version 1 draft certified")
	v.get("/questions/tool/policy").shows("Automation against error", "auto_activate", "fewer than 3 or more than 5 options")
	v.get("/batches").follow("first-day-labels.csv").shows("withdrawn", "the wrong file")
	for _, name := range []string{"safe", "severity"} {
		page := v.get("/questions/" + name + "/policy").shows("no longer holds")
		if text := textOf(page.root); strings.Contains(text, "With confidence 95%,") || strings.Contains(text, "Held out") {
			t.Errorf("a suspended guarantee is repeated, or figures on no cases are shown: %s", text)
		}
	}
	v.get("/questions/team/policy").submit("resume", "reason", "the tickets are fine").shows("in force again", "certified")
}
