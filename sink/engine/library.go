package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"
	"go.uber.org/zap"
)

const (
	libraryVersion = "26.7.3-stable.1"
	libraryFile    = "libchdb.so"
	fetchTimeout   = 30 * time.Minute
)

// A build is the npm package that holds the library for one platform.
// One with no checksum is untested and rests on npm's own integrity check.
type build struct{ name, sha256 string }

var builds = map[string]build{
	"linux/amd64":  {"lib-linux-x64-gnu", "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5"},
	"linux/arm64":  {name: "lib-linux-arm64-gnu"},
	"darwin/amd64": {name: "lib-darwin-x64"},
	"darwin/arm64": {name: "lib-darwin-arm64"},
}

// Library returns the absolute path of the engine's library: override if that
// is set, else the one that a package put in lib/trimset beside the program's
// folder, else the copy in the user's cache, which the first call fetches.
func Library(ctx context.Context, override string, log *zap.Logger) (string, error) {
	if override != "" {
		if _, err := os.Stat(override); err != nil {
			return "", fmt.Errorf("TRIMSET_ENGINE must be the path of %s: %w", libraryFile, err)
		}
		return filepath.Abs(override)
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	packaged := filepath.Join(filepath.Dir(self), "..", "lib", "trimset", libraryFile)
	if _, err := os.Stat(packaged); err == nil {
		return packaged, nil
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	b, ok := builds[platform]
	if !ok {
		return "", fmt.Errorf("there is no embedded ClickHouse for %s: set TRIMSET_CLICKHOUSE_DSN", platform)
	}
	path := filepath.Join(xdg.CacheHome, "trimset", b.name+"-"+libraryVersion, libraryFile)
	if err := b.install(ctx, path, log); err != nil {
		return "", fmt.Errorf("fetch the embedded ClickHouse (or set TRIMSET_ENGINE or TRIMSET_CLICKHOUSE_DSN): %w", err)
	}
	return path, nil
}

// install leaves the whole, checked library at path, or nothing.
func (b build) install(ctx context.Context, path string, log *zap.Logger) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if _, err := os.Stat(path); err == nil {
		return nil
	}

	// A fixed name, so that each try clears what a killed one left.
	work := path + ".download"
	if err := os.RemoveAll(work); err != nil {
		return err
	}
	if err := os.Mkdir(work, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(work)

	spec := "@chdb/" + b.name + "@" + libraryVersion
	log.Info("fetching the embedded ClickHouse, once (about 180 MB)", zap.String("package", spec), zap.String("path", path))
	npm := exec.CommandContext(ctx, "npm", "pack", "--prefer-offline", "--ignore-scripts", "--loglevel=error", spec)
	npm.Dir = work
	npm.Env = slices.DeleteFunc(npm.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TRIMSET_") }) // some hold secrets
	npm.WaitDelay = time.Second
	if out, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("npm pack %s: %w %s", spec, err, firstLine(out))
	}
	return b.unpack(filepath.Join(work, "chdb-"+b.name+"-"+libraryVersion+".tgz"), path)
}

func (b build) unpack(archive, path string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return fmt.Errorf("read %s: %w", archive, err)
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("find %s in %s: %w", libraryFile, archive, err)
		}
		if header.Name == "package/"+libraryFile {
			break
		}
	}

	out, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(archive)), renameio.WithPermissions(0o755))
	if err != nil {
		return err
	}
	defer out.Close() // after a failure, the file goes with the archive's folder
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(out, hash), files); err != nil {
		return fmt.Errorf("unpack %s: %w", archive, err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); b.sha256 != "" && sum != b.sha256 {
		return fmt.Errorf("%s has SHA-256 %s, not %s", libraryFile, sum, b.sha256)
	}
	return out.CloseAtomicallyReplace()
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return line
}
