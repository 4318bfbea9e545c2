package decision

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

// storeRecords stores the calls that are neither there yet nor deleted, and takes
// the others out of their requests. Two gateways at once may both keep one; the
// views still show it once.
func (s *Writer) storeRecords(ctx context.Context, project uuid.UUID, group []*commit[row.Call]) error {
	var keys []store.DecisionKey
	asked := map[string]bool{}
	for _, sent := range group {
		for i := range sent.items {
			c := &sent.items[i]
			keys = append(keys, keyOf(c))
			asked[c.Decisions[0].Question.ID()] = true
		}
	}
	var seen map[store.DecisionKey]bool
	var defined map[string]uint64 // looking for a definition costs far less than storing it again
	var reads errgroup.Group
	reads.Go(func() (err error) {
		seen, err = store.New(s.db).StoredKeys(ctx, project, keys)
		return err
	})
	reads.Go(func() (err error) {
		defined, err = store.New(s.db).DefinitionSizes(ctx, project, slices.Collect(maps.Keys(asked)))
		return err
	})
	if err := reads.Wait(); err != nil {
		return err
	}
	return s.tombstones.Insert(ctx, project, func(gone tombstone.Filter) error {
		var fresh []row.Call
		for _, sent := range group {
			sent.items = slices.DeleteFunc(sent.items, func(c row.Call) bool {
				key := keyOf(&c)
				repeat := seen[key]
				seen[key] = true
				return repeat || gone.Covers(&c)
			})
			fresh = append(fresh, sent.items...)
		}
		return sink.Insert(ctx, s.db, fresh, slices.Collect(maps.Keys(defined))...)
	})
}

func keyOf(c *row.Call) store.DecisionKey {
	return store.DecisionKey{Micros: c.Time.UnixMicro(), ID: c.Decisions[0].ID}
}

func (s *Writer) storeOutcomes(ctx context.Context, project uuid.UUID, group []*commit[outcome]) error {
	return s.tombstones.Insert(ctx, project, func(gone tombstone.Filter) error {
		var kept []store.NewOutcome
		for _, sent := range group {
			for _, o := range sent.items {
				if !gone.CoversOutcome(o.forTombstones()) {
					kept = append(kept, store.NewOutcome{
						Address: o.address(o.named), ID: o.id, Label: o.label, Source: o.source, ObservedAt: o.observedAt, KeyID: o.keyID, BatchID: o.batchID,
					})
				}
			}
		}
		return store.New(s.db).AddOutcomes(ctx, project, kept)
	})
}
