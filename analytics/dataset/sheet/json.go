package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"trimset.dev/trimset/wire/injson"
)

var (
	// jsonStart lets comments come first, so that they are told as bad rows of JSON.
	jsonStart = regexp.MustCompile(`^\s*(((#|//|\x60{3}).*\n\s*)*\{\s*["'}]|\[\s*[{\[\]])`)
	// indented begins an object that goes on over several lines.
	indented = regexp.MustCompile(`^\s*\{[ \t\r]*\n`)
)

// A jsonFile is a row of objects: one on each line, or laid out freely.
type jsonFile struct {
	*Sheet
	free, array bool
	exact       map[string]int // the columns by their names as written
}

func (s *Sheet) openJSON(sample string) error {
	f := &jsonFile{Sheet: s, array: strings.TrimSpace(sample)[0] == '[', exact: map[string]int{}}
	f.free = f.array || indented.MatchString(sample)
	s.format, s.Format, s.members = f, "JSON lines", true
	if f.free {
		s.Format, s.unit = "JSON", "row"
	}
	return f.findMembers()
}

// findMembers makes a column of every member. It leaves the faults of rows to later passes.
func (f *jsonFile) findMembers() error {
	var s injson.Scanner
	objects, nested := 0, true
	for object, err := range f.objects() {
		if _, confined := errors.AsType[RowError](err); confined {
			continue
		} else if err != nil {
			return err
		}
		objects++
		s.Reset(object.text)
		for more := s.Enter('{'); more; more = s.Next('}') {
			if name := s.Key(); !f.knows(name) {
				return fmt.Errorf("the file has more than %d members", maxColumns)
			}
			nested = nested && (s.Peek() == '{' || s.Peek() == '[')
			s.Skip()
		}
	}
	if objects == 1 && nested && len(f.header) > 1 && !f.array {
		return errors.New(`this is one object of columns; write an object for each row, as pandas does with orient="records"`)
	}
	return nil
}

// knows gives a name its column, and reports whether there was room.
func (f *jsonFile) knows(name []byte) bool {
	if _, ok := f.exact[string(name)]; ok {
		return true
	}
	column := f.Column(string(name))
	if column < 0 {
		column = len(f.header)
		f.columns[Fold(string(name))] = column
		f.header = append(f.header, string(name))
	}
	f.exact[string(name)] = column
	return len(f.exact) <= maxColumns
}

// An object is valid JSON, and borrowed until the next.
type object struct {
	line int
	text []byte
}

func (f *jsonFile) objects() iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		pieces := bufio.NewScanner(f.content())
		pieces.Buffer(make([]byte, sampleBytes), maxRowBytes)
		if f.free {
			pieces.Split((&splitter{array: f.array}).split)
		}
		line := 1
		for ; pieces.Scan(); line++ {
			text := bytes.TrimSpace(pieces.Bytes())
			if len(text) == 0 {
				continue
			}
			text, err := f.check(text, line)
			if !yield(object{line, text}, err) {
				return
			}
		}
		switch err := pieces.Err(); {
		case errors.Is(err, bufio.ErrTooLong) && line == 1 && !f.free:
			yield(object{}, errors.New(`line 1 is longer than 1 MiB; write an object for each row, as pandas does with orient="records"`))
		case errors.Is(err, bufio.ErrTooLong):
			yield(object{}, fmt.Errorf("%s %d is longer than 1 MiB", f.unit, line))
		case err != nil:
			yield(object{}, fmt.Errorf("at %s %d: %w", f.unit, line, err))
		}
	}
}

func (f *jsonFile) check(text []byte, line int) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, f.notUTF8(fmt.Sprint(f.unit, " ", line))
	}
	if text, ok := asJSON(text); ok && text[0] == '{' {
		return text, nil
	}
	return nil, RowError{fmt.Errorf("%s %d is not one whole JSON object", f.unit, line)}
}

// records reads each object as cells: a string's text, nothing for null, and any other value as it is written.
func (f *jsonFile) records() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var s injson.Scanner
		for object, err := range f.objects() {
			row := Row{Line: object.line, object: string(object.text), cells: make([]string, len(f.header))}
			s.Reset(object.text)
			for more := err == nil && s.Enter('{'); more; more = s.Next('}') {
				column := f.exact[string(s.Key())]
				if row.cells[column] != "" {
					err = RowError{fmt.Errorf("%s %d: a second member is named %.40q", f.unit, row.Line, f.header[column])}
				}
				row.cells[column] = Cell(&s)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// Cell reads the next value as a cell has it.
func Cell(s *injson.Scanner) string {
	if s.Peek() == '"' {
		return string(bytes.TrimSpace(s.Text()))
	}
	return string(s.Raw())
}

// A splitter cuts out the elements of an array, or values that follow one another.
type splitter struct {
	array          bool
	opened, closed bool
}

func (s *splitter) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	for i, c := range data {
		switch {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ',':
		case s.closed:
			return 0, nil, errors.New("there is more after the JSON array")
		case c == '[' && s.array && !s.opened:
			s.opened = true
		case c == ']' && s.array:
			s.closed = true
		case c != '{':
			return 0, nil, errors.New("each row must be a JSON object, whose members name the columns")
		default:
			if n := objectLen(data[i:]); n > 0 {
				return i + n, data[i : i+n], nil
			}
			if atEOF {
				return 0, nil, errors.New("the file ends within an object")
			}
			return i, nil, nil
		}
	}
	if atEOF && s.array && !s.closed {
		return 0, nil, errors.New("the file ends within its array")
	}
	return len(data), nil, nil
}

// objectLen returns the length of the object that data begins with, or 0 if it goes on past data.
func objectLen(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"', '\'':
			i += quotedLen(data[i:]) - 1
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// quotedLen returns the length of the string that text begins with, or of text if that never ends.
func quotedLen(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return len(text)
}
