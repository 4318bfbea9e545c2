package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
)

const (
	maxKeys   = 1000 // revoked keys are forgotten, oldest first, to stay within it
	prefixLen = 8
)

// KeyInfo is what anyone with an admin key may know of a key.
type KeyInfo struct {
	ID        uuid.UUID    `json:"key_id"`
	Scope     apikey.Scope `json:"scope"`
	Label     string       `json:"label"`
	Prefix    string       `json:"prefix"`
	CreatedAt time.Time    `json:"created_at"`
	RevokedAt *time.Time   `json:"revoked_at"`
}

// A StoredKey is a key as its project holds it.
type StoredKey struct {
	KeyInfo
	Hash Hash `json:"sha256"`
}

// A Key is a key as the API shows it.
type Key struct {
	KeyInfo
	LastUsedAt *time.Time `json:"last_used_at"`
	Secret     string     `json:"secret,omitempty"` // only when it has just been made
}

// A Hash is what apikey.Hash gives, as it is stored.
type Hash [sha256.Size]byte

// MarshalText gives the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// NewKey returns the stored form of secret, which must be a well-formed key.
func NewKey(secret, label string) StoredKey {
	scope, _ := apikey.ScopeOf([]byte(secret))
	return StoredKey{
		KeyInfo: KeyInfo{ID: uuid.New(), Scope: scope, Label: label, Prefix: secret[:prefixLen], CreatedAt: change.Now()},
		Hash:    apikey.Hash([]byte(secret)),
	}
}

// A KeyRequest asks for a new key.
type KeyRequest struct {
	Scope apikey.Scope `json:"scope"`
	Label string       `json:"label,omitempty"`
}

// CreateKey makes a key and returns it with its secret, which is not kept.
func (s *Service) CreateKey(ctx context.Context, a change.Actor, r KeyRequest) (Key, error) {
	if err := cmp.Or(
		strict.OneOf("/scope", r.Scope, apikey.Proxy, apikey.Ingest, apikey.Review, apikey.Read, apikey.Admin),
		strict.Line("/label", r.Label, 0, 128),
	); err != nil {
		return Key{}, err
	}
	secret := apikey.New(r.Scope)
	key := NewKey(secret, r.Label)
	err := s.update(ctx, a, func(p *Project) error {
		if len(p.Keys) >= maxKeys {
			i := slices.IndexFunc(p.Keys, func(k StoredKey) bool { return k.RevokedAt != nil })
			if i < 0 {
				return problem.Invalid.Errorf("a project has at most %d keys; revoke one first", maxKeys)
			}
			p.Keys = slices.Delete(p.Keys, i, i+1)
		}
		p.Keys = append(p.Keys, key)
		return nil
	})
	if err != nil {
		return Key{}, err
	}
	return Key{KeyInfo: key.KeyInfo, Secret: secret},
		s.Changed(ctx, change.Change{Actor: a, Action: "key.create", Target: key.ID.String(), After: key.KeyInfo})
}

// RevokeKey ends a key for good. Revoking it again changes nothing.
func (s *Service) RevokeKey(ctx context.Context, a change.Actor, id uuid.UUID) error {
	defer s.Ballast.Borrow()()
	var before, after KeyInfo
	err := s.update(ctx, a, func(p *Project) error {
		i := slices.IndexFunc(p.Keys, func(k StoredKey) bool { return k.ID == id })
		if i < 0 {
			return problem.NotFound.Errorf("this project has no key %s", id)
		}
		key := &p.Keys[i].KeyInfo
		before = *key
		key.RevokedAt = cmp.Or(key.RevokedAt, new(change.Now()))
		after = *key
		if !slices.ContainsFunc(p.Keys, func(k StoredKey) bool { return k.Scope == apikey.Admin && k.RevokedAt == nil }) {
			return problem.IllegalTransition.Errorf("the last admin key cannot be revoked; create another first")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.Changed(ctx, change.Change{Actor: a, Action: "key.revoke", Target: id.String(), Before: before, After: after})
}

// Keys lists the keys of the actor's project, revoked ones included.
func (s *Service) Keys(ctx context.Context, a change.Actor, r page.Request) (page.List[Key], error) {
	p, err := s.load(ctx, a)
	if err != nil {
		return page.List[Key]{}, err
	}
	var u usage
	if _, err := s.DB.Read(ctx, usageKey(a.Project), &u); err != nil {
		return page.List[Key]{}, err
	}
	keys := make([]Key, len(p.Keys))
	for i, k := range p.Keys {
		keys[i].KeyInfo = k.KeyInfo
		if at, ok := u.LastUsed[k.ID.String()]; ok {
			keys[i].LastUsedAt = &at
		}
	}
	return page.Of(keys, r, func(k Key) page.Position { return page.Position{Time: k.CreatedAt, ID: k.ID.String()} }), nil
}

// usage is apart from the project, which every gateway reloads when it changes.
type usage struct {
	Schema   string               `json:"schema"`
	LastUsed map[string]time.Time `json:"last_used"` // by key id
}

func usageKey(project uuid.UUID) db.Key { return db.Key{Kind: "key_usage", Project: project} }

// MarkUsed records that some of the project's keys are in use now.
func (p *Project) MarkUsed(ctx context.Context, d *db.DB, keys []uuid.UUID) error {
	_, err := db.Update(ctx, d, usageKey(p.ID), func(u *usage, exists bool) error {
		if !exists {
			*u = usage{Schema: "key_usage/1", LastUsed: map[string]time.Time{}}
		}
		if len(u.LastUsed) > maxKeys {
			maps.DeleteFunc(u.LastUsed, func(id string, _ time.Time) bool {
				return !slices.ContainsFunc(p.Keys, func(k StoredKey) bool { return k.ID.String() == id })
			})
		}
		for _, id := range keys {
			u.LastUsed[id.String()] = change.Now()
		}
		return nil
	})
	return err
}
