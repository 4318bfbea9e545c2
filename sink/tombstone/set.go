package tombstone

import (
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// A Set is the tombstones of all projects at one moment. It never changes.
type Set struct {
	stamp    uint64
	projects map[uuid.UUID]*graves
}

// graves are the tombstones of one project.
type graves struct {
	key    key
	byHash map[string]*Tombstone // the latest for each reference
	others []*Tombstone
}

func (g *Guard) newSet(stamp uint64, docs []db.Document) (*Set, error) {
	s := &Set{stamp: stamp, projects: map[uuid.UUID]*graves{}}
	for _, doc := range docs {
		t := new(Tombstone)
		if err := json.Unmarshal(doc.Body, t); err != nil || t.Schema != schema {
			return nil, fmt.Errorf("tombstone %s is not %s: upgrade trimset", doc.ID, schema)
		}
		p := s.projects[t.Project]
		if p == nil {
			p = &graves{key: g.key(t.Project), byHash: map[string]*Tombstone{}}
			s.projects[t.Project] = p
		}
		if t.RefHash == "" {
			p.others = append(p.others, t)
		} else if rival := p.byHash[t.RefHash]; rival == nil || t.At.After(rival.At) {
			p.byHash[t.RefHash] = t
		}
	}
	return s, nil
}

// Covers reports whether a decision has been deleted.
func (s *Set) Covers(project uuid.UUID, externalRef string, ts time.Time) bool {
	return s.find(item{project: project, ref: externalRef, ts: ts}) != nil
}

// Wiped reports whether all of a project's data of that time has been deleted.
func (s *Set) Wiped(project uuid.UUID, ts time.Time) bool {
	p := s.projects[project]
	return p != nil && slices.ContainsFunc(p.others, func(t *Tombstone) bool { return t.Whole() && t.coversTime(ts) })
}

// An item is a decision or an outcome, as far as tombstones care.
type item struct {
	project uuid.UUID
	ref     string
	ts      time.Time
	outcome bool // which a range does not cover: it may label a decision outside it
}

// find returns a tombstone that covers it, or nil.
func (s *Set) find(it item) *Tombstone {
	p := s.projects[it.project]
	if p == nil {
		return nil
	}
	for _, t := range p.others {
		if t.coversTime(it.ts) && (t.Whole() || !it.outcome) {
			return t
		}
	}
	if it.ref != "" && len(p.byHash) > 0 {
		if t := p.byHash[p.key.hash(it.ref)]; t != nil && t.coversTime(it.ts) {
			return t
		}
	}
	return nil
}
