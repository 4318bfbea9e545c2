// Package change describes who changed what. Every mutation in control ends
// by passing a Change to a Hook, whichever front end asked for it.
package change

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// An Actor is a key at work in its project.
type Actor struct {
	Project     uuid.UUID
	ProjectName string
	KeyID       uuid.UUID
}

// A Change is a mutation that has been stored.
type Change struct {
	Actor  Actor
	Action string // such as "key.revoke"
	Target string // the id of what changed
	Before any    // nil for a creation
	After  any    // never holds a secret
}

// A Hook puts a stored change into effect. Its error becomes the mutation's.
type Hook func(context.Context, Change) error

// Now returns the time as changes record it: in UTC, to the microsecond.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
