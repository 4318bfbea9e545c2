package proxy

import (
	"crypto/sha256"
	"errors"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// ErrUnknownKey is a Directory's answer to a key that was never issued or is
// revoked.
var ErrUnknownKey = errors.New("unknown or revoked key")

// A Directory knows the keys and the projects that they open.
type Directory interface {
	// Project returns the project and the id of a key of any scope, by its SHA-256. It fails
	// with ErrUnknownKey, or with another error when it cannot tell. For a
	// known key it neither blocks nor allocates.
	Project(hash [sha256.Size]byte) (project *Project, keyID uuid.UUID, err error)
}

// A Project is what the proxy needs to serve one project's calls. It is not
// changed once a Directory has returned it.
type Project struct {
	ID     uuid.UUID
	Gate   *gate.Gate
	Hasher *wire.StateHasher // wire.NewStateHasher of the wire.ProjectKey

	Upstream          string  // a name that the operator defined, in lower case
	Routes            []Route // tried in order, before Upstream
	Fallback          Fallback
	Timeout           time.Duration
	ServerCredentials bool // the operator's key replaces the caller's Authorization
	MaxBody           int  // bytes

	Prices        map[string]Price // by model
	StoreRawState bool
	TagAllowlist  map[string]bool // the tags to record, or nil for all; the gate sees the others too

	// AuditFractions holds, by question or family id, the share of decisions
	// to mark for audit while no policy applies. 0 marks none.
	AuditFractions map[string]float64
	// DefaultAuditFraction is that share for a question with no entry.
	DefaultAuditFraction float64
	// Shadows holds the candidates, by question or family id.
	Shadows map[string]Shadow
	// Cascades holds the second models, likewise.
	Cascades map[string]Cascade
}

// A Price is what a model charges, in US dollars per million tokens.
type Price struct{ Input, CachedInput, Output float64 }
