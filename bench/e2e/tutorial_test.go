package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const endOfStep = "--- end of step ---"

// A reader takes a moment between steps, in which the spool is delivered.
const pause = `
until [ -z "$TRIMSET_URL" ] || ! metrics=$(curl -s "$TRIMSET_URL/metrics") || [[ $metrics == *'"spool":{"bytes":0,'* ]]; do sleep 0.2; done
echo '` + endOfStep + "'\n"

// Every block of commands runs as it is printed, in one shell, and must print the block of text that follows it.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	page := readFile(t, "../../docs/tutorial.md")
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?").FindAllStringSubmatch(page, -1)
	if blocks := strings.Count(page, "```sh") + strings.Count(page, "```text"); len(steps) == 0 || 2*blocks != strings.Count(page, "```") {
		t.Fatal("the tutorial must have commands, and no block but those and their output")
	}
	var script strings.Builder
	for _, step := range steps {
		fmt.Fprint(&script, step[1], pause)
	}

	out, err := runAsANewUser(t, script.String())
	if err != nil {
		t.Fatalf("the tutorial failed: %v\n%s", err, out)
	}
	printed := strings.Split(strings.ReplaceAll(out, "\r", ""), endOfStep)
	for i, step := range steps {
		want := strings.NewReplacer("\n…\n", "\n.*", "…", ".*").Replace(regexp.QuoteMeta(strings.TrimSpace(step[2])))
		if !regexp.MustCompile("(?s)" + want).MatchString(printed[i]) {
			t.Errorf("%s\nprinted:\n%s\nand the tutorial shows:\n%s", step[1], printed[i], step[2])
		}
	}
}

// runAsANewUser runs a script in the checkout with no settings of trimset's but the engine, and ends what it leaves running.
func runAsANewUser(t *testing.T, script string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	shell.Dir = "../.."
	shell.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "TRIMSET_") && !strings.HasPrefix(pair, "TRIMSET_ENGINE=")
	}), "TMPDIR="+t.TempDir())
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.WaitDelay = time.Second
	out, err := shell.CombinedOutput()
	if err != nil && shell.Process != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // The group is empty if the servers had not started.
	}
	return string(out), err
}
