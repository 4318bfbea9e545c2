package proxy

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"

	"trimset.dev/trimset/wire"
)

const questionCacheBytes, usualEntryBytes = 32 << 20, 1 << 10

// A questionCache maps the raw bytes of a request's questions and context to
// their parsed form, so that a repeated question is neither parsed nor hashed again.
type questionCache struct {
	seed  maphash.Seed
	cache *ristretto.Cache[uint64, *parsedQuestions]
	// seen holds part of the keys of recent misses. Questions are cached only
	// when they come a second time, since an agent's options may never do, and
	// caching them costs more than parsing them.
	seen [questionCacheBytes / usualEntryBytes]atomic.Uint32
}

type parsedQuestions struct {
	format       wire.Format
	raw, context string
	asked        []wire.Asked
}

func newQuestionCache() (*questionCache, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[uint64, *parsedQuestions]{
		MaxCost:     questionCacheBytes,
		NumCounters: 10 * questionCacheBytes / usualEntryBytes,
		BufferItems: 64,
	})
	return &questionCache{seed: maphash.MakeSeed(), cache: cache}, err
}

func (p *parsedQuestions) are(format wire.Format, r *wire.Request) bool {
	return p != nil && p.format == format && p.raw == string(r.Questions) && p.context == string(r.Context)
}

// parse is r.Asked. The result is shared and must not be changed. recent holds
// the caller's last hit, which is quicker to try than the cache.
func (q *questionCache) parse(format wire.Format, r *wire.Request, recent **parsedQuestions) ([]wire.Asked, error) {
	if (*recent).are(format, r) {
		return (*recent).asked, nil
	}
	key := maphash.Bytes(q.seed, r.Questions)
	if r.Context != nil {
		key ^= maphash.Bytes(q.seed, r.Context)
	}
	if hit, _ := q.cache.Get(key); hit.are(format, r) {
		*recent = hit
		return hit.asked, nil
	}
	asked, err := r.Asked()
	if part := uint32(key >> 32); err != nil || q.seen[key%uint64(len(q.seen))].Swap(part) != part {
		return asked, err
	}
	cost := len(r.Questions) + len(r.Context) + wire.Size(asked)
	if cost < questionCacheBytes/32 {
		q.cache.Set(key, &parsedQuestions{format: format, raw: string(r.Questions), context: string(r.Context), asked: asked}, int64(cost))
	}
	return asked, nil
}

func (q *questionCache) close() { q.cache.Close() }
