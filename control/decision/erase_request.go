package decision

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

// lastMicro is the start of the year 2200.
const lastMicro = 7258118400e6

// An EraseRequest names what to delete, in one of three ways.
type EraseRequest struct {
	ExternalRef    *string `json:"external_ref,omitempty"`
	From           *string `json:"from,omitempty"`
	To             *string `json:"to,omitempty"`
	AllProjectData *bool   `json:"all_project_data,omitempty"`
}

func (r EraseRequest) tombstone(g *tombstone.Guard, project uuid.UUID) (none tombstone.Tombstone, err error) {
	byRef, byRange, whole := r.ExternalRef != nil, r.From != nil || r.To != nil, r.AllProjectData != nil
	switch {
	case byRef && !byRange && !whole:
		if n := utf8.RuneCountInString(*r.ExternalRef); n == 0 || n > wire.MaxRefLen {
			return none, problem.At("/external_ref", "must have 1 to %d characters", wire.MaxRefLen)
		}
		return g.ForReference(project, *r.ExternalRef), nil
	case byRange && !byRef && !whole:
		from, errFrom := instant("/from", r.From)
		to, errTo := instant("/to", r.To)
		if err := cmp.Or(errFrom, errTo); err != nil {
			return none, err
		}
		if !to.After(from) {
			return none, problem.At("/to", "must be after from")
		}
		return tombstone.ForRange(project, tombstone.Range{From: from, To: to}), nil
	case whole && !byRef && !byRange:
		if !*r.AllProjectData {
			return none, problem.At("/all_project_data", "must be true")
		}
		return tombstone.ForProject(project), nil
	}
	return none, problem.At("", "must have exactly one of external_ref, from with to, and all_project_data")
}

// instant reads a time, and brings it within the years that ClickHouse can compare.
func instant(at string, text *string) (time.Time, error) {
	if text != nil {
		if t, err := time.Parse(time.RFC3339, *text); err == nil {
			return time.UnixMicro(min(max(t.UnixMicro(), 0), lastMicro)), nil
		}
	}
	return time.Time{}, problem.At(at, "must be a time such as 2026-01-31T00:00:00Z")
}
