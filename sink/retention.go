package sink

import (
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// A Retention holds the times before which a project's records have expired.
type Retention struct {
	Calls     time.Time // that have no label, as a refused one never has
	RawStates time.Time
}

// Retentions has the Retention of each project.
type Retentions map[uuid.UUID]Retention

// expired reports whether a record that was refused at some time must go. r is nil if it cannot be decoded.
// What belongs to no known project goes as soon as any project's calls would.
func (all Retentions) expired(r *row.Record, refusedAt time.Time) bool {
	if r != nil && r.HasCall() {
		if its, ok := all[r.Call.Project]; ok {
			return r.Call.Time.Before(its.Calls) || len(r.Call.RawState) > 0 && r.Call.Time.Before(its.RawStates)
		}
	}
	if r != nil && r.Kind == row.KindDefinition {
		if its, ok := all[r.Definition.Project]; ok {
			return refusedAt.Before(its.Calls)
		}
	}
	for _, other := range all {
		if refusedAt.Before(other.Calls) {
			return true
		}
	}
	return false
}
