// Package question lists a project's questions, and keeps their names and
// settings. Questions come from traffic. A name means the newest question that
// was asked under that key, until it is pinned to one.
package question

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A Service reads and changes questions.
type Service struct {
	DB       *db.DB
	Projects *project.Service
	Changed  change.Hook
	// CheckChange refuses a change of settings that an active policy would ignore.
	CheckChange func(context.Context, uuid.UUID, Change) error
}

// A Found is the question that a name or an id stands for.
type Found struct {
	Question *wire.Question
	Entry    Entry    // zero unless it is in the catalog
	Settings Settings // with their defaults
	AskedAs  string   // the key that a pin would take, or ""
}

var idPattern = regexp.MustCompile(`^q_[0-9a-f]{32}$`)

// Find returns the question with the given name or id.
func (s *Service) Find(ctx context.Context, project uuid.UUID, ref string) (Found, error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return Found{}, err
	}
	return s.find(ctx, project, catalog, ref)
}

// Lookup is Find for a caller that has no use for AskedAs, which costs an id a query.
func (s *Service) Lookup(ctx context.Context, project uuid.UUID, ref string) (Found, error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return Found{}, err
	}
	return s.lookup(ctx, project, catalog, ref)
}

func (s *Service) find(ctx context.Context, project uuid.UUID, catalog *Catalog, ref string) (Found, error) {
	f, err := s.lookup(ctx, project, catalog, ref)
	if err != nil {
		return f, err
	}
	key := ref
	if IsID(ref) {
		sightings, err := store.New(s.DB).Sightings(ctx, project, f.Question)
		if err != nil {
			return f, err
		}
		key = firstKey(sightings[ref])
	}
	if validateName(key) == nil {
		f.AskedAs = key
	}
	return f, nil
}

func (s *Service) lookup(ctx context.Context, project uuid.UUID, catalog *Catalog, ref string) (f Found, err error) {
	id := ref
	if !idPattern.MatchString(ref) {
		id = catalog.holder(ref)
		if id == "" && ref != "" && utf8.RuneCountInString(ref) <= wire.MaxNameLen {
			id, err = s.newestAskedAs(ctx, project, catalog, ref)
			if err != nil {
				return f, err
			}
		}
	}
	f.Question, err = s.definition(ctx, project, id)
	if err != nil {
		return f, err
	}
	if f.Question == nil {
		return f, problem.NotFound.Errorf("this project has no question %.200q; "+
			"a question exists a second or two after it is first asked through the proxy", ref)
	}
	f.Entry = catalog.Entries[id]
	f.Settings, err = f.Entry.Settings(f.Question)
	return f, err
}

// newestAskedAs returns the id of the question that a name with no pin means. Whoever names one
// whose options vary need not wait for the periodic task, and catalog is brought up to date.
func (s *Service) newestAskedAs(ctx context.Context, project uuid.UUID, catalog *Catalog, name string) (string, error) {
	id, lists, err := store.New(s.DB).NewestAskedAs(ctx, project, catalog.ids(), name)
	if err != nil || lists < familyLists {
		return id, err
	}
	made, err := s.makeFamilies(ctx, project)
	if err != nil || !made {
		return id, err
	}
	current, err := s.Catalog(ctx, project)
	if err != nil {
		return "", err
	}
	*catalog = *current
	id, _, err = store.New(s.DB).NewestAskedAs(ctx, project, catalog.ids(), name)
	return id, err
}

// Reworded returns the id of the newest question under f's pinned name, or "" if that is f or its family.
func (s *Service) Reworded(ctx context.Context, project uuid.UUID, f Found) (string, error) {
	if f.Entry.Name == "" {
		return "", nil
	}
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return "", err
	}
	id, _, err := store.New(s.DB).NewestAskedAs(ctx, project, catalog.ids(), f.Entry.Name)
	if id == f.Question.ID() || id == f.Question.FamilyID() {
		id = ""
	}
	return id, err
}

// Definitions returns the questions among ids that the project has asked.
func (s *Service) Definitions(ctx context.Context, project uuid.UUID, ids []string) (map[string]*wire.Question, error) {
	return store.New(s.DB).Definitions(ctx, project, ids...)
}

func firstKey(sightings []store.Sighting) string {
	for _, s := range sightings {
		if s.Key != "" {
			return s.Key
		}
	}
	return ""
}

// IsID reports whether text has the form of a question's id, which no name has.
func IsID(text string) bool { return idPattern.MatchString(text) }

// ModelsServed returns the first models that answered q, up to 100.
func (s *Service) ModelsServed(ctx context.Context, project uuid.UUID, q *wire.Question) ([]string, error) {
	sightings, err := store.New(s.DB).Sightings(ctx, project, q)
	var models []string
	for _, seen := range sightings[q.ID()] {
		if !slices.Contains(models, seen.ModelServed) {
			models = append(models, seen.ModelServed)
		}
	}
	return models, err
}

// definition returns the question or family with the given id, or nil.
func (s *Service) definition(ctx context.Context, project uuid.UUID, id string) (*wire.Question, error) {
	if id == "" {
		return nil, nil
	}
	doc, err := s.DB.Get(ctx, DefinitionKey(project, id))
	if err == nil {
		return wire.ParseQuestion(doc.Body)
	}
	if !errors.Is(err, db.ErrNotFound) {
		return nil, fmt.Errorf("reading the definition of %s: %w", id, err)
	}
	asked, err := store.New(s.DB).Definitions(ctx, project, id)
	if err != nil || asked[id] != nil {
		return asked[id], err
	}
	member, err := s.newestMember(ctx, project, id)
	if member == nil {
		return nil, err
	}
	return member.Family(), nil
}

// newestMember returns the last question of a family to appear, or nil.
func (s *Service) newestMember(ctx context.Context, project uuid.UUID, familyID string) (*wire.Question, error) {
	id, err := store.New(s.DB).NewestMember(ctx, project, familyID)
	if err != nil || id == "" {
		return nil, err
	}
	asked, err := store.New(s.DB).Definitions(ctx, project, id)
	return asked[id], err
}
