//go:build dist

// Package packaging_test installs what `make test-dist` has built, outside the checkout, and uses it.
package packaging_test

import (
	"archive/tar"
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/gzip"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", argv, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

// find returns the absolute path of the one file that matches.
func find(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q: %v", pattern, paths, err)
	}
	path, err := filepath.Abs(paths[0])
	check(t, err)
	return path
}

// gate starts a gateway, and has a policy decide a call that must then be stored.
func gate(t *testing.T, c rig.Config) *rig.Gateway {
	t.Helper()
	model, err := mock.Start("127.0.0.1:0", mock.Settings{})
	check(t, err)
	t.Cleanup(func() { model.Close() })
	c.Upstream, c.DataDir = model.URL, cmp.Or(c.DataDir, t.TempDir())
	g, err := rig.Start(t.Context(), c)
	check(t, err)
	t.Cleanup(func() { check(t, g.Stop()) })

	_, err = g.Ask(t.Context(), traffic.Request("the first call"))
	check(t, err)
	check(t, g.Activate(t.Context(), rig.Policy{Question: traffic.Question, Model: mock.DefaultVersion, Threshold: 0.9}))
	reply, err := g.Ask(t.Context(), traffic.Request("the second call"))
	if err != nil || reply.Source != "policy;v=1" {
		t.Fatalf("the verdict came from %q: %v", reply.Source, err)
	}
	_, err = g.Drained(t.Context())
	check(t, err)
	_, err = rig.Get[any](t.Context(), g, "/v1/admin/decisions/"+reply.DecisionID)
	check(t, err)
	return g
}

// bare is an environment with no npm, and no engine that was fetched before.
func bare(t *testing.T) []string {
	t.Helper()
	return []string{"env", "-u", "TRIMSET_ENGINE", "PATH=", "XDG_CACHE_HOME=" + t.TempDir()}
}

