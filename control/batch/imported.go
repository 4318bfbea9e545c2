package batch

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// MaxPrefixes is the most that a LatestRequest may hold.
const MaxPrefixes = 10_000

const (
	stepRows    = 20_000
	stepBytes   = 8 << 20
	stepTimeout = time.Minute
)

// Imported returns the decisions that earlier imports stored, oldest first, as
// JSON lines of store.ImportedDecision. ctx covers only the first step. Between
// reads, the reader holds no connection or goroutine.
func (s *Service) Imported(ctx context.Context, project uuid.UUID, sel store.Selection) (io.Reader, error) {
	if !question.IsID(sel.Question) || sel.ModelServed == "" {
		return nil, problem.Malformed.Errorf("give question, as an id, and model_served")
	}
	in := store.Imports{Project: project, Question: sel.Question, ModelServed: sel.ModelServed, From: sel.From, To: sel.To}
	batches, err := db.DecodeAll[Batch](s.DB.List(ctx, kind, project))
	if err != nil {
		return nil, err
	}
	r := &importReader{store: store.New(s.DB), in: in, names: make(map[uuid.UUID]string, len(batches))}
	for _, b := range batches {
		r.names[b.ID] = b.Name
	}
	return r, r.step(ctx)
}

type importReader struct {
	store *store.Store
	in    store.Imports
	names map[uuid.UUID]string // of the project's batches
	last  store.ImportedDecision
	done  bool
	lines bytes.Buffer
}

func (r *importReader) Read(p []byte) (int, error) {
	if r.lines.Len() == 0 && !r.done {
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		defer cancel()
		if err := r.step(ctx); err != nil {
			return 0, err
		}
	}
	return r.lines.Read(p)
}

func (r *importReader) step(ctx context.Context) error {
	found, err := r.store.ImportedDecisions(ctx, r.in, r.last, store.Limit{Rows: stepRows, Bytes: stepBytes})
	if err != nil {
		return err
	}
	r.done = len(found) == 0
	lines := json.NewEncoder(&r.lines)
	for _, d := range found {
		d.BatchName = r.names[d.BatchID]
		if d.BatchName == "" {
			d.BatchID = uuid.Nil
		}
		if err := lines.Encode(d); err != nil {
			return err
		}
		r.last = d
	}
	return nil
}

// A LatestRequest asks for the greatest outcome_id that starts with each prefix.
type LatestRequest struct {
	Prefixes []string `json:"prefixes"`
}

// LatestOutcomes returns an id for each prefix that has any.
func (s *Service) LatestOutcomes(ctx context.Context, project uuid.UUID, r LatestRequest) ([]string, error) {
	uneven := func(prefix string) bool { return len(prefix) != len(r.Prefixes[0]) }
	if n := len(r.Prefixes); n == 0 || n > MaxPrefixes || slices.ContainsFunc(r.Prefixes, uneven) {
		return nil, problem.At("/prefixes", "must have 1 to %d texts of one length", MaxPrefixes)
	}
	return store.New(s.DB).LatestOutcomeIDs(ctx, project, r.Prefixes)
}
