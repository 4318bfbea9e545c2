package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/sink/db"
)

// KeepSuspensions suspends the policies of a restored database as they are in the live
// one. The labels that showed a guarantee false go with a restore, but it stays false.
func KeepSuspensions(ctx context.Context, live, restored *db.DB) error {
	docs, err := live.All(ctx, HistoryKind)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		var now, then History
		stored, errRead := restored.Read(ctx, doc.Key, &then)
		err := errors.Join(errRead, json.Unmarshal(doc.Body, &now))
		if err == nil && then.takeSuspensions(&now) {
			err = restored.Write(ctx, stored, &then)
		}
		if err != nil {
			return fmt.Errorf("keeping the suspensions of %s: %w", doc.ID, err)
		}
	}
	return nil
}

// takeSuspensions reports whether a later state of the history had any that h lacked.
func (h *History) takeSuspensions(later *History) (took bool) {
	for i := range h.Versions {
		v := &h.Versions[i]
		same, err := later.version(v.PolicyID)
		if err != nil {
			continue
		}
		causes := slices.DeleteFunc(same.causes(), func(c Cause) bool { return v.Cause(c.Kind) != nil })
		if v.State == Retired {
			v.RetiredUnder = append(v.RetiredUnder, causes...)
		} else {
			v.SuspendedBy = append(v.SuspendedBy, causes...)
		}
		took = took || len(causes) > 0
	}
	if took {
		h.Suspensions, h.Violation = later.Suspensions, later.Violation
	}
	return took
}