func holdsEngine(t *testing.T, root string) {
	t.Helper()
	library, err := os.Lstat(filepath.Join(root, "usr/lib/trimset/libchdb.so"))
	check(t, err)
	if library.Mode() != 0o644 && library.Mode() != 0o755 {
		t.Errorf("the engine is %s, not a file that all may read", library.Mode())
	}
	for path, want := range map[string]string{"usr/share/doc/trimset/copyright": "Apache License", "usr/lib/trimset/LICENSES": "jemalloc"} {
		if !strings.Contains(string(read(t, filepath.Join(root, path))), want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
}

func TestArchive(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "tar", "-xf", find(t, "../../dist/trimset_*_linux_amd64.tar*"), "--strip-components=1")
	binary := filepath.Join(dir, "trimset")
	if got, want := run(t, dir, binary, "version"), "trimset "+os.Getenv("VERSION")+" "; !strings.HasPrefix(got, want) {
		t.Errorf("the version is %q, want %q", got, want)
	}
	g := gate(t, rig.Config{Binary: binary})
	t.Run("pod", func(t *testing.T) { aPodsSettingsStartAGateway(t, g) })
	t.Run("queries", func(t *testing.T) { queriesSelectSomething(t, g, filepath.Join(dir, "deploy")) })
}

func TestDeb(t *testing.T) {
	root := t.TempDir()
	run(t, root, "dpkg-deb", "--extract", find(t, "../../dist/trimset_*.deb"), root)
	holdsEngine(t, root)
	binary := filepath.Join(root, "usr/bin/trimset")
	gate(t, rig.Config{Binary: binary, Wrapper: bare(t)})

	unit := filepath.Join(t.TempDir(), "trimset.service")
	text := strings.Replace(string(read(t, filepath.Join(root, "lib/systemd/system/trimset.service"))), "=/usr/bin/trimset", "="+binary, 1)
	check(t, os.WriteFile(unit, []byte(text), 0o600))
	run(t, root, "systemd-analyze", "verify", "--recursive-errors=no", unit)
	run(t, root, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

// contain runs a command as a runtime would: as a user, in a read-only root with a volume.
const contain = `set -e
root=$1 volume=$2 user=$3; shift 3
mount --bind -o ro "$root" "$root"
mount --rbind /dev "$root/dev"
mount --rbind /proc "$root/proc"
mount --rbind /sys "$root/sys"
mount -t tmpfs tmpfs "$root/tmp"
mkdir -p "$root$volume"
mount --bind "$volume" "$root$volume"
exec env -u TRIMSET_ENGINE unshare --map-user="$user" --root="$root" "$@"`

// unpack adds a layer's files to root, and returns tar's list of them.
func unpack(t *testing.T, image, layer, root string) []string {
	t.Helper()
	f, err := os.Open(image)
	check(t, err)
	defer f.Close()
	members := tar.NewReader(f)
	for header := new(tar.Header); header.Name != layer; {
		header, err = members.Next()
		check(t, err)
	}
	cmd := exec.CommandContext(t.Context(), "tar", "-xvv", "--no-same-owner", "--numeric-owner", "--blocking-factor=128", "-C", root)
	cmd.Stdin, err = gzip.NewReader(bufio.NewReaderSize(members, 1<<20))
	check(t, err)
	list, err := cmd.Output()
	check(t, err)
	return strings.Split(string(list), "\n")
}

func TestImage(t *testing.T) {
	image, root := find(t, "../../dist/trimset_*_image.tar"), t.TempDir()
	var manifest []struct {
		Config string
		Layers []string
	}
	check(t, json.Unmarshal([]byte(run(t, root, "tar", "-xOf", image, "manifest.json")), &manifest))
	var files []string
	for _, layer := range manifest[0].Layers {
		files = append(files, unpack(t, image, layer, root)...)
	}
	holdsEngine(t, root)

	var described struct {
		OS, Architecture string
		Config           struct {
			Entrypoint, Cmd, Env []string
			User                 string
		}
	}
	check(t, json.Unmarshal([]byte(run(t, root, "tar", "-xOf", image, manifest[0].Config)), &described))
	c := described.Config
	if got := fmt.Sprint(described.OS, "/", described.Architecture, c.Cmd, c.User); got != "linux/amd64[serve]65532:65532" {
		t.Errorf("the image is described as %s", got)
	}
	owned := func(line string) bool {
		return strings.HasPrefix(line, "drwx------ 65532/65532") && strings.Contains(line, "var/lib/trimset")
	}
	if !slices.Contains(c.Env, "TRIMSET_DATA_DIR=/var/lib/trimset") || !slices.ContainsFunc(files, owned) {
		t.Errorf("the data folder is not the user's own, with %q: %q", c.Env, files)
	}

	// The volume has the same path inside, since the gateway prints where its keys are.
	volume, err := os.MkdirTemp("/tmp", "trimset-volume-") //nolint:usetesting // The image has no other place to mount it.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(volume) })
	wrapper := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", contain, "sh", root, volume, "65532"}
	gate(t, rig.Config{Binary: c.Entrypoint[0], DataDir: volume, Wrapper: wrapper})
}

// The end-to-end tests install the wheel and the tarball, and run the manual's examples on them.
func TestPythonSDKFromGit(t *testing.T) {
	dir, source := t.TempDir(), "git+file://"+find(t, "../..")+"#subdirectory=sdk/python"
	run(t, dir, "python", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-compile", "--target", dir, source)
	run(t, dir, "python", "-S", "-c", "from trimset import Client")
	find(t, filepath.Join(dir, "trimset/py.typed"))
}

func TestTypeScriptSDKFromAFolder(t *testing.T) {
	// As in a new clone, nothing is built or installed in the folder.
	dir, clone := t.TempDir(), t.TempDir()
	run(t, "../..", "sh", "-c", `git ls-files sdk/typescript | xargs cp --parents -t "$0"`, clone)
	run(t, dir, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--prefix", dir, filepath.Join(clone, "sdk/typescript"))
	run(t, dir, "node", "--input-type=module", "-e", `import { Client } from "trimset"`)
	find(t, filepath.Join(dir, "node_modules/trimset/dist/index.d.ts"))
}
