package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"trimset.dev/trimset/wire/injson"
)

var errLongDefinition = fmt.Errorf("its definition is over %d bytes", MaxDefinitionBytes)

// A draft is a question on its way to becoming a definition. Its JSON values
// are as they were sent, and nil for null.
type draft struct {
	typ          Type
	context      []byte
	instructions []byte
	yes, no      []byte  // what each answer of a noul means
	entries      []entry // the options or levels
	sorted       []uint8 // the indexes of entries, in the order of their options

	w      definitionWriter
	family *Question // of the last choice that was built
}

type entry struct {
	option      Label  // of a choice
	label       []byte // of a level
	description []byte
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

func newDraft() *draft { return drafts.Get().(*draft) }

// reset makes d ready for another question.
func (d *draft) reset() {
	clear(d.entries)
	d.typ, d.context, d.instructions, d.yes, d.no = "", nil, nil, nil, nil
	d.entries, d.sorted = d.entries[:0], d.sorted[:0]
	d.w.buf, d.w.err = d.w.buf[:0], nil
}

func (d *draft) release() {
	const maxKept = 64 << 10
	d.reset()
	if cap(d.w.buf) <= maxKept {
		d.w.doc.Release()
		drafts.Put(d)
	}
}

// full reports whether d is just past the limit on entries. That is enough for
// build to refuse the question, so a huge list need be read no further.
func (d *draft) full() bool { return len(d.entries) > MaxOptions }

func (d *draft) search(option Label) (at int, found bool) {
	return slices.BinarySearchFunc(d.sorted, option, func(i uint8, l Label) int { return compareLabels(d.entries[i].option, l) })
}

func (d *draft) insert(at int, e entry) {
	if !d.full() {
		d.sorted = slices.Insert(d.sorted, at, uint8(len(d.entries)))
		d.entries = append(d.entries, e)
	}
}

// add appends e.
func (d *draft) add(e entry) {
	at, _ := d.search(e.option)
	d.insert(at, e)
}

// put replaces the entry that has e's option, or appends e if there is none.
func (d *draft) put(e entry) {
	if at, found := d.search(e.option); found {
		d.entries[d.sorted[at]] = e
	} else {
		d.insert(at, e)
	}
}

// ParseQuestion parses a question/1 document. The document must be complete,
// with null for what is not given, because its id is the hash of all of it.
// Only its context is optional, and a null one is the same as none.
func ParseQuestion(definition []byte) (*Question, error) {
	canonical, err := AppendCanonical(nil, definition)
	if err != nil {
		return nil, fmt.Errorf("reading a question: %w", err)
	}
	if rest, ok := bytes.CutPrefix(canonical, []byte(`{"context":null,`)); ok {
		canonical = append([]byte{'{'}, rest...)
	}
	d := newDraft()
	defer d.release()
	s := injson.New(canonical)
	for more := s.Enter('{'); more; more = s.Next('}') {
		switch string(s.Key()) {
		case "type":
			d.typ = typeNamed(s.Text())
		case "context":
			d.context = s.Raw()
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

// readDescriptions reads a list of levels that have no labels.
func (d *draft) readDescriptions(s *injson.Scanner) {
	for more := s.Enter('['); more && !d.full(); more = s.Next(']') {
		d.add(entry{description: s.Raw()})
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

// Every noul has the same label, and every score the first few of the same levels.
var (
	yesLabels = []Label{BoolLabel(true)}

	levelLabels, sortedLevels = func() (labels [MaxLevels]Label, sorted [MaxLevels]uint8) {
		for i := range MaxLevels {
			labels[i], sorted[i] = LevelLabel(i), uint8(i)
		}
		return labels, sorted
	}()
)

func (d *draft) build() (*Question, error) {
	if d.instructions == nil {
		return nil, errors.New("it has no instructions")
	}
	w := &d.w
	if d.context == nil {
		w.value(`{"instructions":`, d.instructions)
	} else {
		w.value(`{"context":`, d.context)
		w.value(`,"instructions":`, d.instructions)
	}
	switch d.typ {
	case Noul:
		w.value(`,"noul":{"false":`, d.no)
		w.value(`,"true":`, d.yes)
		w.buf = append(w.buf, '}')
		return w.question(Question{typ: Noul, labels: yesLabels, sorted: sortedLevels[:1]})
	case Choice:
		return d.buildChoice()
	case Score:
		return d.buildScore()
	}
	return nil, errors.New("its type is not noul, choice or score")
}

func (d *draft) buildChoice() (*Question, error) {
	if d.full() {
		return nil, fmt.Errorf("it has more than %d options", MaxOptions)
	}
	w := &d.w
	w.text(`,"options":[`)
	listStart := len(w.buf)
	w.text("]")
	if len(d.entries) == 0 {
		return w.family()
	}
	// Options that change from call to call mostly come with the same instructions.
	if w.err != nil || d.family == nil || !w.begins(d.family.definition) {
		var err error
		if d.family, err = w.family(); err != nil {
			return nil, err
		}
	}

	w.buf = w.buf[:listStart]
	options := make([]Label, len(d.entries))
	for i, e := range d.entries {
		if _, level := e.option.Level(); level || e.option.IsZero() {
			return nil, fmt.Errorf("option %d is not a string or a boolean", i+1)
		}
		options[i] = e.option
		w.value(`{"description":`, e.description)
		w.text(`,"value":`, e.option.json, "},")
	}
	for at := 1; at < len(options); at++ {
		if option := options[d.sorted[at]]; option == options[d.sorted[at-1]] {
			return nil, fmt.Errorf("it lists the option %.80s twice", option.json)
		}
	}
	w.endList()
	q, err := w.question(Question{typ: Choice, family: d.family, labels: options, sorted: slices.Clone(d.sorted)})
	if err == nil {
		q.selections = selections(options)
	}
	return q, err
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

func (d *draft) buildScore() (*Question, error) {
	n := len(d.entries)
	if n == 0 || n > MaxLevels {
		return nil, fmt.Errorf("it must have 1 to %d levels", MaxLevels)
	}
	w := &d.w
	w.text(`,"levels":[`)
	for _, e := range d.entries {
		w.value(`{"description":`, e.description)
		w.value(`,"label":`, e.label)
		w.text("},")
	}
	w.endList()
	return w.question(Question{typ: Score, labels: levelLabels[:n], sorted: sortedLevels[:n]})
}

// A definitionWriter writes canonical JSON directly. Its callers put the
// members in order. It writes nothing after an error, such as passing the limit.
type definitionWriter struct {
	buf []byte
	err error
	doc injson.Document
}

// Write takes what a value spills past the limit, and drops it.
func (w *definitionWriter) Write(spilled []byte) (int, error) {
	w.err = errLongDefinition
	return len(spilled), nil
}

func (w *definitionWriter) text(parts ...string) {
	for _, part := range parts {
		if w.err == nil && len(w.buf)+len(part) > MaxDefinitionBytes {
			w.err = errLongDefinition
		}
		if w.err == nil {
			w.buf = append(w.buf, part...)
		}
	}
}

func (w *definitionWriter) value(prefix string, value []byte) {
	w.text(prefix)
	if w.err != nil {
		return
	}
	var err error
	w.doc.Parse(orNull(value))
	if w.buf, err = w.doc.AppendCanonical(w.buf, MaxDefinitionBytes, w); err != nil {
		w.err = err
	}
}

// endList ends a list whose elements were each followed by a comma.
func (w *definitionWriter) endList() {
	if w.err == nil {
		w.buf[len(w.buf)-1] = ']'
	}
}

// begins reports whether what has been written is the start of definition.
func (w *definitionWriter) begins(definition string) bool {
	return len(w.buf) <= len(definition) && definition[:len(w.buf)] == string(w.buf)
}

// family ends the definition of a choice with no options.
func (w *definitionWriter) family() (*Question, error) {
	q, err := w.question(Question{typ: Choice})
	if err == nil {
		q.family = q
	}
	return q, err
}

// question ends the definition, and gives it and its id to q.
func (w *definitionWriter) question(q Question) (*Question, error) {
	w.text(`,"schema":"question/1","type":"`, string(q.typ), `"}`)
	if w.err != nil {
		return nil, w.err
	}
	sum := sha256.Sum256(w.buf)
	id := hex.AppendEncode(append(make([]byte, 0, 34), "q_"...), sum[:16])
	q.id, q.definition = string(id), string(w.buf)
	return &q, nil
}
