package question

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// CatalogKind is the kind of the documents that hold a Catalog.
const CatalogKind = "question_catalog"

const (
	maxEntries    = 5000
	maxPastAudits = 20 // the oldest that is kept stands for all before it
)

// A Catalog holds the questions of a project that someone has named or set up.
// It is one document, so that no two questions can take one name.
type Catalog struct {
	Schema  string           `json:"schema"`
	Entries map[string]Entry `json:"entries"` // by question id
}

// An Entry is what a Catalog says of a question. Its definition is stored at
// DefinitionKey before the entry is.
type Entry struct {
	Name string                   `json:"name,omitempty"` // the pinned name
	Set  strict.Overlay[Settings] `json:"settings"`

	// PastAudits are the values that audit_fraction has had, oldest first. A sample weighs each audit by them.
	PastAudits []PastAudit `json:"past_audits,omitempty"`
}

// A PastAudit is an audit_fraction, and when it was changed.
type PastAudit struct {
	Fraction float64   `json:"fraction"`
	Until    time.Time `json:"until"`
}

// Settings returns the settings of q, whose entry e is, with their defaults.
func (e Entry) Settings(q *wire.Question) (Settings, error) { return e.Set.Over(defaults(q)) }

// holder returns the id of the question that name is pinned to, or "". Names
// are compared as a bundle's hash reads them.
func (c *Catalog) holder(name string) string {
	name = norm.NFC.String(name)
	for id, e := range c.Entries {
		if e.Name != "" && norm.NFC.String(e.Name) == name {
			return id
		}
	}
	return ""
}

func (c *Catalog) ids() []string { return slices.Collect(maps.Keys(c.Entries)) }

func (c *Catalog) put(id string, e Entry) {
	if e.Name == "" && e.PastAudits == nil && (e.Set.Members == nil || string(e.Set.Members) == "{}") {
		delete(c.Entries, id)
		return
	}
	c.Entries[id] = e
}

func (c *Catalog) rename(id, name string) {
	e := c.Entries[id]
	e.Name = name
	c.put(id, e)
}

func catalogKey(project uuid.UUID) db.Key { return db.Key{Kind: CatalogKind, Project: project} }

// DefinitionKey returns the key of the document that holds the definition of a
// question in a Catalog. Unlike the rows of traffic, it is never deleted.
func DefinitionKey(project uuid.UUID, id string) db.Key {
	return db.Key{Kind: "question", Project: project, ID: id}
}

// Catalog returns a project's, which is empty until a question is named or set up.
func (s *Service) Catalog(ctx context.Context, project uuid.UUID) (*Catalog, error) {
	var c Catalog
	_, err := s.DB.Read(ctx, catalogKey(project), &c)
	return &c, err
}

// Known returns, in order, the ids of the catalog's questions whose settings, less their defaults, pass a test.
func (s *Service) Known(ctx context.Context, project uuid.UUID, wanted func(Settings) bool) (ids []string, err error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	for id, entry := range catalog.Entries {
		set, err := entry.Set.Over(Settings{})
		if err != nil {
			return nil, fmt.Errorf("reading the settings of %s: %w", id, err)
		}
		if wanted(set) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (s *Service) updateCatalog(ctx context.Context, project uuid.UUID, edit func(*Catalog) error) (*Catalog, error) {
	c, err := db.Update(ctx, s.DB, catalogKey(project), func(c *Catalog, exists bool) error {
		if !exists {
			*c = Catalog{Schema: "question_catalog/1", Entries: map[string]Entry{}}
		}
		if err := edit(c); err != nil {
			return err
		}
		if len(c.Entries) > maxEntries {
			return problem.Invalid.Errorf("at most %d questions can have a pinned name or settings; options_vary lets one stand for many", maxEntries)
		}
		return nil
	})
	return &c, err
}

func (s *Service) keepDefinition(ctx context.Context, project uuid.UUID, q *wire.Question) error {
	key := DefinitionKey(project, q.ID())
	_, err := s.DB.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		_, err = s.DB.Swap(ctx, db.Document{Key: key, Body: []byte(q.Definition())})
	}
	if err != nil && !errors.Is(err, db.ErrConflict) {
		return fmt.Errorf("keeping the definition of %s: %w", q.ID(), err)
	}
	return nil
}
