package imports

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/definition"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// AnswerSettings say how to import a file of past answers. Their Name
// may be a question's id. The Importer fills in Question, Family and Names.
type AnswerSettings struct {
	dataset.AnswerSettings
	Definition []byte // of the question, in place of the one with that name
	EqualRows  EqualRows
}

// An answerFile is a file of past answers on its way.
type answerFile struct {
	*dataset.Answers
	im    *Importer
	name  string // that its records are asked under
	group string // the question or family among whose decisions they count
	made  bool   // the question, from the file

	shared *overlap
}

// Answers sends the rows of r as decisions with their labels.
func (im *Importer) Answers(ctx context.Context, r io.Reader, o AnswerSettings) (*Summary, error) {
	run, err := im.newRun()
	if err != nil {
		return nil, err
	}
	f, err := im.openAnswers(ctx, r, o)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	settings, err := im.Gateway.Settings(ctx)
	if err != nil {
		return nil, UnsentError{err}
	}
	found, fates, err := f.plan(ctx, settings.RetentionDays)
	if err != nil {
		return nil, UnsentError{err}
	}
	defer fates.Close()
	if err := f.shared.check(im); err != nil {
		return nil, UnsentError{err}
	}
	run.overlaps = f.shared.batches()

	summary := newSummary(o.Name, f)
	if summary.Batch, err = run.end(ctx, record(ctx, run, f, fates, summary)); err != nil {
		return nil, err
	}
	if !im.DryRun {
		if err := f.shared.closeEarlier(ctx, im.Gateway); err != nil {
			return nil, err
		}
	}
	summary.warnOfFile(f, found, settings.Privacy)
	if im.DryRun && (f.made || o.Definition != nil) {
		return summary, nil
	}
	return summary, summary.warnOfQuestion(ctx, im, f.Question, found)
}

func (im *Importer) openAnswers(ctx context.Context, r io.Reader, o AnswerSettings) (*answerFile, error) {
	f := &answerFile{im: im, name: o.Name, shared: newOverlap(o.EqualRows, im.Batch)}
	q, family, err := o.findQuestion(ctx, f)
	if err != nil {
		return nil, err
	}
	im.show("Reading the file")
	o.Name, o.Question, o.Family, o.Names = cmp.Or(f.name, o.Name), q, family, im.Names
	f.Answers, err = dataset.OpenAnswers(ctx, r, o.AnswerSettings)
	if err != nil {
		return nil, UnsentError{err}
	}
	f.made, f.group = q == nil, cmp.Or(f.Family, f.Question).ID()
	return f, nil
}

// findQuestion returns nil if one has to be made. With a definition, it also returns the family that the name stands for, if any.
func (o AnswerSettings) findQuestion(ctx context.Context, f *answerFile) (q, family *wire.Question, err error) {
	switch name := f.im.Names.Of; {
	case o.Name == "" || len([]rune(o.Name)) > wire.MaxNameLen:
		return nil, nil, fmt.Errorf("%s must have 1 to %d characters", name("question"), wire.MaxNameLen)
	case len([]rune(o.Model)) > wire.MaxModelLen:
		return nil, nil, fmt.Errorf("%s has at most %d characters", name("model"), wire.MaxModelLen)
	case o.Definition != nil && question.IsID(o.Name):
		return nil, nil, fmt.Errorf("with %s, %s must be a name", name("definition"), name("question"))
	case o.Definition != nil:
		d, err := definition.Parse(o.Definition, o.Name, "")
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name("definition"), err)
		}
		q = d.Question
	}
	known, err := f.im.Gateway.Question(ctx, o.Name)
	switch {
	case isUnknown(err) && !question.IsID(o.Name):
		return q, nil, nil
	case err != nil:
		return nil, nil, err
	case q != nil && known.Definition.ID() == q.FamilyID():
		return q, known.Definition, nil
	case question.IsID(o.Name):
		f.name = *cmp.Or(known.Name, new(""))
	}
	return cmp.Or(q, known.Definition), nil, nil
}
