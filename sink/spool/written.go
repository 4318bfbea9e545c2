package spool

import (
	"fmt"
	"os"
	"path/filepath"
)

// Written returns the paths of the segments in dir that hold records, delivered
// or not. The spool may be open, in this process or another.
func Written(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if unlessGone(err) != nil {
		return nil, fmt.Errorf("list the spool: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != extension {
			continue
		}
		g := segment{path: filepath.Join(dir, entry.Name())}
		var first [frameHeader]byte
		if err := unlessGone(g.withFile(func(f *os.File) error { return readAt(f, first[:], dataStart) })); err != nil {
			return nil, fmt.Errorf("list the spool: %w", err)
		}
		if first != [frameHeader]byte{} {
			paths = append(paths, g.path)
		}
	}
	return paths, nil
}
