package evaluator

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/wire"
)

// The examples are held in memory.
const (
	maxExamples = 200_000
	maxBytes    = 512 << 20
)

// Columns say how to read a file of examples.
type Columns struct {
	StateColumn   string   `placeholder:"NAME" help:"The column of states, if not state, input or text."`
	Text          bool     `help:"Send each cell of that column as text, even if they look like JSON."`
	LabelColumn   string   `placeholder:"NAME" help:"The column of true labels, if it has none of the usual names."`
	RefColumn     string   `placeholder:"NAME" help:"The column of references, if not external_ref."`
	SessionColumn string   `placeholder:"NAME" help:"The column of sessions, if not session."`
	TagColumn     []string `sep:"none" placeholder:"NAME" help:"A column to store as a tag of that name. Repeatable."`
	IgnoreColumn  []string `sep:"none" placeholder:"NAME" help:"A column to pass over. Repeatable."`
	Positive      string   `placeholder:"WORD" help:"The label that means yes, where the labels are two other words."`
	Listed        []string `name:"options" placeholder:"A,B,C" help:"All the options, in the order by which the file numbers them."`
	CountFrom     *int     `placeholder:"0|1" help:"The number of the first option, where the labels do not show it."`
	Encoding      string   `placeholder:"NAME" help:"That of a file which is not UTF-8, such as windows-1252."`
	SkipBadRows   bool     `help:"Leave out the rows that cannot be read, and list them."`
}

type example struct {
	eval.Example
	line int               // in its file, or 0
	sum  [sha256.Size]byte // of the state's canonical form
	size int               // in a request
}

// A pile gathers examples.
type pile struct {
	examples []example
	last     map[[sha256.Size]byte]int // the place of the last with each state
	bytes    int
}

// twin returns x as an example, and the last one in the pile with the same state, or nil.
func (p *pile) twin(x eval.Example, line int) (example, *example, error) {
	canonical, errState := wire.AppendCanonical(nil, x.State)
	text, err := json.Marshal(x)
	e := example{x, line, sha256.Sum256(canonical), len(text) + len(`,"repeat":100000,`)}
	if at, seen := p.last[e.sum]; seen {
		return e, &p.examples[at], nil
	}
	return e, nil, cmp.Or(errState, err)
}

func (p *pile) add(e example) error {
	if p.last == nil {
		p.last = map[[sha256.Size]byte]int{}
	}
	p.last[e.sum], p.examples, p.bytes = len(p.examples), append(p.examples, e), p.bytes+e.size
	if len(p.examples) > maxExamples || p.bytes > maxBytes {
		return fmt.Errorf("a run takes at most %d examples and %d MiB", maxExamples, maxBytes>>20)
	}
	return nil
}

// take puts the examples in the order of their hashes, so that a run which stops part way has stored a random sample.
func (r *run) take(p *pile) {
	r.examples = p.examples
	slices.SortStableFunc(r.examples, func(a, b example) int { return bytes.Compare(a.sum[:], b.sum[:]) })
	r.report.Examples = len(r.examples)
	for _, e := range r.examples {
		if !e.Label.IsZero() {
			r.report.Labeled++
		}
	}
}

func (r *run) readFile(ctx context.Context, file io.Reader) error {
	r.api.Progress.Show("Reading the file")
	f, err := dataset.OpenExamples(ctx, file, dataset.ExampleSettings{
		Settings: dataset.Settings{
			Names: func(s sheet.Setting) string { return "--" + string(s) }, Encoding: r.Encoding, SkipBadRows: r.SkipBadRows,
			LabelColumn: r.LabelColumn, RefColumn: r.RefColumn, IgnoreColumns: r.IgnoreColumn, Positive: r.Positive, Options: r.Listed, CountFrom: r.CountFrom,
		},
		Question: r.subject.Question, StateColumn: r.StateColumn, StateIsText: r.Text, MaxStateBytes: eval.MaxStateBytes,
		SessionColumn: r.SessionColumn, TagColumns: r.TagColumn,
	})
	if err != nil {
		return err
	}
	defer f.Close()
	var p pile
	if err := f.Each(ctx, func(x dataset.Example) error { return r.addRow(&p, x, f.Unit()) }); err != nil {
		return err
	}
	// A row of totals, or a note under the table, reads as such an example.
	unlabeled := func(e example) bool { return e.Label.IsZero() }
	if at := slices.IndexFunc(p.examples, unlabeled); at >= 0 && f.Reading().Unlabeled < f.Reading().Rows {
		r.warn("The first example with no label is at %s %d. Remove it if it is no example.", f.Unit(), p.examples[at].line)
	}
	r.take(&p)
	r.report.Reading, r.report.unit = new(f.Reading()), f.Unit()
	r.report.Warnings = append(r.report.Warnings, r.report.Reading.Doubts...)
	if r.report.Reading.BadRows > 0 {
		r.warn("A guarantee assumes that the rows which were left out are like the others.")
	}
	if n := r.report.Duplicates; n > 0 {
		r.warn("%s the state of an earlier one. A state is asked about once, and counts once.", english.Plural(n, "row has", "rows have"))
	}
	return nil
}

// addRow joins a row to an earlier one with the same state.
func (r *run) addRow(p *pile, x dataset.Example, unit string) error {
	tags := make(map[string]string, len(x.Tags))
	for _, tag := range x.Tags {
		tags[tag.Key] = tag.Value
	}
	e, twin, err := p.twin(eval.Example{State: x.State, Label: x.Label, Ref: x.Ref, Session: x.Session, Tags: tags}, x.Line)
	switch {
	case err != nil:
		return fmt.Errorf("%s %d: %w", unit, x.Line, err)
	case twin == nil:
		return p.add(e)
	case twin.Label.IsZero() && !e.Label.IsZero():
		p.bytes, *twin = p.bytes+e.size-twin.size, e
	case !e.Label.IsZero() && e.Label != twin.Label:
		return fmt.Errorf("%ss %d and %d have the same state and the labels %.40s and %.40s; keep the right one", unit, twin.line, x.Line, twin.Label.JSON(), e.Label.JSON())
	}
	r.report.Duplicates++
	return nil
}
