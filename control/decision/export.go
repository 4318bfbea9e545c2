package decision

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// stepTimeout bounds the wait for each step of an export. The whole has no bound.
	stepTimeout = time.Minute
	// maxText is about how much is encoded before it is read.
	maxText = 48 << 20
)

// An export holds two steps at most. The first is short, so that the reply begins soon.
var (
	firstStep = store.Limit{Rows: 1000, Bytes: 8 << 20}
	laterStep = store.Limit{Rows: 50_000, Bytes: 16 << 20}
)

type export struct {
	tables    *store.Store
	project   uuid.UUID
	selection Selection

	unread  []exportLine
	next    *store.DecisionKey // nil once all have been fetched
	ahead   []*store.Decision  // fetched, and with no reports or outcomes yet
	text    bytes.Buffer
	encoder *json.Encoder
}

type exportLine struct {
	Record  *wire.Record  `json:"record"`
	Outcome *wire.Outcome `json:"outcome"`
}

// Export returns the selected decisions as JSON lines of {record, outcome},
// newest first. ctx covers only the first few, so that most failures come from
// Export itself. The reader fetches more as it is read, and between reads holds
// no connection or goroutine: to stop it, drop it.
func (s *Service) Export(ctx context.Context, project uuid.UUID, sel Selection) (io.Reader, error) {
	if err := s.resolve(ctx, project, &sel); err != nil {
		return nil, err
	}
	e := &export{tables: store.New(s.DB), project: project, selection: sel}
	e.encoder = json.NewEncoder(&e.text)
	first, next, err := e.tables.DecisionsBefore(ctx, project, sel, nil, firstStep)
	if err != nil {
		return nil, err
	}
	e.next = next
	return e, e.complete(ctx, first)
}

func (e *export) Read(p []byte) (int, error) {
	for e.text.Len() == 0 && (len(e.unread) > 0 || e.ahead != nil || e.next != nil) {
		advance := e.step
		if len(e.unread) > 0 {
			advance = e.encode
		}
		// A lost connection is an io.EOF too, which the wrapping keeps from passing for the end.
		if err := advance(); err != nil {
			return 0, fmt.Errorf("exporting decisions: %w", err)
		}
	}
	return e.text.Read(p)
}

func (e *export) encode() error {
	for len(e.unread) > 0 && e.text.Len() < maxText {
		if err := e.encoder.Encode(&e.unread[0]); err != nil {
			return err
		}
		e.unread[0], e.unread = exportLine{}, e.unread[1:]
	}
	return nil
}

// step encodes the decisions that were fetched last time, while it fetches more.
func (e *export) step() error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	fetched := e.ahead
	e.ahead = nil
	var reads errgroup.Group
	reads.Go(func() error { return e.complete(ctx, fetched) })
	if e.next != nil {
		reads.Go(func() (err error) {
			e.ahead, e.next, err = e.tables.DecisionsBefore(ctx, e.project, e.selection, e.next, laterStep)
			return err
		})
	}
	return reads.Wait()
}

// complete gives decisions their reports and outcomes, and encodes the first of them.
func (e *export) complete(ctx context.Context, decisions []*store.Decision) error {
	if err := e.tables.ApplyReports(ctx, e.project, decisions); err != nil {
		return err
	}
	outcomes, err := e.tables.OutcomesOf(ctx, e.project, decisions, 1)
	if err != nil {
		return err
	}
	e.unread = make([]exportLine, len(outcomes))
	for i, history := range outcomes {
		e.unread[i].Record = &decisions[i].Record
		if len(history) > 0 {
			e.unread[i].Outcome = history[0]
		}
	}
	return e.encode()
}
