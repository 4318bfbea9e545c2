// Package importer sends a user's file to the API. It checks the whole file
// before it sends any of it, and importing a file again adds nothing.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
)

const (
	maxFileBytes = 4 << 30
	maxRows      = 10_000_000
)

// A file is a private copy of the input, so that every pass reads the same
// bytes, even from a pipe. It has no name, so nothing is left behind.
type file struct{ *os.File }

func keep(r io.Reader) (file, error) {
	kept, err := os.CreateTemp("", "trimset-import")
	if err != nil {
		return file{}, fmt.Errorf("keep a copy of the file: %w", err)
	}
	var size int64
	err = os.Remove(kept.Name())
	if err == nil {
		size, err = io.Copy(kept, io.LimitReader(r, maxFileBytes+1))
	}
	if size > maxFileBytes {
		err = errors.New("the file is larger than 4 GiB; split it")
	}
	if err != nil {
		kept.Close()
		return file{}, err
	}
	return file{kept}, nil
}

// open starts a pass over the file.
func (f file) open(columns ...column) (*sheet.Reader, error) {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name()
	}
	s, err := sheet.NewReader(io.NewSectionReader(f, 0, maxFileBytes), names...)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		if c.chosen != "" && s.Column(c.chosen) < 0 {
			return nil, c.missing(s)
		}
	}
	return s, nil
}

// A column is one that the user can name with a flag.
type column struct {
	flag   string
	chosen string // the flag's value
	usual  string // its name otherwise
}

func (c column) name() string { return cmp.Or(c.chosen, c.usual) }

func (c column) missing(s *sheet.Reader) error {
	header := s.Stated()
	return fmt.Errorf("no column is named %q among %.40q; name it with %s", c.name(), header[:min(len(header), 20)], c.flag)
}
