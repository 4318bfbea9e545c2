package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"trimset.dev/trimset/wire/injson"
)

// A draft is a question on its way to becoming a definition. Its JSON values
// are as they were sent, and nil for null.
type draft struct {
	typ          Type
	instructions []byte
	yes, no      []byte  // what each answer of a noul means
	entries      []entry // the options or levels
}

type entry struct {
	option      Label  // of a choice
	label       []byte // of a level
	description []byte
}

// add appends e, but stops just past the limit: that is enough for build to
// refuse the question, and keeps a huge list from taking memory.
func (d *draft) add(e entry) {
	if len(d.entries) <= MaxOptions {
		d.entries = append(d.entries, e)
	}
}

// ParseQuestion parses a question/1 document. The document must be complete,
// with null for what is not given, because its id is the hash of all of it.
func ParseQuestion(definition []byte) (*Question, error) {
	canonical, err := AppendCanonical(nil, definition)
	if err != nil {
		return nil, fmt.Errorf("reading a question: %w", err)
	}
	var d draft
	s := injson.New(canonical)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "type":
			d.typ = typeNamed(s.Text())
		case "instructions":
			d.instructions = s.Raw()
		case "noul":
			d.readMeanings(s)
		case "options", "levels":
			d.readEntries(s)
		default:
			s.Skip()
		}
	}
	q, err := d.build()
	if err != nil {
		return nil, fmt.Errorf("reading a question: %w", err)
	}
	if q.definition != string(canonical) {
		return nil, fmt.Errorf("reading a question: a member is missing or unknown; the whole definition would be %.500s", q.definition)
	}
	return q, nil
}

// readMeanings reads {"true": …, "false": …}.
func (d *draft) readMeanings(s *injson.Scanner) {
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "true":
			d.yes = s.Raw()
		case "false":
			d.no = s.Raw()
		default:
			s.Skip()
		}
	}
}

// readEntries reads a list of {value, description} or {label, description}.
func (d *draft) readEntries(s *injson.Scanner) {
	for more := s.Enter('['); more; more = s.Next(']') {
		var e entry
		for more := s.Enter('{'); more; more = s.Next('}') {
			switch string(s.Key()) {
			case "value":
				e.option = readLabel(s)
			case "label":
				e.label = s.Raw()
			case "description":
				e.description = s.Raw()
			default:
				s.Skip()
			}
		}
		d.add(e)
	}
}

func (d *draft) build() (*Question, error) {
	if d.instructions == nil {
		return nil, errors.New("it has no instructions")
	}
	w := definitionWriter{buf: make([]byte, 0, 1024)}
	w.value(`{"instructions":`, d.instructions)
	switch d.typ {
	case Noul:
		w.value(`,"noul":{"false":`, d.no)
		w.value(`,"true":`, d.yes)
		w.buf = append(w.buf, '}')
		return w.question(Noul, []Label{BoolLabel(true)})
	case Choice:
		return d.buildChoice(w)
	case Score:
		return d.buildScore(w)
	}
	return nil, errors.New("its type is not noul, choice or score")
}

func (d *draft) buildChoice(w definitionWriter) (*Question, error) {
	if len(d.entries) > MaxOptions {
		return nil, fmt.Errorf("it has more than %d options", MaxOptions)
	}
	w.buf = append(w.buf, `,"options":[`...)
	bare := definitionWriter{buf: append(w.buf, ']'), err: w.err} // finished before w goes on in the same buffer
	family, err := bare.question(Choice, nil)
	if err != nil {
		return nil, err
	}
	if family.family = family; len(d.entries) == 0 {
		return family, nil
	}

	options := make([]Label, len(d.entries))
	seen := make(map[string]struct{}, len(d.entries))
	for i, e := range d.entries {
		if _, level := e.option.Level(); level || e.option.IsZero() {
			return nil, fmt.Errorf("option %d is not a string or a boolean", i+1)
		}
		if seen[e.option.json] = struct{}{}; len(seen) == i {
			return nil, fmt.Errorf("it lists the option %.80s twice", e.option.json)
		}
		options[i] = e.option
		w.value(`{"description":`, e.description)
		w.buf = append(append(append(w.buf, `,"value":`...), e.option.json...), "},"...)
	}
	w.buf = injson.CloseWith(w.buf, ']')
	q, err := w.question(Choice, options)
	if err != nil {
		return nil, err
	}
	q.family, q.selections = family, selections(options)
	return q, nil
}

// selections spells each option's action, all in one allocation.
func selections(options []Label) []string {
	const prefix = "SELECT:"
	size := 0
	for _, option := range options {
		size += len(prefix) + len(option.text)
	}
	var all strings.Builder
	all.Grow(size)
	actions := make([]string, len(options))
	for i, option := range options {
		start := all.Len()
		all.WriteString(prefix)
		all.WriteString(option.text)
		actions[i] = all.String()[start:]
	}
	return actions
}

func (d *draft) buildScore(w definitionWriter) (*Question, error) {
	if n := len(d.entries); n == 0 || n > MaxLevels {
		return nil, fmt.Errorf("it must have 1 to %d levels", MaxLevels)
	}
	levels := make([]Label, len(d.entries))
	w.buf = append(w.buf, `,"levels":[`...)
	for i, e := range d.entries {
		levels[i] = LevelLabel(i)
		w.value(`{"description":`, e.description)
		w.value(`,"label":`, e.label)
		w.buf = append(w.buf, "},"...)
	}
	w.buf = injson.CloseWith(w.buf, ']')
	return w.question(Score, levels)
}

// A definitionWriter writes canonical JSON directly. Its callers put the
// members in order.
type definitionWriter struct {
	buf []byte
	err error
}

func (w *definitionWriter) value(prefix string, value []byte) {
	if w.err == nil {
		w.buf, w.err = AppendCanonical(append(w.buf, prefix...), orNull(value))
	}
}

// question ends the definition and hashes it.
func (w *definitionWriter) question(t Type, labels []Label) (*Question, error) {
	if w.err != nil {
		return nil, w.err
	}
	w.buf = append(append(append(w.buf, `,"schema":"question/1","type":"`...), t...), `"}`...)
	if len(w.buf) > MaxDefinitionBytes {
		return nil, fmt.Errorf("its definition is over %d bytes", MaxDefinitionBytes)
	}
	sum := sha256.Sum256(w.buf)
	id := hex.AppendEncode(append(make([]byte, 0, 34), "q_"...), sum[:16])
	return &Question{id: string(id), definition: string(w.buf), typ: t, labels: labels}, nil
}
