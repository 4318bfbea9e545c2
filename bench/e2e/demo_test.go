package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/bench/rig"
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

func TestDemoCountsItsCallsAndEnds(t *testing.T) {
	t.Parallel()
	out, err := demoCommand(t).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var counted int
	for _, m := range regexp.MustCompile(`(?m)^ +(?:ESCALATE|SELECT:\w+) +(\d+) +[\d.]+$`).FindAllSubmatch(out, -1) {
		n, _ := strconv.Atoi(string(m[1]))
		counted += n
	}
	if counted != 1000 || !regexp.MustCompile(`(?s)synthetic.*policy;v=1.*curl `).Match(out) {
		t.Errorf("the query counts %d of 1000 calls, or a step is missing:\n%s", counted, out)
	}
}

func TestDemoServesThePrintedCallUntilInterrupted(t *testing.T) {
	t.Parallel()
	var out rig.Output
	cmd := demoCommand(t, "--wait")
	cmd.Stdout, cmd.Stderr = &out, &out
	demo, err := rig.Spawn(cmd)
	check(t, err)
	defer func() { check(t, demo.End(os.Interrupt)) }()
	check(t, rig.Until(t.Context(), 10*time.Minute, "the tour to end", func() (bool, error) {
		return demo.Exited() || strings.Contains(out.String(), "Ctrl-C"), nil
	}))

	call := regexp.MustCompile(`(?s)curl -i (\S+) -H 'X-Trimset-Key: (\S+)'.* -d '([^']+)'`).FindStringSubmatch(out.String())
	if call == nil {
		t.Fatalf("no call is printed:\n%s", &out)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, call[1], strings.NewReader(call[3]))
	check(t, err)
	request.Header.Set("X-Trimset-Key", call[2])
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if response.Header.Get("X-Trimset-Source") != "policy;v=1" {
		t.Errorf("the printed call got %s with %v", response.Status, response.Header)
	}
}
