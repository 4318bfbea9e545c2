package directory

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
)

// A snapshot is every project as it last was in the database. A change makes
// a new snapshot, of the next generation.
type snapshot struct {
	generation uint64
	projects   map[uuid.UUID]*projectState
	keys       map[project.Hash]*Grant // revoked keys are absent
	suspended  int                     // active policies whose guarantee is
}

// A Grant is what a live key opens, in one snapshot.
type Grant struct {
	Actor change.Actor
	Scope apikey.Scope

	state *projectState
	usage *usage // shared with the key's grants in other snapshots
}

type usage struct {
	used     atomic.Bool // since it was last reported
	reported time.Time   // Run's alone
}

// next returns the snapshot that follows s.
func (s *snapshot) next(projects map[uuid.UUID]*projectState) *snapshot {
	n := &snapshot{generation: s.generation + 1, projects: projects, keys: make(map[project.Hash]*Grant, len(s.keys))}
	for id, t := range projects {
		for _, p := range t.active {
			if p.version.GuaranteeStatus(p.Policy) == gate.Suspended {
				n.suspended++
			}
		}
		for _, key := range t.stored.Keys {
			if key.RevokedAt != nil {
				continue
			}
			g := &Grant{
				Actor: change.Actor{Project: id, ProjectName: t.stored.Name, KeyID: key.ID},
				Scope: key.Scope, state: t, usage: new(usage),
			}
			if old := s.keys[key.Hash]; old != nil {
				g.usage = old.usage
			}
			n.keys[key.Hash] = g
		}
	}
	return n
}

const fileSchema = "snapshot/1"

// The file holds documents and nothing derived from them. So it has the hashes
// of keys but no key, and a restart picks up the operator's new upstreams.
type file struct {
	Schema    string         `json:"schema"`
	SavedAt   time.Time      `json:"saved_at"`
	Documents []fileDocument `json:"documents"`
}

type fileDocument struct {
	Kind    string          `json:"kind"`
	Project uuid.UUID       `json:"project_id"`
	ID      string          `json:"id"`
	Body    json.RawMessage `json:"body"`
}

func (s *snapshot) save(path string) error {
	f := file{Schema: fileSchema, SavedAt: time.Now().UTC()}
	for _, t := range s.projects {
		for _, doc := range t.sources.sorted() {
			f.Documents = append(f.Documents, fileDocument{doc.Kind, doc.Project, doc.ID, doc.Body})
		}
	}
	text, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
}

func load(path string) (docs []db.Document, savedAt time.Time, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, savedAt, err
	}
	var f file
	if err := json.Unmarshal(text, &f); err != nil {
		return nil, savedAt, err
	}
	if f.Schema != fileSchema {
		return nil, savedAt, fmt.Errorf("its schema is %q, not %q", f.Schema, fileSchema)
	}
	for _, doc := range f.Documents {
		docs = append(docs, db.Document{Key: db.Key{Kind: doc.Kind, Project: doc.Project, ID: doc.ID}, Body: doc.Body})
	}
	return docs, f.SavedAt, nil
}
