package decision

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// maxHistory bounds the outcomes that are shown with a decision.
const maxHistory = 1000

// outcome returns the current outcome, or nil.
func (d *stored) outcome() *wire.Outcome {
	if len(d.outcomes) == 0 {
		return nil
	}
	return d.outcomes[0]
}

// attachOutcomes gives each decision up to n of its outcomes, the current one first.
func (t tables) attachOutcomes(ctx context.Context, decisions []*stored, n int) error {
	primaries, err := t.primaries(ctx, decisions)
	if err != nil {
		return err
	}
	subjects := make([]store.Subject, len(decisions))
	for i, d := range decisions {
		subjects[i] = store.Subject{QuestionID: d.QuestionID, Primary: primaries[*cmp.Or(d.ShadowOf, &d.target.ID)]}
	}
	outcomes, err := store.New(t.db).Outcomes(ctx, t.project, subjects, n)
	if err != nil {
		return err
	}
	for i, d := range decisions {
		d.outcomes = outcomes[i]
	}
	return nil
}

// primaries returns the decisions whose labels some decisions have. Of one that has not arrived, only the id is known.
func (t tables) primaries(ctx context.Context, decisions []*stored) (map[uuid.UUID]store.Target, error) {
	primaries := make(map[uuid.UUID]store.Target, len(decisions))
	for _, d := range decisions {
		if d.ShadowOf == nil {
			primaries[d.target.ID] = d.target
		}
	}
	missing := map[uuid.UUID]store.Target{}
	for _, d := range decisions {
		if id := d.ShadowOf; id != nil && primaries[*id].ID != *id {
			missing[*id] = store.Target{ID: *id}
		}
	}
	found, err := store.New(t.db).Primaries(ctx, t.project, slices.Collect(maps.Keys(missing)))
	maps.Copy(primaries, missing)
	for _, p := range found {
		primaries[p.ID] = p
	}
	return primaries, err
}
