package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// stateNames are the usual ones for the column of states, in order of precedence.
var stateNames = []string{"state", "input", "text"}

// ExampleSettings say how to read a file of examples. Only Question is required.
type ExampleSettings struct {
	Settings
	Question      *wire.Question
	StateColumn   string
	StateIsText   bool // even where a cell looks like JSON
	MaxStateBytes int  // 0 for what a row can hold
	SessionColumn string
	TagColumns    []string
}

// An Example is a state to ask a model about. Its Label may be zero.
type Example struct {
	Line         int
	State        []byte // JSON
	Label        wire.Label
	Ref, Session string
	Tags         []row.Tag
}

// Examples is a file of examples. It is for one goroutine.
type Examples struct {
	*file
	set                 ExampleSettings
	state, ref, session int
	nested              bool // the cells of the states hold JSON
	tags                []tagColumn
	labels              labeler // zero if the file has none
}

// OpenExamples copies r and finds its columns. The caller closes the result.
func OpenExamples(ctx context.Context, r io.Reader, s ExampleSettings) (*Examples, error) {
	f, err := open(r, s.Settings, append([]string{s.StateColumn}, stateNames...)...)
	if err != nil {
		return nil, err
	}
	e := &Examples{file: f, set: s}
	err = e.findStates()
	if err == nil {
		err = e.findDetails(ctx)
	}
	if err == nil {
		err = e.findLabels(ctx)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return e, nil
}

func (e *Examples) findStates() (err error) {
	// Beside a column of texts, "state" may well be Texas or "open".
	if found := e.named(stateNames...); len(found) > 1 && e.set.StateColumn == "" {
		return fmt.Errorf("the states could be in any of %.40q; say which with %s", e.headings(found), e.name("state-column"))
	}
	if e.state, err = e.choose("state-column", e.set.StateColumn, stateNames...); e.state < 0 {
		return cmp.Or(err, e.missing("state", "state-column"))
	}
	as := "the state"
	if e.sample[0].Object() == "" {
		nested := keep(e.sample, func(r sheet.Row) bool { return r.Nested(e.state) != nil })
		e.nested, as = !e.set.StateIsText && 2*len(nested) > len(e.sample), "the state, as text"
	}
	if e.nested {
		as = "the state, as JSON"
	}
	e.use(as, e.state)
	return nil
}

func (e *Examples) findDetails(ctx context.Context) (err error) {
	if e.ref, err = e.choose("ref-column", e.RefColumn, "external_ref"); e.ref >= 0 {
		err = e.useAsIDs(ctx, "the reference", e.ref)
	}
	if err != nil {
		return err
	}
	if e.session, err = e.choose("session-column", e.set.SessionColumn, "session", "session_id"); e.session >= 0 {
		err = e.useAsIDs(ctx, "the session", e.session)
	}
	if err != nil {
		return err
	}
	for _, name := range e.set.TagColumns {
		column, err := e.choose("tag-column", name)
		if column < 0 {
			return cmp.Or(err, e.missing(name, "tag-column"))
		}
		tag, err := e.useAsTag(tagKey(name), column)
		if err != nil {
			return err
		}
		e.tags = append(e.tags, tag)
	}
	return nil
}

func (e *Examples) findLabels(ctx context.Context) error {
	t, err := e.findTruth(ctx, namings(e.set.Question)[0], false)
	if _, none := errors.AsType[missingError](err); none && e.LabelColumn == "" {
		if len(e.free()) > 0 {
			e.doubt("No column was read as the label. If one of %.40q is, name it with %s.", few(e.headings(e.free())), e.name("label-column"))
		}
		return nil
	}
	if err == nil {
		e.labels, err = e.labelerFor(e.set.Question, t)
	}
	return err
}

// Each passes over the file. If it has bad rows, Each fails at its end, unless the settings say to skip them.
func (e *Examples) Each(ctx context.Context, visit func(Example) error) error {
	var out Example
	return e.scan(ctx, func(r sheet.Row) (err error) {
		out, err = e.read(r)
		return err
	}, func() error {
		if out.Label.IsZero() {
			e.reading.Unlabeled++
		}
		return visit(out)
	})
}

func (e *Examples) read(r sheet.Row) (out Example, err error) {
	out.Line = r.Line
	if out.State, err = e.readState(r); err != nil {
		return out, err
	}
	if e.labels.truth != nil {
		if out.Label, err = e.labels.read(r); err != nil {
			return out, err
		}
	}
	var details Answer
	out.Ref, err = e.reference(r, e.ref)
	err = cmp.Or(err, e.readSession(r, e.session, &details))
	for _, t := range e.tags {
		err = cmp.Or(err, addTag(r, t.column, &details, t.key, r.Text(t.column)))
	}
	out.Session, out.Tags = details.Session, details.Tags
	return out, err
}

func (e *Examples) readState(r sheet.Row) (state []byte, err error) {
	switch cell := r.Text(e.state); {
	case cell == "", r.Object() == "" && sheet.IsBlank(cell):
		return nil, r.Errorf(e.state, "the state is missing")
	case r.Object() != "":
		state = e.member(r)
	case e.nested:
		state = r.Nested(e.state)
	default:
		state = injson.AppendQuoted(nil, []byte(cell))
	}
	if state == nil {
		return nil, r.Errorf(e.state, "most states are JSON, and this one is not; correct it, or send them all as text with %s", e.name("text"))
	}
	if most := e.set.MaxStateBytes; most > 0 && len(state) > most {
		return nil, r.Errorf(e.state, "a state has at most %d KiB", most>>10)
	}
	if _, err := wire.AppendCanonical(nil, state); err != nil {
		return nil, r.Errorf(e.state, "%w", err)
	}
	return state, nil
}

// member returns the state as a row of JSON has it. A cell would lose its type and its padding, and so its hash.
func (e *Examples) member(r sheet.Row) (state []byte) {
	s := injson.New([]byte(r.Object()))
	for more := s.Enter('{'); more; more = s.Next('}') {
		if column, value := e.sheet.Column(string(s.Key())), s.Raw(); column == e.state && value != nil {
			state = bytes.Clone(value)
		}
	}
	return state
}
