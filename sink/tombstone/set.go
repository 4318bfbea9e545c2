package tombstone

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

// A Set is the tombstones of all projects at one moment. It never changes.
type Set struct {
	stamp    uint64
	latest   time.Time
	projects map[uuid.UUID]*graves
}

// graves are the tombstones of one project.
type graves struct {
	key    key
	byHash map[subject]*Tombstone // the latest for each
	others []*Tombstone
}

func (g *Guard) newSet(stamp uint64, docs []db.Document) (*Set, error) {
	s := &Set{stamp: stamp, projects: map[uuid.UUID]*graves{}}
	for _, doc := range docs {
		t := new(Tombstone)
		if err := json.Unmarshal(doc.Body, t); err != nil || t.Schema != schema && t.Schema != sessionSchema {
			return nil, fmt.Errorf("tombstone %s is neither %s nor %s: upgrade trimset", doc.ID, schema, sessionSchema)
		}
		if t.At.After(s.latest) {
			s.latest = t.At
		}
		p := s.projects[t.Project]
		if p == nil {
			p = &graves{key: g.key(t.Project), byHash: map[subject]*Tombstone{}}
			s.projects[t.Project] = p
		}
		if who, hashed := t.subject(); !hashed {
			p.others = append(p.others, t)
		} else if rival := p.byHash[who]; rival == nil || t.At.After(rival.At) {
			p.byHash[who] = t
		}
	}
	return s, nil
}

// Covers reports whether a call has been deleted.
func (s *Set) Covers(c *row.Call) bool { return s.find(itemOf(c)) != nil }

// An Outcome is what tombstones ask of one. It is not covered if its decision is newer than they are, whenever it was observed.
type Outcome struct {
	DecisionID uuid.UUID // or else Ref
	Ref        string
	ObservedAt time.Time
	Undated    bool      // ObservedAt is only when it was imported
	Decided    time.Time // of the newest stored decision that it labels; zero if there is none
}

func (o Outcome) item(project uuid.UUID) item {
	times := []time.Time{o.ObservedAt, o.Decided}
	if o.DecisionID.Version() == 7 { // which dates a decision that has yet to arrive
		times = append(times, time.Unix(o.DecisionID.Time().UnixTime()))
	}
	it := item{project: project, ref: o.Ref, ts: slices.MaxFunc(times, time.Time.Compare), outcome: true}
	it.known = it.ts
	if o.Undated {
		it.known = o.Decided
	}
	return it
}

// CoversOutcome is that of a Filter.
func (s *Set) CoversOutcome(project uuid.UUID, o Outcome) bool { return s.find(o.item(project)) != nil }

// Wiped reports whether all of a project's data of that time has been deleted.
func (s *Set) Wiped(project uuid.UUID, ts time.Time) bool {
	p := s.projects[project]
	return p != nil && slices.ContainsFunc(p.others, func(t *Tombstone) bool { return t.Whole() && t.coversTime(ts) })
}

// AnySince reports whether any project has had a deletion after a time.
func (s *Set) AnySince(ts time.Time) bool { return len(s.projects) > 0 && s.latest.After(ts) }

// An item is a call or an outcome, as far as tombstones care.
type item struct {
	project uuid.UUID
	ref     string
	session string
	ts      time.Time
	known   time.Time // ts, as far as it shows that a reference or a session was used anew
	outcome bool      // which a range does not cover: it may label a decision outside it
}

func itemOf(c *row.Call) item {
	return item{project: c.Project, ref: c.ExternalRef, session: c.Session, ts: c.Time, known: c.Time}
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
	return cmp.Or(p.findValue(refColumn, it.ref, it.known), p.findValue(sessionColumn, it.session, it.known))
}

func (p *graves) findValue(column, value string, ts time.Time) *Tombstone {
	if value == "" || len(p.byHash) == 0 {
		return nil
	}
	if t := p.byHash[subject{column, p.key.hash(value)}]; t != nil && t.coversTime(ts) {
		return t
	}
	return nil
}
