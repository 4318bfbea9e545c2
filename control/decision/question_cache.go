package decision

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dgraph-io/ristretto/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

const (
	cachedQuestionBytes = 16 << 20
	// A busy sender's look-ups are made once in this time, not once a request.
	questionTTL = time.Second
)

// recentQuestions remembers what a project's names and ids stood for a moment ago.
type recentQuestions struct {
	*question.Service
	cache *ristretto.Cache[string, *wire.Question]
}

func newRecentQuestions(s *question.Service) (recentQuestions, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[string, *wire.Question]{MaxCost: cachedQuestionBytes, NumCounters: 100_000, BufferItems: 64})
	return recentQuestions{s, cache}, err
}

func (r recentQuestions) remember(key string, q *wire.Question) {
	r.cache.SetWithTTL(key, q, int64(3*len(q.Definition())), questionTTL)
}

// addDefinitions adds to known those of ids that the project has asked.
func (r recentQuestions) addDefinitions(ctx context.Context, project uuid.UUID, ids []string, known map[string]*wire.Question) error {
	slices.Sort(ids)
	prefix := project.String()
	ids = slices.DeleteFunc(slices.Compact(ids), func(id string) bool {
		if q, ok := r.cache.Get(prefix + id); ok {
			known[id] = q
		}
		return known[id] != nil
	})
	for ids := range slices.Chunk(ids, 5000) {
		found, err := r.Definitions(ctx, project, ids)
		if err != nil {
			return err
		}
		for id, q := range found {
			known[id] = q
			r.remember(prefix+id, q)
		}
	}
	return nil
}

// find returns the question with a name or an id, or nil. etag is that of the
// project's bundle, which changes when a name is pinned.
func (r recentQuestions) find(ctx context.Context, project uuid.UUID, etag, name string) (*wire.Question, error) {
	key := fmt.Sprint(project, "/", etag, "/", name)
	if q, ok := r.cache.Get(key); ok {
		return q, nil
	}
	found, err := r.Find(ctx, project, name)
	if problem.NotFound.Is(err) {
		return nil, nil
	}
	if err == nil {
		r.remember(key, found.Question)
	}
	return found.Question, err
}
