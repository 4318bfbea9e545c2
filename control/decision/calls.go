package decision

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A CallSelection picks decisions or failed calls by what their caller said, and when.
type CallSelection = store.CallSelection

// SelectCalls reads filters as a user gives them, with each tag as KEY=VALUE. An empty one picks all.
func SelectCalls(externalRef, session, traceID string, tags ...string) (CallSelection, error) {
	sel := CallSelection{ExternalRef: externalRef, Session: storedSession(session), TraceID: strings.ToLower(traceID)}
	if traceID != "" && !row.IsTraceID(sel.TraceID) {
		return sel, problem.Malformed.Errorf("trace_id must be 32 hex digits, not all of them zero")
	}
	if len(tags) > wire.MaxTags {
		return sel, problem.Malformed.Errorf("tag may be given at most %d times", wire.MaxTags)
	}
	for _, tag := range tags {
		switch key, value, paired := strings.Cut(tag, "="); {
		case paired && row.IsTagKey(key):
			sel.Tags = append(sel.Tags, row.Tag{Key: key, Value: value})
		case tag != "":
			return sel, problem.Malformed.Errorf("tag must be KEY=VALUE, with a key that matches [A-Za-z0-9_.-]{1,64}")
		}
	}
	return sel, nil
}

// FailedCalls returns a page of the calls that got no answers.
func (s *Service) FailedCalls(ctx context.Context, project uuid.UUID, sel CallSelection, r page.Request) (list page.List[store.FailedCall], err error) {
	at, err := keyAt(r.After)
	if err != nil {
		return list, err
	}
	found, err := store.New(s.DB).FailedCallsBefore(ctx, project, sel, at, r.Limit+1)
	return page.Of(found, r, func(c store.FailedCall) page.Position {
		return position(store.DecisionKey{Micros: c.TS.UnixMicro(), ID: c.RequestID})
	}), err
}
