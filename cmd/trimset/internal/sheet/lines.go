package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire/injson"
)

var (
	jsonObject = regexp.MustCompile(`^\s*\{\s*["}]`)
	jsonArray  = regexp.MustCompile(`^\s*\[\s*\{`)
)

func newLinesReader(r io.Reader, sample []byte, columns []string) *Reader {
	s := &Reader{lines: bufio.NewScanner(r), header: columns}
	s.lines.Buffer(nil, maxRowBytes)
	first := injson.New(sample)
	for more := first.Enter('{'); more; more = first.Next('}') {
		s.stated = append(s.stated, string(first.Key()))
		first.Skip()
	}
	return s
}

// object reads the next line as cells: a string's text, nothing for null, and
// any other value as it is written.
func (s *Reader) object() ([]string, error) {
	s.line++
	if !s.lines.Scan() {
		if errors.Is(s.lines.Err(), bufio.ErrTooLong) {
			return nil, fmt.Errorf("line %d is longer than 1 MiB", s.line)
		}
		if err := s.lines.Err(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	text := bytes.TrimSpace(s.lines.Bytes())
	if len(text) == 0 {
		return nil, nil
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", s.line)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return nil, rowError{fmt.Errorf("line %d is not one whole JSON object; put each on a line of its own, as `jq -c .` does", s.line)}
	}
	cells, seen := make([]string, len(s.header)), make([]bool, len(s.header))
	for name, value := range members {
		column := s.Column(name)
		switch {
		case column < 0 || string(value) == "null":
			continue
		case seen[column]:
			return nil, rowError{fmt.Errorf("line %d: a second member is named %q", s.line, s.header[column])}
		case json.Unmarshal(value, &cells[column]) != nil:
			cells[column] = string(value)
		}
		seen[column] = true
	}
	trim(cells) // The row keeps its width: one that lacks every member is at fault, not empty.
	return cells, nil
}
