package directory

import (
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
)

func TestABundleThatTheCacheForgotIsLoadedFromTheSnapshot(t *testing.T) {
	bundle := gate.Bundle{Schema: gate.BundleSchema}
	if err := bundle.Seal(); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(&bundle)
	held := &projectState{cacheKey: "p/1", bundleJSON: text, project: &proxy.Project{Upstream: "u"}}
	b, err := newBundleCache()
	if err != nil {
		t.Fatal(err)
	}
	defer b.cache.Close()
	get := func() *proxy.Project {
		p, err := b.get(held)
		if err != nil || p.Gate == nil || p.Upstream != "u" {
			t.Fatalf("got %+v, %v", p, err)
		}
		return p
	}
	first := get()
	if get() != first {
		t.Error("the second call did not come from the cache")
	}
	b.cache.Clear()
	if get() == first {
		t.Error("something but the cache holds the loaded bundle")
	}
}
