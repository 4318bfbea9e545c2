package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// dropFollowedLinks undoes what a copy that follows links did to the tables' folder.
// ClickHouse keeps an Atomic database under store, and links to it by name from metadata and data.
// It makes a missing link again, but will not start with a folder in the place of one.
func dropFollowedLinks(root string) error {
	// There is no store yet after a very short first run. And without the originals, the copies would be all that is left.
	if !exists(root, "store") {
		return nil
	}
	definitions, err := fs.Glob(os.DirFS(root), "metadata/*.sql")
	for _, definition := range definitions {
		text, err := os.ReadFile(filepath.Join(root, definition))
		if err != nil {
			return err
		}
		if !strings.Contains(string(text), "ENGINE = Atomic") {
			continue
		}
		name := strings.TrimSuffix(filepath.Base(definition), ".sql")
		tables, err := fs.Glob(os.DirFS(root), "data/"+name+"/*")
		for _, link := range append(tables, "metadata/"+name) {
			path := filepath.Join(root, link)
			if info, missing := os.Lstat(path); missing == nil && info.Mode().Type() != fs.ModeSymlink {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}
