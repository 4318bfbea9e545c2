package decision

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// storedSession returns what the proxy stores of a session: its hash, if it is too long or not UTF-8.
func storedSession(session string) string {
	if utf8.ValidString(session) && utf8.RuneCountInString(session) <= wire.MaxSessionLen {
		return session
	}
	return row.HashedSession([]byte(session))
}

// A Step of a session is a decision or a failed call. The other is nil.
type Step struct {
	Decision *wire.Record
	Failure  *store.FailedCall
}

func (s Step) position() page.Position {
	if s.Failure != nil {
		return position(store.DecisionKey{Micros: s.Failure.TS.UnixMicro(), ID: s.Failure.RequestID})
	}
	return position(store.DecisionKey{Micros: s.Decision.TS.UnixMicro(), ID: s.Decision.DecisionID})
}

// Session returns a page of the steps of a session, which must not be empty.
func (s *Service) Session(ctx context.Context, project uuid.UUID, session string, r page.Request) (page.List[Step], error) {
	sel := CallSelection{Session: storedSession(session)}
	decisions, errDecisions := s.List(ctx, project, Filter{Selection: Selection{CallSelection: sel}}, r)
	failures, errFailures := s.FailedCalls(ctx, project, sel, r)
	return page.Merge(r, Step.position,
		page.Map(decisions, func(d *wire.Record) Step { return Step{Decision: d} }),
		page.Map(failures, func(f store.FailedCall) Step { return Step{Failure: &f} }),
	), errors.Join(errDecisions, errFailures)
}
