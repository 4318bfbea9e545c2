package imports

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"
	"time"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports/internal/spill"
)

// OutcomeSettings say how to import a file of late labels. The Importer fills in Question and Names.
type OutcomeSettings struct {
	dataset.OutcomeSettings
	Name      string // of the question, or its id
	Source    string // of the labels
	MaxListed uint   // of Report.Unmatched
}

// An outcomeFile is a file of late labels on its way.
type outcomeFile struct {
	*dataset.Outcomes
	im               *Importer
	question, source string
	spellings        spellings
	adds             bool // a label that no import has given
}

// Outcomes sends the rows of r as outcomes.
func (im *Importer) Outcomes(ctx context.Context, r io.Reader, o OutcomeSettings) (*Report, error) {
	run, err := im.newRun()
	if err != nil {
		return nil, err
	}
	question, err := im.Gateway.Question(ctx, o.Name)
	if err != nil {
		return nil, err
	}
	o.Question, o.Names = question.Definition, im.Names
	f := &outcomeFile{im: im, question: o.Name, source: o.Source, spellings: spellings{maphash.MakeSeed(), map[uint64]bool{}}}
	f.Outcomes, err = dataset.OpenOutcomes(ctx, r, o.OutcomeSettings)
	if err != nil {
		return nil, UnsentError{err}
	}
	defer f.Close()
	firsts := spill.New(func(a, b claim) int { return cmp.Compare(a.line, b.line) })
	defer firsts.Close()
	if err := cmp.Or(f.plan(ctx, firsts), firsts.Err()); err != nil {
		return nil, UnsentError{err}
	}

	read := f.Reading()
	s := sender{run: run, maxListed: o.MaxListed, allStored: !f.adds, now: time.Now().UTC(), report: Report{
		DryRun: im.DryRun, Rows: read.Rows, Duplicates: read.Rows - firsts.Len(), Unlabeled: read.Unlabeled,
		Unmatched: []Unmatched{}, Warnings: append([]string{}, read.Doubts...), Reading: read, Unit: f.Unit(),
	}}
	due := firsts.Read()
	err = f.each(ctx, "Sending", func(row outcome) error {
		if !due.More() || int(due.Peek().line) != row.Line {
			return nil
		}
		first := due.Take()
		row.revision, row.stored = first.revision, first.stored
		return s.add(ctx, row)
	})
	if s.report.Batch, err = run.end(ctx, s.finish(ctx, cmp.Or(err, firsts.Err()))); err != nil {
		return nil, err
	}
	return &s.report, nil
}

func (f *outcomeFile) each(ctx context.Context, doing string, visit func(outcome) error) error {
	return f.Each(ctx, func(row *dataset.Outcome) error {
		if f.im.due() {
			f.im.show("%s %s %d", doing, f.Unit(), row.Line)
		}
		o := outcome{Outcome: *row, source: f.source}
		if row.Ref != "" {
			o.Ref, o.question = f.spellings.of(row), f.question
		}
		return visit(o)
	})
}

// A claim is what a row says of a subject.
type claim struct {
	subject  subject
	line     uint32
	label    checksum
	revision int16
	stored   bool
}

// plan checks the file, and adds to firsts the first claim on each subject, with its revision.
func (f *outcomeFile) plan(ctx context.Context, firsts *spill.List[claim]) error {
	if err := f.findSpellings(ctx); err != nil {
		return err
	}
	claims := spill.New(func(a, b claim) int {
		return cmp.Or(bytes.Compare(a.subject[:], b.subject[:]), cmp.Compare(a.line, b.line))
	})
	defer claims.Close()
	err := f.each(ctx, "Checking", func(o outcome) error {
		claims.Add(claim{subject: o.subject(), line: uint32(o.Line), label: checksumOf(o.Label)})
		return nil
	})
	if err == nil {
		err = f.checkAgreement(ctx, claims)
	}
	if err != nil {
		return err
	}
	var some []claim
	for c := range claims.All() {
		if len(some) > 0 && some[len(some)-1].subject == c.subject {
			continue
		}
		if len(some) == batch.MaxPrefixes {
			if err := f.number(ctx, some, firsts); err != nil {
				return err
			}
			some = some[:0]
		}
		some = append(some, c)
	}
	if err := claims.Err(); err != nil {
		return err
	}
	return f.number(ctx, some, firsts)
}

// checkAgreement fails if two rows give one subject different labels.
func (f *outcomeFile) checkAgreement(ctx context.Context, claims *spill.List[claim]) error {
	var first claim
	conflicts, earlier := 0, map[int]uint32{} // by the later line
	for c := range claims.All() {
		if c.subject != first.subject {
			first = c
		} else if c.label != first.label {
			conflicts++
			if len(earlier) < maxNamed {
				earlier[int(c.line)] = first.line
			}
		}
	}
	if conflicts == 0 {
		return nil
	}
	var list []string
	err := f.each(ctx, "Comparing", func(o outcome) error {
		if line, ok := earlier[o.Line]; ok {
			list = append(list, fmt.Sprintf("%ss %d and %d give %.40q different labels, and neither is dated later; remove one", f.Unit(), line, o.Line, o.target()))
		}
		return nil
	})
	if conflicts > len(list) {
		list = append(list, fmt.Sprintf("and %d more", conflicts-len(list)))
	}
	return cmp.Or(err, errors.New(strings.Join(list, "\n  ")))
}

// number has each claim repeat the latest label that an import gave its subject, or else follow it.
func (f *outcomeFile) number(ctx context.Context, claims []claim, into *spill.List[claim]) error {
	latest, err := latestRevisions(ctx, f.im.Gateway, claims)
	for _, c := range claims {
		if r, ok := latest[c.subject]; ok {
			c.revision, c.stored = r.number, r.label == c.label
			if !c.stored {
				c.revision++
			}
		}
		f.adds = f.adds || !c.stored
		into.Add(c)
	}
	return err
}
