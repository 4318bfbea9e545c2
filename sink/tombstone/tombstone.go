// Package tombstone makes deletions last. A tombstone says which decisions must
// not be stored, without saying whose they were. Every insert is guarded by the
// tombstones, so rows that come late, from a spool or a client, stay deleted.
package tombstone

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// Kind is the kind of the documents that hold a Tombstone.
const Kind = "tombstone"

const (
	schema = "tombstone/1"
	// sessionSchema stops a release that knows no sessions, which would read such a tombstone as one for the whole project.
	sessionSchema = "tombstone/2"
)

// The columns by whose values rows can be deleted.
const refColumn, sessionColumn = "external_ref", "session"

// ErrSecret means that references or sessions were hashed under another secret, and cannot be recognised.
var ErrSecret = errors.New("references or sessions were deleted under another secret: set TRIMSET_SECRET to that of the gateways")

// A Tombstone covers those of a project's decisions, up to the time At, that
// have a reference or a session, or lie in a range, or else all of them.
type Tombstone struct {
	Schema  string    `json:"schema"`
	ID      uuid.UUID `json:"tombstone_id"`
	Project uuid.UUID `json:"project_id"`
	At      time.Time `json:"at"`

	RefHash     string `json:"external_ref_hash,omitempty"`
	SessionHash string `json:"session_hash,omitempty"`
	KeyCheck    string `json:"key_check,omitempty"` // tells which key made the hash
	Range       *Range `json:"range,omitempty"`
}

// A Range includes From and not To.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// ForProject returns a tombstone for all that a project has recorded until now.
func ForProject(project uuid.UUID) Tombstone {
	return Tombstone{Schema: schema, ID: uuid.New(), Project: project, At: time.Now().UTC().Truncate(time.Microsecond)}
}

// ForRange returns a tombstone for the decisions in r until now.
func ForRange(project uuid.UUID, r Range) Tombstone {
	t := ForProject(project)
	t.Range = &Range{r.From.UTC().Truncate(time.Microsecond), r.To.UTC().Truncate(time.Microsecond)}
	return t
}

// ForReference returns a tombstone for the decisions with a reference until now.
func (g *Guard) ForReference(project uuid.UUID, externalRef string) Tombstone {
	t, k := ForProject(project), g.key(project)
	t.RefHash, t.KeyCheck = k.hash(externalRef), k.check()
	return t
}

// ForSession returns a tombstone for the decisions of a session until now.
func (g *Guard) ForSession(project uuid.UUID, session string) Tombstone {
	t, k := ForProject(project), g.key(project)
	t.Schema, t.SessionHash, t.KeyCheck = sessionSchema, k.hash(session), k.check()
	return t
}

// A subject is the hash of a value, and the column that held the value.
type subject struct{ column, hash string }

// subject returns whom t is for, unless it is for a range or a whole project.
func (t *Tombstone) subject() (s subject, ok bool) {
	if t.SessionHash != "" {
		return subject{sessionColumn, t.SessionHash}, true
	}
	return subject{refColumn, t.RefHash}, t.RefHash != ""
}

// Whole reports whether t covers all of its project's data.
func (t *Tombstone) Whole() bool { return t.RefHash == "" && t.SessionHash == "" && t.Range == nil }

// coversTime leaves the subject to the caller.
func (t *Tombstone) coversTime(ts time.Time) bool {
	return ts.UnixMicro() <= t.At.UnixMicro() && (t.Range == nil || !ts.Before(t.Range.From) && ts.Before(t.Range.To))
}

// Add stores t, unless it is there. Within Lag it is in force on every gateway.
func (g *Guard) Add(ctx context.Context, t Tombstone) error {
	if !g.recognises(&t) {
		return ErrSecret
	}
	body, err := json.Marshal(t)
	if err != nil {
		return fmt.Errorf("encode a tombstone: %w", err)
	}
	_, err = g.db.Swap(ctx, db.Document{Key: db.Key{Kind: Kind, Project: t.Project, ID: t.ID.String()}, Body: body})
	if err != nil && !errors.Is(err, db.ErrConflict) {
		return err
	}
	_, err = g.refresh(ctx)
	return err
}

func (g *Guard) recognises(t *Tombstone) bool {
	_, hashed := t.subject()
	return !hashed || t.KeyCheck == g.key(t.Project).check()
}

// A key hashes one project's references and sessions.
type key [sha256.Size]byte

func (g *Guard) key(project uuid.UUID) key {
	mac := hmac.New(sha256.New, []byte(g.secret))
	mac.Write(append([]byte(schema), project[:]...))
	return key(mac.Sum(nil))
}

// hash puts the key before the value, a form that SQL can compute too.
func (k key) hash(value string) string {
	sum := sha256.Sum256(append(append(make([]byte, 0, 320), k[:]...), value...))
	return hex.EncodeToString(sum[:])
}

// matches is the SQL for a subject's rows. It holds the key, so it is for reading only.
func (k key) matches(s subject) string {
	return fmt.Sprintf("%[1]s != '' AND SHA256(concat(unhex('%[2]x'), %[1]s)) = unhex('%[3]x')", s.column, k[:], unhex(s.hash))
}

// unhex stops at the first byte that is not hex. What it gives then matches no hash.
func unhex(text string) []byte {
	b, _ := hex.DecodeString(text)
	return b
}

// check is the hash of the one reference that no decision has.
func (k key) check() string { return k.hash("")[:16] }
