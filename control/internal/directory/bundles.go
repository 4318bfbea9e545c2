package directory

import (
	"fmt"

	"github.com/dgraph-io/ristretto/v2"
	"golang.org/x/sync/singleflight"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
)

// cachedBundleBytes bounds the loaded bundles, by the size of their JSON.
const cachedBundleBytes = 256 << 20

// A bundleCache holds the bundles that the hot path applies, loaded. What it
// forgets is loaded again from the snapshot's JSON, which is also what an SDK is sent.
//
// A key is a project and the generation that last changed it, so an entry that
// is filled late is never found by a call that began after the change.
type bundleCache struct {
	cache   *ristretto.Cache[string, *proxy.Project]
	loading singleflight.Group
}

func newBundleCache() (*bundleCache, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[string, *proxy.Project]{NumCounters: 100_000, MaxCost: cachedBundleBytes, BufferItems: 64})
	return &bundleCache{cache: cache}, err
}

func (b *bundleCache) get(t *projectState) (*proxy.Project, error) {
	if p, ok := b.cache.Get(t.cacheKey); ok {
		return p, nil
	}
	p, err, _ := b.loading.Do(t.cacheKey, func() (any, error) { return b.load(t) })
	return p.(*proxy.Project), err
}

func (b *bundleCache) load(t *projectState) (*proxy.Project, error) {
	g, err := gate.Load(t.bundleJSON, nil)
	if err != nil {
		return nil, fmt.Errorf("loading the bundle: %w", err)
	}
	p := *t.project
	p.Gate = g
	// One that could never be admitted would be loaded for every call.
	b.cache.Set(t.cacheKey, &p, min(int64(len(t.bundleJSON)), cachedBundleBytes/4))
	b.cache.Wait()
	return &p, nil
}

// forget makes room. The cache would keep a bundle that was popular long after it was replaced.
func (b *bundleCache) forget(t *projectState) { b.cache.Del(t.cacheKey) }
