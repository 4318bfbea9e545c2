package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
)

// Each example runs from a package installed in an empty folder, before its
// question has a policy and after.
func TestTheSDKManualsExamples(t *testing.T) {
	s := newSceneWithoutJobs(t)
	manual := readFile(t, "../../docs/guides/sdk.md")
	shown := func(name string) string {
		if !strings.Contains(manual, readFile(t, sdkPath(t, name))) && !strings.Contains(manual, "/sdk/"+name+")") {
			t.Errorf("the manual neither quotes %s as it is nor links to it", name)
		}
		return sdkPath(t, name)
	}
	python, goExample := installWheel(t), filepath.Join(t.TempDir(), "example")
	run(t, ".", nil, "go", "build", "-o", goExample, "trimset.dev/trimset/sdk/go/example")
	examples := [][]string{
		{"sh", "-c", regexp.MustCompile("(?s)```sh\n(curl.*?)```").FindStringSubmatch(manual)[1]},
		append(python, shown("python/examples/proxy_outcomes.py")),
		append(python, shown("python/examples/sdk_only.py")),
		append(python, shown("python/examples/in_process.py")),
		{goExample},
		{"node", installTarball(t, shown("typescript/examples/agent.mjs"))},
	}
	env := []string{"TRIMSET_URL=" + s.URL, "TRIMSET_KEY=" + s.ingestKey(), "MODEL_URL=" + s.model.URL}
	expect := func(verdict string) {
		for _, argv := range examples {
			if got := run(t, t.TempDir(), env, argv...); got != verdict+"\n" {
				t.Errorf("%q printed %q, want %s", argv, got, verdict)
			}
			s.drained() // or the next one's outcome names a question that is not stored yet
		}
	}
	expect("ESCALATE")
	for _, question := range []string{"fraud", "safe"} {
		check(t, s.Activate(t.Context(), rig.Policy{Question: question, Model: mock.DefaultVersion, YesOrNo: true}))
	}
	expect("ACCEPT")
	s.drained()
	if got := s.sql("SELECT count(), uniqExact(question_id), (SELECT count() FROM outcomes) FROM decisions"); got != "12\t2\t3" {
		t.Errorf("the decisions, questions and outcomes number %q, want 12, 2 and 3", got)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

// installWheel returns a command for a Python that has only the SDK.
func installWheel(t *testing.T) []string {
	t.Helper()
	source, dir := sdkPath(t, "python"), t.TempDir()
	tools, err := exec.LookPath(sdkPath(t, "../.tools/python/bin/python"))
	if err != nil {
		t.Log("skipped building the wheel, whose tools `make lint` installs")
		return []string{"env", "PYTHONPATH=" + filepath.Join(source, "src"), "python3", "-B"}
	}
	run(t, dir, nil, tools, "-m", "build", "--wheel", "--no-isolation", "--outdir", dir, source)
	run(t, dir, nil, tools, "-m", "pip", "install", "--no-index", "--find-links", dir, "--target", "site", "trimset")
	return []string{"env", "PYTHONPATH=" + filepath.Join(dir, "site"), "python3", "-S"}
}

// installTarball returns a copy of the example, in a folder that has only the SDK.
func installTarball(t *testing.T, example string) string {
	t.Helper()
	check(t, buildTypeScript())
	dir := t.TempDir()
	tarball := strings.TrimSpace(run(t, dir, nil, "npm", "pack", "--silent", "--ignore-scripts", sdkPath(t, "typescript")))
	run(t, dir, nil, "npm", "install", "--offline", "--no-audit", "--no-fund", "--prefix", dir, "./"+tarball)
	copied := filepath.Join(dir, filepath.Base(example))
	check(t, os.WriteFile(copied, []byte(readFile(t, example)), 0o600))
	return copied
}
