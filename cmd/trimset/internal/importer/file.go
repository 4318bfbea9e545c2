// Package importer sends a user's file to the API. It checks the whole file
// before it sends any of it, and importing a file again adds nothing.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/control/batch"
)

const (
	maxFileBytes = 4 << 30
	maxRows      = 10_000_000
)

// Options are those of either kind of file.
type Options struct {
	Name      string      `help:"The name of the batch, by which it can be withdrawn. The default is the file's."`
	DateOrder sheet.Order `enum:",dmy,mdy" default:"" help:"How to read 01/02/2026: dmy or mdy."`
	Timezone  string      `default:"UTC" help:"The zone of the file's times that name none, such as Europe/Berlin."`

	zone *time.Location // nil is UTC
}

// Resolve finds the time zone, and names the batch after a file unless it has a name.
func (o *Options) Resolve(path string) (err error) {
	if o.zone, err = time.LoadLocation(o.Timezone); err != nil {
		return fmt.Errorf("--timezone: %w; use a name such as Europe/Berlin", err)
	}
	if path == "-" {
		path = "stdin"
	}
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, filepath.Base(path))
	o.Name = cmp.Or(o.Name, fmt.Sprintf("%.*s", batch.MaxNameLen, name))
	return nil
}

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
