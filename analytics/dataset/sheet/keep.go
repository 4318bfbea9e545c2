package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 4 << 30

// keep writes the input to a file that has no name, so that nothing is left behind.
func (s *Sheet) keep(r io.Reader, encoding string, limit int64) error {
	plain, err := s.unpack(r, encoding)
	if err != nil {
		return err
	}
	s.file, err = os.CreateTemp("", "trimset-import")
	if err != nil {
		return fmt.Errorf("keeping a copy of the file: %w", err)
	}
	err = os.Remove(s.file.Name())
	if err == nil {
		s.size, err = io.Copy(s.file, io.LimitReader(plain, limit+1))
	}
	switch {
	case s.size > limit:
		err = fmt.Errorf("the file holds more than %s; split it", humanize.IBytes(uint64(limit)))
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file is cut short; copy it again")
	}
	if err != nil {
		s.Close()
	}
	return err
}

// unpack returns Parquet, or text in UTF-8 whose lines end in line feeds.
func (s *Sheet) unpack(r io.Reader, encoding string) (io.Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("%s: %.40q is not known; use a name such as windows-1252, latin1 or shift_jis", s.Names.Of("encoding"), encoding)
		}
		if named != unicode.UTF8 { // whose decoder would hide the bytes that are not
			decoder = named.NewDecoder()
		}
	}
	r, start := peek(r)
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, fmt.Errorf("reading gzip: %w", err)
		}
		r, start = peek(unzipped)
	}
	if isParquet(start) {
		return r, nil
	}
	r, start = peek(transform.NewReader(r, unicode.BOMOverride(decoder)))
	if bytes.Contains(start, []byte("\n")) {
		return r, nil
	}
	return returnsAsFeeds{r}, nil
}

// peek returns the start of r, and a reader of all of it. An error waits for whoever reads that far.
func peek(r io.Reader) (io.Reader, []byte) {
	buffered := bufio.NewReaderSize(r, sampleBytes)
	start, err := buffered.Peek(sampleBytes)
	if err != nil {
		return io.MultiReader(bytes.NewReader(start), failing{err}), start
	}
	return buffered, start
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// returnsAsFeeds reads a file of Excel for Mac, which ends lines with CR alone.
type returnsAsFeeds struct{ io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
