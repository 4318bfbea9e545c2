package question

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A View is a question as the API shows it.
type View struct {
	ID         string         `json:"question_id"`
	Name       *string        `json:"name"` // nil when its key now means another question
	Pinned     bool           `json:"pinned"`
	AskedAs    *string        `json:"asked_as"`
	Type       wire.Type      `json:"type"`
	Definition *wire.Question `json:"definition"`
	FirstSeen  *time.Time     `json:"first_seen"`
	Models     []Model        `json:"models"`
	PreviousID *string        `json:"previous_question_id"`
	Settings   Settings       `json:"settings"`
}

// A Model is one that has answered a question.
type Model struct {
	Requested string    `json:"model_requested"`
	Served    string    `json:"model_served"`
	FirstSeen time.Time `json:"first_seen"`
}

// LiveModels returns the names under which models have answered live calls.
func (v *View) LiveModels() (served []string) {
	for _, m := range v.Models {
		if m.Requested != store.ImportModel && !slices.Contains(served, m.Served) {
			served = append(served, m.Served)
		}
	}
	return served
}

// Get returns the question with the given name or id.
func (s *Service) Get(ctx context.Context, project uuid.UUID, ref string) (View, error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return View{}, err
	}
	found, err := s.find(ctx, project, catalog, ref)
	if err != nil {
		return View{}, err
	}
	return s.view(ctx, project, catalog, found.Question)
}

// List returns a page of the questions that have been asked. A family in the catalog stands for its members.
func (s *Service) List(ctx context.Context, project uuid.UUID, r page.Request) (list page.List[View], err error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return list, err
	}
	seen, err := store.New(s.DB).ListQuestions(ctx, project, catalog.ids(), (*store.Cursor)(r.After), r.Limit+1)
	if err != nil {
		return list, err
	}
	position := func(q store.SeenQuestion) page.Position { return page.Position{Time: q.FirstSeen, ID: q.ID} }
	cut := page.Of(seen, r, position)
	ids := make([]string, len(cut.Items))
	for i, q := range cut.Items {
		ids[i] = q.ID
	}
	sizes, err := store.New(s.DB).DefinitionSizes(ctx, project, ids)
	if err != nil {
		return list, err
	}
	// A family has no row, and so no size until its definition has been read.
	families := map[string]*wire.Question{}
	cut.Fit(func(i int) uint64 {
		id := ids[i]
		if sizes[id] == 0 && err == nil {
			families[id], err = s.definition(ctx, project, id)
			if families[id] != nil {
				return uint64(len(families[id].Definition()))
			}
		}
		return sizes[id]
	}, position)
	if err != nil {
		return list, err
	}
	ids = ids[:len(cut.Items)]
	asked, err := s.Definitions(ctx, project, ids)
	if err != nil {
		return list, err
	}
	var questions []*wire.Question
	for _, id := range ids {
		if q := cmp.Or(asked[id], families[id]); q != nil {
			questions = append(questions, q)
		}
	}
	list.NextCursor = cut.NextCursor
	list.Items, err = s.views(ctx, project, catalog, questions)
	return list, err
}

func (s *Service) view(ctx context.Context, project uuid.UUID, catalog *Catalog, q *wire.Question) (View, error) {
	views, err := s.views(ctx, project, catalog, []*wire.Question{q})
	if err != nil {
		return View{}, err
	}
	return views[0], nil
}

func (s *Service) views(ctx context.Context, project uuid.UUID, catalog *Catalog, questions []*wire.Question) ([]View, error) {
	sightings, err := store.New(s.DB).Sightings(ctx, project, questions...)
	if err != nil {
		return nil, err
	}
	wordings, err := store.New(s.DB).Neighbours(ctx, project, catalog.ids(), slices.Collect(maps.Keys(sightings)))
	if err != nil {
		return nil, err
	}
	views := make([]View, len(questions))
	for i, q := range questions {
		entry, key := catalog.Entries[q.ID()], firstKey(sightings[q.ID()])
		around, asked := wordings[store.Wording{Key: key, QuestionID: q.ID()}]
		v := View{
			ID: q.ID(), Name: orNull(entry.Name), Pinned: entry.Name != "", AskedAs: orNull(key),
			Type: q.Type(), Definition: q, Models: []Model{}, PreviousID: orNull(around.Previous),
		}
		if !v.Pinned && asked && around.Next == "" && catalog.holder(key) == "" {
			v.Name = &key
		}
		for _, seen := range sightings[q.ID()] {
			v.Models = append(v.Models, Model{seen.ModelRequested, seen.ModelServed, seen.At.UTC()})
			v.FirstSeen = &v.Models[0].FirstSeen
		}
		v.Settings, err = entry.Settings(q)
		if err != nil {
			return nil, err
		}
		views[i] = v
	}
	return views, nil
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
