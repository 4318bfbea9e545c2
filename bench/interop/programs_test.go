package interop

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// scratch holds what is built and installed, outside the checkout.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "trimset-interop-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var (
	gatewayBinary = sync.OnceValues(func() (string, error) { return build(".", "trimset.dev/trimset/cmd/trimset", "trimset") })
	nodeFolder    = sync.OnceValues(install)
)

// build leaves the vendor's client unoptimised, since it is huge and makes a few calls.
func build(module, target, name string) (binary string, err error) {
	binary = filepath.Join(scratch, name)
	return binary, prepare(module, "go", "build", "-buildvcs=false", "-gcflags=github.com/openai/...=-N -l -dwarf=false", "-o", binary, target)
}

// install returns a folder with the JavaScript drivers and the locked clients.
func install() (folder string, err error) {
	folder = filepath.Join(scratch, "node")
	if err := os.CopyFS(folder, os.DirFS("testdata/node")); err != nil {
		return "", err
	}
	return folder, prepare(folder, "npm", "ci", "--prefer-offline", "--no-audit", "--no-fund")
}

// prepare runs a tool, which may have to download and compile from nothing.
func prepare(dir, tool string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// A program is a command line.
type program []string

// run returns what the program prints. It inherits no environment, in which a
// client would find real keys and hosts.
func (p program) run(t *testing.T, input []byte, env ...string) []byte {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p[0], p[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append([]string{}, env...), bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// A language turns source code into programs that can import a client.
type language interface {
	driver(t *testing.T, name string) program
	snippet(t *testing.T, name, source string) program
}

type golang struct{}

func (golang) driver(t *testing.T, name string) program {
	t.Helper()
	binary, err := build("testdata/go", ".", name)
	check(t, err)
	return program{binary}
}

func (golang) snippet(t *testing.T, name, source string) program {
	t.Helper()
	file := filepath.Join(t.TempDir(), "main.go")
	check(t, os.WriteFile(file, []byte(source), 0o600))
	binary, err := build("testdata/go", file, name+"-snippet")
	check(t, err)
	return program{binary}
}

// javaScript is the oldest Node.js that will do.
type javaScript struct{ major, minor int }

func (j javaScript) driver(t *testing.T, name string) program {
	t.Helper()
	node, err := exec.LookPath(cmp.Or(os.Getenv("TRIMSET_TEST_NODE"), "node"))
	if err != nil && os.Getenv("TRIMSET_TEST_NODE") == "" {
		t.Skip("this client needs Node.js: install it, or name it in TRIMSET_TEST_NODE")
	}
	check(t, err)
	version, err := exec.CommandContext(t.Context(), node, "--version").Output()
	check(t, err)
	var major, minor int
	_, err = fmt.Sscanf(string(version), "v%d.%d", &major, &minor)
	check(t, err)
	if cmp.Or(major-j.major, minor-j.minor) < 0 {
		t.Skipf("this client needs Node.js %d.%d, and %s is %d.%d: name a newer one in TRIMSET_TEST_NODE", j.major, j.minor, node, major, minor)
	}
	folder, err := nodeFolder()
	check(t, err)
	return program{node, filepath.Join(folder, name+".mjs")}
}

func (j javaScript) snippet(t *testing.T, name, source string) program {
	t.Helper()
	p := j.driver(t, name+"-snippet")
	check(t, os.WriteFile(p[1], []byte(source), 0o600))
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
