package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheVectorsAreCurrent(t *testing.T) {
	if err := write("..", statedFiles(), true); err != nil {
		t.Error(err)
	}
}

func TestTheCheckFindsAChangedFile(t *testing.T) {
	dir := t.TempDir()
	ok(os.CopyFS(dir, os.DirFS("..")))
	path := filepath.Join(dir, "gate.json")
	ok(os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), "ACCEPT", "BLOCK", 1)), 0o600))
	if err := write(dir, statedFiles(), true); err == nil || !strings.Contains(err.Error(), "gate.json") {
		t.Errorf("got %v, want gate.json out of date", err)
	}
	ok(write(dir, statedFiles(), false))
	if err := write(dir, statedFiles(), true); err != nil {
		t.Errorf("after writing: %v", err)
	}
}
