package trimset

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// policies holds the bundle in use, which it fetches from the gateway and may
// keep on disk. Any goroutine may load held. The rest is the worker's.
type policies struct {
	held atomic.Pointer[bundle]

	gateway   *gateway
	interval  time.Duration
	cachePath string
	log       *slog.Logger

	due      time.Time
	failures int
}

// A bundle never changes. Before the first one comes, it is the zero value.
type bundle struct {
	gate      *gate.Gate
	hasher    *wire.StateHasher // nil if the bundle has no key that this version knows
	rawStates gate.RawStates
	text      []byte
	confirmed time.Time // by the wall clock, which runs on while a machine sleeps

	previous *gate.Gate // that gate replaced
	refusal  error      // of the key, which leaves all else zero
}

func loadBundle(text []byte, previous *gate.Gate) (bundle, error) {
	g, err := gate.Load(text, previous)
	if err != nil {
		return bundle{}, err
	}
	b := bundle{gate: g, text: text, previous: previous}
	var stated struct {
		gate.StateHashKey `json:"state_hash_key"`
		RawStates         gate.RawStates `json:"raw_states"`
	}
	if json.Unmarshal(text, &stated) == nil && stated.Alg == wire.StateHashAlg {
		b.hasher, b.rawStates = wire.NewStateHasher(stated.Key), stated.RawStates
	}
	return b, nil
}

func newPolicies(g *gateway, opts *Options) *policies {
	p := &policies{gateway: g, interval: opts.PollInterval, cachePath: opts.CachePath, log: opts.Logger}
	p.held.Store(new(bundle))
	if p.cachePath != "" {
		if err := p.restore(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.log.Warn("trimset ignores its cache", "path", p.cachePath, "error", err)
		}
	}
	return p
}

func (p *policies) poll(ctx context.Context) {
	r := p.gateway.call(ctx, http.MethodGet, "/v1/policies", nil, p.held.Load().gate.ETag())
	wait := p.interval*4/5 + rand.N(p.interval*2/5+1)
	if r.refusesKey() {
		p.forget(r.problem())
	} else if err := p.adopt(r); err == nil {
		p.failures = 0
	} else {
		p.failures++
		if p.failures == 1 && ctx.Err() == nil {
			p.log.Warn("trimset could not fetch the policies, and keeps those that it has", "error", err)
		}
		if r.worthRetrying() {
			wait = min(wait, max(backoff(p.failures), r.retryAfter))
		}
	}
	p.due = time.Now().Add(wait)
}

// forget ends the bundle, since a refused key would never hear that a policy
// was retired or suspended.
func (p *policies) forget(why error) {
	if p.cachePath != "" {
		if err := os.Remove(p.cachePath); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.log.Warn("trimset could not remove the cached policies", "error", err)
		}
	}
	before := p.held.Swap(&bundle{refusal: fmt.Errorf("trimset: the key is refused: %w", why)})
	if before.refusal == nil {
		p.log.Warn("trimset has no policies, because its key is refused", "error", why)
	}
}

func (p *policies) adopt(r reply) (err error) {
	b := *p.held.Load()
	if r.status == http.StatusOK {
		if b, err = loadBundle(r.body, b.gate); err != nil {
			return err
		}
		for _, warning := range b.gate.Warnings() {
			p.log.Warn("trimset found a fault in the policies", "error", warning)
		}
	} else if r.status != http.StatusNotModified || b.gate == nil {
		return r.problem()
	}
	b.confirmed = time.Now().Round(0)
	if p.cachePath != "" && len(b.gate.Warnings()) == 0 {
		if err := p.save(&b); err != nil {
			p.log.Warn("trimset could not cache the policies", "error", err)
		}
	}
	p.held.Store(&b)
	return nil
}

// A cache is the file that every SDK keeps its bundle in.
type cache struct {
	Schema string  `json:"schema"`
	Owner  string  `json:"owner"`
	Time   float64 `json:"time"` // in seconds since 1970
	Bundle string  `json:"bundle"`
}

const cacheSchema = "bundle-cache/1"

func (p *policies) owner() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(p.gateway.url+" "+p.gateway.key)))
}

func (p *policies) save(b *bundle) error {
	folder := filepath.Dir(p.cachePath)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".bundle") // for its owner alone, as it holds the key of the state hashes
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	saved := cache{cacheSchema, p.owner(), float64(b.confirmed.UnixMilli()) / 1000, string(b.text)}
	if err := errors.Join(json.NewEncoder(draft).Encode(saved), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), p.cachePath)
}

func (p *policies) restore() error {
	data, err := os.ReadFile(p.cachePath)
	if err != nil {
		return err
	}
	var saved cache
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	if saved.Schema != cacheSchema || saved.Owner != p.owner() {
		return errors.New("it is for another gateway, key or version")
	}
	b, err := loadBundle([]byte(saved.Bundle), nil)
	if err := errors.Join(append(b.gate.Warnings(), err)...); err != nil {
		return err
	}
	b.confirmed = time.UnixMilli(int64(saved.Time * 1000))
	p.held.Store(&b)
	return nil
}
