package question

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

// Index returns up to n questions whose key, pinned name or id holds some text, those of the
// catalog first and then the newest. A family in the catalog stands for its members,
// and a pinned name replaces the key.
func (s *Service) Index(ctx context.Context, project uuid.UUID, text string, n int) ([]store.SeenQuestion, error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	var named []string
	for id, entry := range catalog.Entries {
		if strings.Contains(strings.ToLower(entry.Name), strings.ToLower(text)) {
			named = append(named, id)
		}
	}
	briefs, err := store.New(s.DB).SearchQuestions(ctx, project, catalog.ids(), named, text, n)
	for i, b := range briefs {
		if name := catalog.Entries[b.ID].Name; name != "" {
			briefs[i].Name = name
		}
	}
	return briefs, err
}

// Names returns what to call each of some questions: its pinned name, or else a
// key that it was asked under, or else its id.
func (s *Service) Names(ctx context.Context, project uuid.UUID, ids []string) (map[string]string, error) {
	catalog, err := s.Catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	names, unpinned := map[string]string{}, []string(nil)
	for _, id := range ids {
		names[id] = catalog.Entries[id].Name
		if names[id] == "" {
			names[id], unpinned = id, append(unpinned, id)
		}
	}
	if unpinned == nil {
		return names, nil
	}
	asked, err := store.New(s.DB).QuestionKeys(ctx, project, unpinned)
	for _, b := range asked {
		names[b.ID] = b.Name
	}
	return names, err
}
