package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

// sdks maps a language to the command that starts its driver: a program that
// makes one call of the SDK for each line of JSON that it reads.
var sdks = map[string]func(*testing.T) []string{
	"python": func(t *testing.T) []string {
		t.Helper()
		return []string{"env", "PYTHONPATH=" + sdkPath(t, "python/src"), "python3", "-B", sdkPath(t, "python/tests/driver.py")}
	},
	"typescript": func(t *testing.T) []string {
		t.Helper()
		check(t, buildTypeScript())
		return []string{"node", sdkPath(t, "typescript/test/driver.mjs")}
	},
	"go": func(t *testing.T) []string {
		t.Helper()
		program, err := buildGoDriver()
		check(t, err)
		return []string{program}
	},
}

var buildGoDriver = sync.OnceValues(func() (string, error) {
	program := filepath.Join(filepath.Dir(binary), "driver")
	build := exec.Command("go", "build", "-o", program, "trimset.dev/trimset/sdk/go/internal/driver")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the Go SDK's driver: %w\n%s", err, out)
	}
	return program, nil
})

var buildTypeScript = sync.OnceValue(func() error {
	build := exec.Command("make", "-C", "../..", "sdk/typescript/dist/index.js")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the TypeScript SDK: %w\n%s", err, out)
	}
	return nil
})

func sdkPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../sdk", name))
	check(t, err)
	return path
}

// run returns a command's output, and fails the test if the command fails.
func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return string(out)
}

func (s *scene) ingestKey() string {
	var key struct{ Secret string }
	check(s.t, s.API(s.t.Context(), http.MethodPost, "/v1/admin/keys", map[string]string{"scope": "ingest"}, &key))
	return key.Secret
}

type driver struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.WriteCloser
	replies *bufio.Reader
	stderr  rig.Output
}

type sdkVerdict struct {
	Action, Source string
	PolicyVersion  int `json:"policy_version"`
}

// An sdkDecision is a verdict with its id.
type sdkDecision struct {
	sdkVerdict
	ID string `json:"decision_id"`
}

type sdkReply struct {
	OK       bool
	Dropped  int
	Verdict  sdkDecision
	Verdicts map[string]sdkDecision
	IDs      map[string]string
}

// startDriver returns a driver that has its first bundle.
func startDriver(t *testing.T, argv []string, url, key string) *driver {
	t.Helper()
	d := &driver{t: t, cmd: exec.CommandContext(t.Context(), argv[0], append(argv[1:], url, key)...)}
	d.cmd.Stderr = &d.stderr
	out, err := d.cmd.StdoutPipe()
	check(t, err)
	d.in, err = d.cmd.StdinPipe()
	check(t, err)
	d.replies = bufio.NewReader(out)
	check(t, d.cmd.Start())
	t.Cleanup(func() { _ = d.cmd.Wait() }) // The test's context has killed it, unless it had ended.
	if !d.call("wait", map[string]any{}).OK {
		t.Fatalf("no bundle came: %s", d.stderr.String())
	}
	return d
}

func (d *driver) call(op string, request map[string]any) (reply sdkReply) {
	d.t.Helper()
	request["op"] = op
	check(d.t, json.NewEncoder(d.in).Encode(request))
	line, err := d.replies.ReadBytes('\n')
	if err != nil {
		d.t.Fatalf("the driver ended at %s: %v\n%s", op, err, d.stderr.String())
	}
	check(d.t, json.Unmarshal(line, &reply))
	return reply
}

// exchange gates and logs the reference call about case n, queues its outcome, and returns the decision's id.
func (d *driver) exchange(n int) string {
	d.t.Helper()
	ref := fmt.Sprint("case-", n)
	reply := d.call("exchange", map[string]any{
		"format": "systemone", "external_ref": ref,
		"request": json.RawMessage(traffic.Request(traffic.State(n))), "response": json.RawMessage(traffic.Reply),
	})
	if got, want := reply.Verdicts[traffic.Question].sdkVerdict, (sdkVerdict{"SELECT:card_swallowed", "policy", 1}); got != want {
		d.t.Fatalf("case %d got %+v, want %+v", n, got, want)
	}
	d.call("outcomes", map[string]any{"external_ref": ref, "question": traffic.Question, "label": "card_swallowed"})
	return reply.IDs[traffic.Question]
}

// gate returns the verdict on an answer whose likeliest option has the given probability.
func (d *driver) gate(top float64) sdkVerdict {
	d.t.Helper()
	return d.call("gate", map[string]any{
		"question": traffic.Question, "model_served": traffic.Model,
		"answer": map[string]any{"probabilities": map[string]float64{"card_swallowed": top, "atm_support": 1 - top, "declined_cash": 0}},
	}).Verdict.sdkVerdict
}

// exit ends the program in the ordinary way.
func (d *driver) exit() {
	d.t.Helper()
	check(d.t, d.in.Close())
	if err := d.cmd.Wait(); err != nil {
		d.t.Fatalf("the driver's exit: %v\n%s", err, d.stderr.String())
	}
}
