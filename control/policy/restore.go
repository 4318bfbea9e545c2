package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

// Keep suspends the policies of a restored database as they are in the live one: the labels
// that showed a guarantee false go with a restore, but it stays false. It also lists the
// later versions, out of force, because decisions and callers know them by their numbers.
func Keep(ctx context.Context, live, restored *db.DB) error {
	docs, err := live.All(ctx, HistoryKind)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if err := keep(ctx, live, restored, doc); err != nil {
			return fmt.Errorf("keeping the policies of %s: %w", doc.ID, err)
		}
	}
	return nil
}

func keep(ctx context.Context, live, restored *db.DB, doc db.Document) error {
	var now, then History
	stored, err := restored.Read(ctx, doc.Key, &then)
	if err := errors.Join(err, json.Unmarshal(doc.Body, &now)); err != nil {
		return err
	}
	then.Schema, then.QuestionID, then.ModelServed = now.Schema, now.QuestionID, now.ModelServed
	later := now.Versions[min(len(then.Versions), len(now.Versions)):]
	if !then.takeSuspensions(&now) && len(later) == 0 {
		return nil
	}
	needed := []db.Key{question.DefinitionKey(doc.Project, now.QuestionID)}
	for _, v := range later {
		const reason = "the database was restored from an earlier backup"
		switch v.State {
		case Active:
			v.move(Retired, uuid.Nil, reason)
		case Draft, Proposed, Approved:
			v.move(Rejected, uuid.Nil, reason)
		case Rejected, Retired:
		}
		then.Versions, needed = append(then.Versions, v), append(needed, Key(doc.Project, v.PolicyID))
	}
	for _, key := range needed {
		found, err := live.Get(ctx, key)
		if err == nil {
			_, err = restored.Swap(ctx, db.Document{Key: key, Body: found.Body})
		}
		if err != nil && !errors.Is(err, db.ErrNotFound) && !errors.Is(err, db.ErrConflict) {
			return err
		}
	}
	return restored.Write(ctx, stored, &then)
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
