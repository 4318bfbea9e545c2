package question

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/store"
)

const (
	// familyLists of options under one name and wording show that the options vary.
	familyLists = 20
	// A catalog with roomForFamilies entries gains no more by itself, so that the rest are left for people.
	roomForFamilies = 1000
)

// AnyVary reports whether MakeFamilies has work to do.
func (s *Service) AnyVary(ctx context.Context) (bool, error) {
	found, err := store.New(s.DB).VaryingQuestions(ctx, varying(uuid.Nil))
	return len(found) > 0, err
}

// MakeFamilies makes a family of some questions whose options have turned out to vary, in every project.
func (s *Service) MakeFamilies(ctx context.Context) error {
	_, err := s.makeFamilies(ctx, uuid.Nil)
	return err
}

func varying(project uuid.UUID) store.VaryingQuery {
	return store.VaryingQuery{Project: project, Lists: familyLists, MaxEntries: roomForFamilies}
}

// makeFamilies works on one project, or with the zero id on all.
func (s *Service) makeFamilies(ctx context.Context, project uuid.UUID) (made bool, failures error) {
	found, failures := store.New(s.DB).VaryingQuestions(ctx, varying(project))
	for _, v := range found {
		failures = errors.Join(failures, s.makeFamily(ctx, v))
	}
	return len(found) > 0, failures
}

// makeFamily pins no name, so that the name still follows a new wording.
func (s *Service) makeFamily(ctx context.Context, v store.VaryingQuestion) error {
	family, err := s.definition(ctx, v.Project, v.FamilyID)
	if err != nil || family == nil {
		return err
	}
	if err := s.keepDefinition(ctx, v.Project, family); err != nil {
		return err
	}
	entry := Entry{Set: strict.Overlay[Settings]{Members: []byte(`{"options_vary":true}`)}}
	var present bool
	_, err = s.updateCatalog(ctx, v.Project, func(c *Catalog) error {
		_, present = c.Entries[v.FamilyID]
		if !present {
			c.put(v.FamilyID, entry)
		}
		return nil
	})
	if err != nil || present {
		return err
	}
	return s.Changed(ctx, change.Change{Actor: change.Actor{Project: v.Project}, Action: "question.update", Target: v.FamilyID, Before: Entry{}, After: entry})
}
