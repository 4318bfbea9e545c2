package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/wire"
)

// An answer is a row of a file of past answers. Its label and time may be zero.
type answer struct {
	line          int
	probabilities []float64
	label         wire.Label
	time          time.Time
	ref           string
}

// An answerFile reads rows by a user's options.
type answerFile struct {
	file
	Answers
	question *wire.Question
	family   *wire.Question // if the question's options vary
	hasher   hasher
	guessed  bool     // the options or levels are whatever columns were left
	headings []string // of the probabilities, in the question's order
	ignored  []string
	labels   *sheet.Labels
	times    timeline
}

func (f *answerFile) fixedColumns() (label, when, ref column) {
	return column{"--label-column", f.LabelColumn, "label"},
		column{"--time-column", f.TimeColumn, "ts"},
		column{"--ref-column", f.RefColumn, "external_ref"}
}

func holds(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return sheet.Fold(n) == sheet.Fold(name) })
}

// layOut finds the columns of probabilities. It makes a question of them if
// there is none yet, or only a family.
func (f *answerFile) layOut() error {
	label, when, ref := f.fixedColumns()
	p := column{"--p-column", f.PColumn, "p"}
	s, err := f.open(label, when, ref, p)
	if err != nil {
		return err
	}
	if s.Column(label.name()) < 0 {
		return label.missing(s)
	}
	taken := append([]string{"", label.name(), when.name(), ref.name()}, f.IgnoreColumn...)
	rest := slices.DeleteFunc(slices.Clone(s.Stated()), func(name string) bool { return holds(taken, name) })

	switch t := f.typeOf(holds(rest, p.name()) || f.PColumn != ""); {
	case f.Type != "" && f.Type != t:
		return fmt.Errorf("%q is a %s question; leave out --type", f.Question, t)
	case t != wire.Noul && f.PColumn != "":
		return fmt.Errorf("a %s question has a column for each answer; leave out --p-column", t)
	case t == wire.Noul && !holds(rest, p.name()):
		err = p.missing(s)
	case t == wire.Noul:
		f.headings = []string{p.name()}
		err = f.complete(t)
	case f.question != nil && !f.question.IsFamily():
		f.headings, err = match(f.question, rest)
	case len(rest) < 2:
		err = fmt.Errorf("%w, or give each option a column", p.missing(s))
	default:
		f.headings, f.guessed = rest, true
		err = f.complete(t)
	}
	if err != nil {
		for _, broken := range s.Rows() { // A broken first line of JSON names too few columns.
			return cmp.Or(broken, err)
		}
		return err
	}
	f.ignored = slices.DeleteFunc(slices.Clone(rest), func(name string) bool { return holds(f.headings, name) })
	f.hasher = newHasher(f.question, f.groupID(), f.Model)
	f.labels = sheet.NewLabels(f.question)
	return nil
}

// groupID names the question or family among whose decisions the file's rows will count.
func (f *answerFile) groupID() string { return cmp.Or(f.family, f.question).ID() }

func (f *answerFile) typeOf(hasP bool) wire.Type {
	switch {
	case f.question != nil:
		return f.question.Type()
	case hasP:
		return cmp.Or(f.Type, wire.Noul)
	}
	return cmp.Or(f.Type, wire.Choice)
}

// complete makes the question, unless there is one that has its answers.
func (f *answerFile) complete(t wire.Type) (err error) {
	switch {
	case f.question == nil:
		f.question, err = define(t, map[string]string{"$name": f.Question}, nil, f.headings)
	case f.question.IsFamily():
		f.family = f.question
		family := sheet.WordingOf(f.family)
		f.question, err = define(t, family.Instructions, family.Context, f.headings)
	}
	return err
}

// match returns the first way to name q's answers that the columns follow.
func match(q *wire.Question, columns []string) ([]string, error) {
	ways := headings(q)
	absent := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return holds(columns, name) })
	}
	for _, names := range ways {
		if len(absent(names)) == 0 {
			return names, nil
		}
	}
	missing := absent(ways[0])
	return nil, fmt.Errorf("the question is a %s, and the file has no column for %.40q; add one for each, or import under another --question",
		q.Type(), missing[:min(len(missing), maxFaults)])
}

// each passes over the file once.
func (f *answerFile) each(ctx context.Context, yield func(*answer) error) error {
	label, when, ref := f.fixedColumns()
	columns := []column{label, when, ref}
	for _, name := range f.headings {
		columns = append(columns, column{usual: name})
	}
	s, err := f.open(columns...)
	if err != nil {
		return err
	}
	at := make([]int, len(columns))
	for i, c := range columns {
		at[i] = s.Column(c.name())
	}
	return scan(ctx, s, &f.times, yield, func(cells sheet.Row) (*answer, error) {
		a := &answer{line: cells.Line}
		var errs [4]error
		a.probabilities, errs[0] = f.readProbabilities(cells, at[3:])
		a.label, errs[1] = f.readLabel(cells, at[0])
		a.time, errs[2] = f.times.read(cells, at[1])
		a.ref, errs[3] = reference(cells, at[2])
		return a, cmp.Or(errs[:]...)
	})
}

// readProbabilities reads the cells as the proxy reads a vendor's answer.
func (f *answerFile) readProbabilities(cells sheet.Row, columns []int) ([]float64, error) {
	list, sum := make([]float64, len(columns)), 0.0
	for i, column := range columns {
		p, err := cells.Probability(column)
		switch {
		case err != nil && f.guessed:
			return nil, fmt.Errorf("%w (if the column is no answer, add --ignore-column)", err)
		case err != nil || f.question.Type() == wire.Noul:
			return []float64{p}, err
		}
		list[i], sum = p, sum+p
	}
	if !wire.Rescale(f.question.Type(), list) {
		return nil, cells.Errorf(columns[0], "the %d probabilities of this row add up to %.4g, not to 1", len(columns), sum)
	}
	return list, nil
}

func (f *answerFile) readLabel(cells sheet.Row, column int) (label wire.Label, err error) {
	switch text := cells.Text(column); {
	case text == "":
	case f.question.Type() != wire.Score || !renumbered(f.headings):
		label, err = f.labels.Parse(text)
		if err != nil && f.family != nil { // The right answer was not on the list.
			label, err = wire.StringLabel(text), nil
		}
	case slices.Contains(f.headings, text):
		label = wire.LevelLabel(slices.Index(f.headings, text))
	default:
		err = fmt.Errorf("%.40q is not one of the levels %.40q", text, f.headings)
	}
	if err != nil {
		return label, cells.Errorf(column, "%w", err)
	}
	return label, nil
}

// clockSlack is how far ahead of the gateway a record's time may be.
const clockSlack = 5 * time.Minute

func past(t time.Time) error {
	if time.Until(t) > clockSlack {
		return errors.New("is in the future; correct it, or say its zone with --timezone")
	}
	return nil
}
