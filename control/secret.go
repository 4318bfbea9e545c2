package control

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// LoadSecret returns the secret that is kept in the data folder, and makes one
// if there is none. The caller holds the folder's lock.
func LoadSecret(dataDir string) (string, error) {
	path := filepath.Join(dataDir, "secret")
	secret, err := readOrCreate(path, rand.Text()+rand.Text())
	if err != nil {
		return "", fmt.Errorf("keeping the secret: %w", err)
	}
	if secret == "" {
		return "", fmt.Errorf("%s is empty: restore it, or remove it to start state hashes anew", path)
	}
	return secret, nil
}

// readOrCreate returns the line in a private file, which is fresh if it is new.
func readOrCreate(path, fresh string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, renameio.WriteFile(path, []byte(fresh+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	return strings.TrimSpace(string(text)), err
}
