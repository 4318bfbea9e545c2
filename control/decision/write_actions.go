package decision

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/strict"
)

// A report says what the application did about a decision.
type report struct {
	id                     uuid.UUID
	action, source, reason string
	version                uint32
	fingerprint            string
	audit                  int8 // -1 when it is not given
}

func readReport(m *strict.Members) report {
	r := report{
		id:     needID(m, "decision_id"),
		action: m.Require("action_taken", takeAction(m, "action_taken")),
		source: m.Require("action_source", takeSource(m)),
		reason: m.Text("reason", maxReasonLen),
	}
	r.version, r.fingerprint = takePolicy(m)
	switch audit := false; {
	case !m.Take("audit", &audit):
		r.audit = -1
	case audit:
		r.audit = 1
	}
	return r
}

// Actions stores the reports of a body that is {actions}. The last one for a
// decision wins. Each is kept even if its decision has not arrived.
func (s *Writer) Actions(ctx context.Context, from Sender, body []byte) (*Receipt, error) {
	b, err := openList(body, "actions", nil)
	if err != nil {
		return nil, err
	}
	receipt := new(Receipt)
	last := make(map[uuid.UUID]report, len(b.items))
	for i := range b.items {
		m := b.open(i)
		r := readReport(m)
		if p := m.Close(); p != nil {
			receipt.reject(i, p)
			continue
		}
		last[r.id] = r
		receipt.Stored++
	}
	if err := receipt.settle(len(b.items)); err != nil {
		return nil, err
	}

	rows := make([][]any, 0, len(last))
	for _, r := range last {
		rows = append(rows, []any{from.Project, r.id, r.action, r.source, r.reason, r.version, r.fingerprint, r.audit})
	}
	const into = "action_rows (project_id, decision_id, action_taken, action_source, reason, policy_version, policy_fingerprint, audit)"
	if err := insert(ctx, s.db, into, rows); err != nil {
		return nil, fmt.Errorf("storing action reports: %w", err)
	}
	return receipt, nil
}
