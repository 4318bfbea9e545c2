// Package imports stores a user's file as a batch, for the command line and the console alike.
// It checks the whole file before it sends any of it, and importing a file again adds nothing.
package imports

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

// An Importer imports files into one project.
type Importer struct {
	Gateway  Gateway
	Progress Progress // may be nil
	Batch    string   // the name of the one that takes the new rows
	DryRun   bool

	// Names spells the settings of an import as its user knows them.
	Names sheet.Names
	// HowToSet tells that user, in the imperative, to give a question's setting a value.
	HowToSet func(question, setting, value string) string
}

// A Gateway is a project's services, or the REST API in front of them. Answers and Outcomes
// are called from several goroutines at once. Whatever an import sends is harmless to repeat.
type Gateway interface {
	Settings(ctx context.Context) (project.Settings, error)
	// Question fails with an UnknownQuestionError if there is none with that name or id.
	Question(ctx context.Context, nameOrID string) (*question.View, error)
	// Imported visits the lines of batch.Service.Imported. Each is valid until visit returns.
	Imported(ctx context.Context, sel store.Selection, visit func(line []byte) error) error
	LatestOutcomes(ctx context.Context, r batch.LatestRequest) ([]string, error)

	OpenBatch(ctx context.Context, r batch.OpenRequest) (batch.Batch, error)
	CloseBatch(ctx context.Context, id uuid.UUID) (batch.Batch, error)
	// Answers takes what encodes as the body of decision.Writer.Answers.
	Answers(ctx context.Context, batchID uuid.UUID, body any) (decision.AnswerReceipt, error)
	// Outcomes does so for decision.Writer.Outcomes. It has a result for each, even if all are rejected.
	Outcomes(ctx context.Context, body any, dryRun bool) ([]decision.Result, error)
}

// A Progress is told how far an import has come.
type Progress interface {
	// Due reports whether Show would have an effect, so that a busy loop can skip its arguments.
	Due() bool
	Show(format string, args ...any)
}

func (im *Importer) due() bool { return im.Progress != nil && im.Progress.Due() }

func (im *Importer) show(format string, args ...any) {
	if im.due() {
		im.Progress.Show(format, args...)
	}
}

// An UnknownQuestionError is a Gateway's refusal of a question that its project lacks.
type UnknownQuestionError struct{ Err error }

func (e UnknownQuestionError) Error() string { return e.Err.Error() }
func (e UnknownQuestionError) Unwrap() error { return e.Err }

func isUnknown(err error) bool {
	_, unknown := errors.AsType[UnknownQuestionError](err)
	return unknown
}

// An UnsentError ended an import before any row was stored.
type UnsentError struct{ Err error }

func (e UnsentError) Error() string { return "nothing was sent: " + e.Err.Error() }
func (e UnsentError) Unwrap() error { return e.Err }
