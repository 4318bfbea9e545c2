package decision

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/store"
)

func readReport(m *strict.Members) store.ActionReport {
	r := store.ActionReport{
		DecisionID: needID(m, "decision_id"),
		Action:     m.Require("action_taken", takeAction(m, "action_taken")),
		Source:     m.Require("action_source", takeSource(m)),
		Reason:     m.Text("reason", maxReasonLen),
	}
	r.PolicyVersion, r.PolicyFingerprint = takePolicy(m)
	var audit bool
	switch {
	case !m.Take("audit", &audit):
		r.Audit = -1
	case audit:
		r.Audit = 1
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
	last := make(map[uuid.UUID]store.ActionReport, len(b.items))
	for i := range b.items {
		m := b.open(i)
		r := readReport(m)
		if p := m.Close(); p != nil {
			receipt.reject(i, p)
			continue
		}
		last[r.DecisionID] = r
		receipt.Stored++
	}
	if err := receipt.settle(len(b.items)); err != nil {
		return nil, err
	}
	return receipt, store.New(s.db).AddReports(ctx, from.Project, slices.Collect(maps.Values(last)))
}
