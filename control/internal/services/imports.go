package services

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

// ForImports returns the services that an import calls, for an admin's key. Their errors are explained.
func (s *Services) ForImports(g *directory.Grant) imports.Gateway {
	return importGateway{s, decision.Sender{Actor: g.Actor, Settings: g.Settings(), BundleETag: g.ETag()}}
}

type importGateway struct {
	services *Services
	from     decision.Sender
}

func (g importGateway) explain(err error) error {
	if err == nil {
		return nil
	}
	return g.services.Explain(err, "import")
}

func (g importGateway) Settings(context.Context) (project.Settings, error) {
	return *g.from.Settings, nil
}

func (g importGateway) Question(ctx context.Context, nameOrID string) (*question.View, error) {
	q, err := g.services.Questions.Get(ctx, g.from.Project, nameOrID)
	if problem.NotFound.Is(err) {
		return nil, imports.UnknownQuestionError{Err: err}
	}
	return &q, g.explain(err)
}

func (g importGateway) Imported(ctx context.Context, sel store.Selection, visit func(line []byte) error) error {
	text, err := g.services.Batches.Imported(ctx, g.from.Project, sel)
	if err != nil {
		return g.explain(err)
	}
	for lines := bufio.NewReader(text); ctx.Err() == nil; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(line)
		}
		if err != nil {
			return g.explain(err)
		}
	}
	return ctx.Err()
}

func (g importGateway) LatestOutcomes(ctx context.Context, r batch.LatestRequest) ([]string, error) {
	ids, err := g.services.Batches.LatestOutcomes(ctx, g.from.Project, r)
	return ids, g.explain(err)
}

// OpenBatch comes before any row. A full disk takes none, which would use up the room for deleting.
func (g importGateway) OpenBatch(ctx context.Context, r batch.OpenRequest) (batch.Batch, error) {
	if g.services.DatabaseDisk.Full() {
		return batch.Batch{}, ErrDiskFull
	}
	b, err := g.services.Batches.Open(ctx, g.from.Actor, r)
	return b, g.explain(err)
}

func (g importGateway) CloseBatch(ctx context.Context, id uuid.UUID) (batch.Batch, error) {
	b, err := g.services.Batches.Close(ctx, g.from.Actor, id)
	return b, g.explain(err)
}

func (g importGateway) Answers(ctx context.Context, batchID uuid.UUID, body any) (decision.AnswerReceipt, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return decision.AnswerReceipt{}, g.explain(err)
	}
	receipt, err := g.services.Ingest.Answers(ctx, g.from, batchID, text)
	if err != nil {
		return decision.AnswerReceipt{}, g.explain(err)
	}
	return *receipt, nil
}

func (g importGateway) Outcomes(ctx context.Context, body any, dryRun bool) ([]decision.Result, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, g.explain(err)
	}
	receipt, err := g.services.Ingest.Outcomes(ctx, g.from, text, dryRun)
	if err != nil && (receipt == nil || receipt.Rejected < len(receipt.Results)) {
		return nil, g.explain(err)
	}
	return receipt.Results, nil
}
