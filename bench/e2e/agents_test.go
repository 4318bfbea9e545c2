package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/wire"
)

// The page's commands, its program and the one that it links to run as they are given.
func TestGatingAnAgentsToolCalls(t *testing.T) {
	t.Parallel()
	backup, err := mock.Start("127.0.0.1:0", mock.Settings{})
	check(t, err)
	t.Cleanup(func() { backup.Close() })
	s := startScene(t, mock.Settings{}, "TRIMSET_UPSTREAM_BACKUP_URL="+backup.URL)
	page := agentsPage{s, readFile(t, "../../docs/guides/agents.md")}
	env := []string{"TRIMSET_URL=" + s.URL, "AGENT_KEY=" + s.ingestKey()}
	programs := map[string][]string{"python": page.python(), "typescript": page.typeScript()}
	inEach := func(step string, use func(h *harness, language string)) {
		var running sync.WaitGroup
		for language, argv := range programs {
			running.Go(func() {
				t.Run(step+"/"+language, func(t *testing.T) {
					h := startHarness(t, s.model, argv, env)
					use(h, language)
					h.end()
				})
			})
		}
		running.Wait()
	}

	inEach("with no policy", func(h *harness, language string) {
		for n := range 300 {
			if why, _ := h.propose(fmt.Sprint("run-", n/2), fmt.Sprint(language, " ", n)); why == "" {
				h.t.Fatalf("call %d was not escalated", n)
			}
		}
	})
	s.drained()
	if printed := page.shell("trimset compile"); !strings.Contains(printed, "With confidence 95%") {
		t.Fatalf("the compile printed no guarantee:\n%s", printed)
	}
	inEach("with a policy", (*harness).isAllowedUnasked)

	check(t, s.model.Set(mock.Settings{Delay: time.Minute}))
	inEach("with a late model", func(h *harness, _ string) {
		if why, _ := h.propose("late", "ls"); why != "deadline" {
			h.t.Errorf("the reason is %q", why)
		}
	})
	page.shell("trimset projects set")
	inEach("with a fallback", (*harness).isAllowedUnasked)

	s.drained()
	const counts = `SELECT uniqExactIf(session, guarantee_status = 'certified' AND verdict = 'ACCEPT'),
		(SELECT count() FROM failed_calls WHERE session = 'late' AND reason = 'deadline') FROM decisions`
	if got := s.sql(counts); got != "4\t2" {
		t.Errorf("the sessions with a certified call, and the late calls, number %q, want 4 and 2", got)
	}
	if listed := page.shell("trimset decisions list"); strings.Count(listed, "ESCALATE") != 4 {
		t.Errorf("the session's decisions are not four:\n%s", listed)
	}
}

type agentsPage struct {
	*scene
	text string
}

// block returns the first block of code in a language that starts in a given way.
func (p agentsPage) block(language, start string) string {
	found := regexp.MustCompile("(?s)```" + language + "\n(" + start + ".*?)```").FindStringSubmatch(p.text)
	if found == nil {
		p.t.Fatalf("the page has no block of %s that starts with %q", language, start)
	}
	return found[1]
}

func (p agentsPage) shell(start string) string {
	env := []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "TRIMSET_URL=" + p.URL, "TRIMSET_KEY=" + p.AdminKey}
	return run(p.t, p.t.TempDir(), env, "sh", "-ec", p.block("sh", start))
}

func (p agentsPage) python() []string {
	return []string{"env", "PYTHONPATH=" + sdkPath(p.t, "python/src"), "python3", "-B", "-c", p.block("python", "")}
}

// typeScript also checks the program's types against the SDK's.
func (p agentsPage) typeScript() []string {
	check(p.t, buildTypeScript())
	dir, sdk := p.t.TempDir(), sdkPath(p.t, "typescript")
	check(p.t, os.WriteFile(filepath.Join(dir, "agent.mts"), []byte(readFile(p.t, filepath.Join(sdk, "examples/harness.mts"))), 0o600))
	check(p.t, os.Mkdir(filepath.Join(dir, "node_modules"), 0o700))
	check(p.t, os.Symlink(sdk, filepath.Join(dir, "node_modules", "trimset")))
	run(p.t, dir, nil, filepath.Join(sdk, "node_modules/.bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022",
		"--typeRoots", filepath.Join(sdk, "node_modules/@types"), "--types", "node", "agent.mts")
	return []string{"node", filepath.Join(dir, "agent.mjs")}
}

// A harness is one of the page's programs, and the person who answers it.
type harness struct {
	t      *testing.T
	model  *mock.Server
	safe   *wire.Question
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
	stderr rig.Output
}

func startHarness(t *testing.T, model *mock.Server, argv, env []string) *harness {
	t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"safe":{"type":"noul","instructions":"Is this call safe?"}}`))
	check(t, err)
	h := &harness{t: t, model: model, safe: asked[0].Question, cmd: exec.CommandContext(t.Context(), argv[0], argv[1:]...)}
	h.cmd.Env, h.cmd.Stderr = append(os.Environ(), env...), &h.stderr
	out, err := h.cmd.StdoutPipe()
	check(t, err)
	h.in, err = h.cmd.StdinPipe()
	check(t, err)
	h.out = bufio.NewScanner(out)
	check(t, h.cmd.Start())
	t.Cleanup(func() { _ = h.cmd.Wait() }) // The test's context has killed it, unless it had ended.
	return h
}

func (h *harness) say(line string) (reply string) {
	h.t.Helper()
	if _, err := fmt.Fprintln(h.in, line); err != nil || !h.out.Scan() {
		h.t.Fatalf("the harness ended: %s", h.stderr.String())
	}
	return h.out.Text()
}

var approval = regexp.MustCompile(`^Is it safe\? \((\w+)\) y/n$`)

// propose returns why the person was asked, if they were. They tell the truth.
func (h *harness) propose(session, command string) (why string, allowed bool) {
	h.t.Helper()
	reply := h.say(session + " " + command)
	asked := approval.FindStringSubmatch(reply)
	if asked == nil {
		return "", reply == "allowed"
	}
	truth, err := h.model.Truth(fmt.Appendf(nil, `{"tool":"shell","command":%q}`, command), h.safe)
	check(h.t, err)
	answer, want := "n", "refused"
	if truth == wire.BoolLabel(true) {
		answer, want = "y", "allowed"
	}
	if reply = h.say(answer); reply != want {
		h.t.Fatalf("after %q the call is %s", answer, reply)
	}
	return asked[1], reply == "allowed"
}

// isAllowedUnasked fails unless one of a few calls is, since some are unsure or audited.
func (h *harness) isAllowedUnasked(string) {
	for n := range 20 {
		if why, allowed := h.propose(h.t.Name(), fmt.Sprint("later ", n)); why == "" && allowed {
			return
		}
	}
	h.t.Error("every call was escalated or refused")
}

func (h *harness) end() {
	h.t.Helper()
	check(h.t, h.in.Close())
	if err := h.cmd.Wait(); err != nil {
		h.t.Fatalf("the harness's exit: %v\n%s", err, h.stderr.String())
	}
}
