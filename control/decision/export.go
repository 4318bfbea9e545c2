package decision

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// stepTimeout bounds the wait for each step of an export. The whole has no bound.
const stepTimeout = time.Minute

type export struct {
	walk   *walk
	unread []*stored
	line   bytes.Buffer
}

// Export returns the selected decisions as JSON lines of {record, outcome},
// newest first. ctx covers only the first few, so that most failures come from
// Export itself. The reader fetches more as it is read, and between reads holds
// no connection or goroutine: to stop it, drop it.
func (s *Service) Export(ctx context.Context, project uuid.UUID, sel Selection) (io.Reader, error) {
	w, err := s.walk(ctx, project, sel)
	if err != nil {
		return nil, err
	}
	e := &export{walk: w}
	if err := e.fetch(ctx, maxStep/10); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *export) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if e.line.Len() == 0 {
			err = e.advance()
		}
		n += copy(p[n:], e.line.Next(len(p)-n))
	}
	return n, err
}

// advance writes the next line, or else fetches more decisions.
func (e *export) advance() error {
	if len(e.unread) == 0 {
		if e.walk.done {
			return io.EOF
		}
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		defer cancel()
		// A lost connection is an io.EOF too, which the wrapping keeps from passing for the end.
		if err := e.fetch(ctx, maxStep); err != nil {
			return fmt.Errorf("exporting decisions: %w", err)
		}
		return nil
	}
	d := e.unread[0]
	e.unread[0], e.unread = nil, e.unread[1:]
	return json.NewEncoder(&e.line).Encode(struct {
		Record  *wire.Record  `json:"record"`
		Outcome *wire.Outcome `json:"outcome"`
	}{&d.Record, d.outcome()})
}

func (e *export) fetch(ctx context.Context, n int) error {
	found, err := e.walk.step(ctx, n)
	if err != nil || len(found) == 0 {
		return err
	}
	e.unread = found
	return e.walk.attachOutcomes(ctx, found, 1)
}
