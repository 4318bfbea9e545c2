package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

// List returns a page of a project's batches. It leaves out those that came to nothing, so it may be short.
func (s *Service) List(ctx context.Context, project uuid.UUID, r page.Request) (page.List[Batch], error) {
	below := uuid.Max.String()
	if r.After != nil {
		below = r.After.ID
	}
	batches, err := db.DecodeAll[Batch](s.DB.Page(ctx, kind, project, below, r.Limit+1))
	list := page.Of(batches, r, func(b Batch) page.Position { return page.Position{ID: b.ID.String()} })
	list.Items = slices.DeleteFunc(list.Items, Batch.Void)
	return list, err
}

// Find returns the batch with an id or a name, and its counts. A name means
// the one batch with it that is not withdrawn, or else the newest.
func (s *Service) Find(ctx context.Context, project uuid.UUID, idOrName string) (Batch, error) {
	b, err := Batch{}, error(errUnknown)
	if id, malformed := uuid.Parse(idOrName); malformed == nil {
		b, err = s.get(ctx, project, id)
	}
	if errors.Is(err, errUnknown) {
		b, err = s.named(ctx, project, idOrName)
	}
	if err != nil {
		return Batch{}, err
	}
	return s.counted(ctx, project, b)
}

func (s *Service) named(ctx context.Context, project uuid.UUID, name string) (Batch, error) {
	batches, err := db.DecodeAll[Batch](s.DB.Having(ctx, kind, project, "name", name))
	if err != nil {
		return Batch{}, err
	}
	batches = slices.DeleteFunc(batches, Batch.Void)
	kept := slices.DeleteFunc(slices.Clone(batches), func(b Batch) bool { return b.State == Withdrawn })
	switch n := len(kept); {
	case n > 1:
		return Batch{}, problem.NameTaken.Errorf("%d batches are named %q; give the id of one, which for the newest is %s", n, name, kept[n-1].ID)
	case n == 1:
		return kept[0], nil
	case len(batches) > 0:
		return batches[len(batches)-1], nil
	}
	return Batch{}, errUnknown
}

// Withdrawn returns the names of those among ids that are withdrawn batches, oldest first.
func (s *Service) Withdrawn(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (names []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	batches, err := db.DecodeAll[Batch](s.DB.Having(ctx, kind, project, "batch_id", uuid.UUIDs(ids).Strings()...))
	for _, b := range batches {
		if b.State == Withdrawn {
			names = append(names, b.Name)
		}
	}
	return names, err
}
