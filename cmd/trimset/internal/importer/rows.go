package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/wire"
)

// A row is an outcome as the file states it. Its time may be zero.
type row struct {
	wire.Outcome
	line     int
	revision int16
	stored   bool // an earlier import has given this revision
}

func (r *row) subject() subject { return subjectOf(r.Question, r.target(), r.Source, r.ObservedAt) }

func (r *row) target() string {
	if r.DecisionID != nil {
		return r.DecisionID.String()
	}
	return r.ExternalRef
}

// An outcomeFile reads rows by a user's options.
type outcomeFile struct {
	file
	Outcomes
	labels *sheet.Labels
	given  wire.Label // the label of every row, if there is one
	times  timeline
}

// places holds the indexes of the columns, with -1 for one that is not used.
type places struct{ id, ref, label, time int }

func (f *outcomeFile) start() (*sheet.Reader, places, error) {
	id := column{"--id-column", f.IDColumn, "decision_id"}
	ref := column{"--ref-column", f.RefColumn, "external_ref"}
	label := column{"--label-column, or give all rows one --label", f.LabelColumn, "label"}
	when := column{"--time-column", f.TimeColumn, "observed_at"}
	s, err := f.open(id, ref, label, when)
	if err != nil {
		return nil, places{}, err
	}
	at := places{s.Column(id.name()), s.Column(ref.name()), s.Column(label.name()), s.Column(when.name())}
	switch {
	case id.chosen != "" && ref.chosen == "":
		at.ref = -1
	case ref.chosen != "" && id.chosen == "":
		at.id = -1
	case at.id < 0 && at.ref < 0:
		return nil, at, fmt.Errorf("%w, or the decision ids with %s", ref.missing(s), id.flag)
	}
	if at.label < 0 && f.given.IsZero() {
		return nil, at, label.missing(s)
	}
	return s, at, nil
}

// each passes over the file once.
func (f *outcomeFile) each(ctx context.Context, yield func(*row) error) error {
	s, at, err := f.start()
	if err != nil {
		return err
	}
	return scan(ctx, s, &f.times, yield, func(cells sheet.Row) (*row, error) {
		r := &row{line: cells.Line, Outcome: wire.Outcome{Schema: wire.OutcomeSchema, Source: f.Source}}
		return r, cmp.Or(f.readTarget(r, cells, at), f.readLabel(r, cells, at), f.readTime(r, cells, at))
	})
}

func (f *outcomeFile) readTarget(r *row, cells sheet.Row, at places) (err error) {
	if text := cells.Text(at.id); text != "" {
		id, err := uuid.Parse(text)
		if err != nil || id == uuid.Nil {
			return cells.Errorf(at.id, "%.40q is not a decision id; for your own references, use --ref-column", text)
		}
		r.DecisionID = &id
		return nil
	}
	r.Question = f.Question
	r.ExternalRef, err = reference(cells, at.ref)
	switch {
	case err != nil:
		return err
	case at.ref < 0:
		return cells.Errorf(at.id, "the decision id is missing")
	case r.ExternalRef == "":
		return cells.Errorf(at.ref, "the reference is missing; fill it in, or say where it is with --ref-column")
	}
	return nil
}

func (f *outcomeFile) readLabel(r *row, cells sheet.Row, at places) error {
	label, err := f.labels.Parse(cells.Text(at.label))
	switch {
	case f.given.IsZero() && err != nil:
		return cells.Errorf(at.label, "%w", err)
	case !f.given.IsZero() && err == nil && label != f.given:
		return cells.Errorf(at.label, "%.40q contradicts --label; leave the flag out to use this column", cells.Text(at.label))
	}
	r.Label = cmp.Or(f.given, label)
	return nil
}

func (f *outcomeFile) readTime(r *row, cells sheet.Row, at places) (err error) {
	r.ObservedAt = f.ObservedAt.Time()
	if cells.Text(at.time) != "" || r.ObservedAt.IsZero() {
		r.ObservedAt, err = f.times.read(cells, at.time)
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
