package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// OutcomeSettings say how to read a file of late labels. Only Question is required.
type OutcomeSettings struct {
	Settings
	Question   *wire.Question
	IDColumn   string
	Label      string    // of every row
	ObservedAt time.Time // of a row that has no time
}

// An Outcome is a late label. It has either a DecisionID or a Ref, and its Time may be zero.
type Outcome struct {
	Line       int
	DecisionID uuid.UUID
	Ref        string
	Float      string // the Ref as it is written, if that is as a float
	Label      wire.Label
	Time       time.Time
}

// Outcomes is a file of late labels. It is for one goroutine.
type Outcomes struct {
	*file
	id, ref    int
	labels     labeler
	given      wire.Label // the label of every row, if there is one
	observedAt time.Time
}

// OpenOutcomes copies r and finds its columns. The caller closes the result.
func OpenOutcomes(ctx context.Context, r io.Reader, s OutcomeSettings) (*Outcomes, error) {
	if err := observable(s.ObservedAt); err != nil && !s.ObservedAt.IsZero() {
		return nil, fmt.Errorf("%s %w", s.Names.Of("observed-at"), err)
	}
	f, err := open(r, s.Settings, s.IDColumn, "decision_id", "observed_at")
	if err != nil {
		return nil, err
	}
	o := &Outcomes{file: f, observedAt: s.ObservedAt}
	f.times = timeline{check: observable, remedy: "give such rows one with " + f.name("observed-at")}
	err = o.findTargets(ctx, s.IDColumn)
	if err == nil {
		err = f.findTimes(ctx, "observed_at")
	}
	if err == nil {
		err = o.findLabels(ctx, s.Question, s.Label)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return o, nil
}

// findTargets passes over the usual column of the one kind if the user has named that of the other.
func (o *Outcomes) findTargets(ctx context.Context, idColumn string) (err error) {
	usualID, usualRef := "decision_id", "external_ref"
	if idColumn != "" || o.RefColumn != "" {
		usualID, usualRef = "", ""
	}
	var errRef error
	o.id, err = o.choose("id-column", idColumn, usualID)
	o.ref, errRef = o.choose("ref-column", o.RefColumn, usualRef)
	if err := cmp.Or(err, errRef); err != nil {
		return err
	}
	if o.id < 0 && o.ref < 0 {
		return fmt.Errorf("%w, or the decision ids with %s", o.missing(usualRef, "ref-column"), o.name("id-column"))
	}
	if o.id >= 0 {
		o.use("the decision's id", o.id)
	}
	if o.ref >= 0 {
		return o.useAsIDs(ctx, "the reference", o.ref)
	}
	return nil
}

func (o *Outcomes) findLabels(ctx context.Context, q *wire.Question, given string) (err error) {
	if given != "" {
		o.labels = labeler{&truth{columns: []int{o.sheet.Column("label")}}, vocabularyOf(q)}
		if o.given, err = ParseLabel(q, given); err != nil {
			return fmt.Errorf("%s: %w", o.name("label"), err)
		}
		return nil
	}
	t, err := o.findTruth(ctx, namings(q)[0], false)
	switch {
	case err != nil && o.LabelColumn == "":
		return fmt.Errorf("%w, or give all rows one %s", err, o.name("label"))
	case err != nil:
		return err
	}
	o.labels, err = o.labelerFor(q, t)
	return err
}

// labelerFor reads the labels of a file that has no answers to go by.
func (f *file) labelerFor(q *wire.Question, t *truth) (_ labeler, err error) {
	v := vocabularyOf(q)
	switch {
	case q.Type() == wire.Noul:
		return f.yesNoLabeler(q, t, nil)
	case f.Positive != "":
		return labeler{}, fmt.Errorf("this is a %s question; leave out %s", q.Type(), f.name("positive"))
	case q.IsFamily() && len(f.Options) > 0:
		if q, err = define(wire.Choice, "", nil, f.Options); err != nil {
			return labeler{}, err
		}
		v = vocabularyOf(q)
		v.open = true
	}
	order, err := f.orderOf(q)
	if err != nil {
		return labeler{}, err
	}
	return f.listLabeler(q, t, v, order)
}

// orderOf returns q's answers as Options list them. Levels have an order of their own.
func (f *file) orderOf(q *wire.Question) ([]wire.Label, error) {
	if len(f.Options) == 0 && q.Type() != wire.Score {
		return nil, nil
	}
	names := f.Options
	if len(names) == 0 {
		names = namings(q)[0]
	}
	places := placesIn(names, q)
	if places == nil {
		return nil, fmt.Errorf("%s must list the question's answers, which are %.40q", f.name("options"), few(namings(q)[0]))
	}
	order := make([]wire.Label, q.Len())
	for i, place := range places {
		order[place] = q.Label(i)
	}
	return order, nil
}

// Each passes over the file, and visits the rows that have a label. An Outcome is valid until visit returns.
// If the file has bad rows, Each fails at its end, unless the settings say to skip them.
func (o *Outcomes) Each(ctx context.Context, visit func(*Outcome) error) error {
	var out Outcome
	err := o.scan(ctx, func(row sheet.Row) error {
		out = Outcome{Line: row.Line}
		if err := o.readLabel(&out, row); err != nil {
			return err
		}
		return cmp.Or(o.readTarget(&out, row), o.readTime(&out, row))
	}, func() error { return visit(&out) })
	if err == nil && o.reading.Rows == 0 {
		return fmt.Errorf("no row has a label; fill them in, or name their column with %s", o.name("label-column"))
	}
	return err
}

func (o *Outcomes) readTarget(out *Outcome, row sheet.Row) (err error) {
	if text := row.Text(o.id); !sheet.IsBlank(text) {
		out.DecisionID, err = uuid.Parse(text)
		if err != nil || out.DecisionID == uuid.Nil {
			return row.Errorf(o.id, "%.40q is not a decision id; for your own references, use %s", text, o.name("ref-column"))
		}
		return nil
	}
	out.Ref, err = o.reference(row, o.ref)
	if text := row.Text(o.ref); text != out.Ref && PlainReference(text) == out.Ref {
		out.Float = text
	}
	switch {
	case err != nil:
		return err
	case o.ref < 0:
		return row.Errorf(o.id, "the decision id is missing")
	case out.Ref == "":
		return row.Errorf(o.ref, "the reference is missing; fill it in, or say where it is with %s", o.name("ref-column"))
	}
	return nil
}

func (o *Outcomes) readLabel(out *Outcome, row sheet.Row) error {
	label, err := o.labels.read(row)
	out.Label = cmp.Or(o.given, label)
	switch column := o.labels.columns[0]; {
	case o.given.IsZero() && err != nil:
		return err
	case out.Label.IsZero():
		o.reading.Unlabeled++
		return errLeftOut
	case !label.IsZero() && label != out.Label:
		return row.Errorf(column, "%.40q contradicts %s; leave that out to use this column", row.Text(column), o.name("label"))
	}
	return nil
}

func (o *Outcomes) readTime(out *Outcome, row sheet.Row) (err error) {
	out.Time = o.observedAt
	if out.Time.IsZero() || !sheet.IsBlank(row.Text(o.times.column)) {
		out.Time, err = o.times.read(row)
	}
	return err
}

// observable allows a day for time zones. A label from the future would
// outrank every correction until then.
func observable(t time.Time) error {
	if t.Year() <= 1970 || time.Until(t) > 24*time.Hour {
		return errors.New("is not between 1971 and today")
	}
	return nil
}
