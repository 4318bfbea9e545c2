package imports

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/sink/store"
)

// EqualRows says what it means that a row with no reference equals a stored one. Answers
// are often tied, so it may be another case. Unless this is set, a file must add
// nothing, or have all the rows of each batch of which it has any.
type EqualRows string

const (
	// SameCases takes them for one case.
	SameCases EqualRows = "same"
	// NewCases does so only within batches of the file's own name, so that the import is still safe to repeat.
	NewCases EqualRows = "new"
)

// An origin is a batch with decisions that a file is compared with. All those of no batch have one together.
type origin struct {
	id     uuid.UUID
	name   string
	shared bool // the file has some of its rows

	rows, matched int // that have no reference
}

func (o origin) String() string {
	if o.id == uuid.Nil {
		return "an earlier import"
	}
	return fmt.Sprintf("the batch %q", o.name)
}

// An overlap is what a file has in common with earlier imports.
type overlap struct {
	equal   EqualRows
	name    string // of the file's batch
	origins []origin
	places  map[uuid.UUID]uint32 // in origins
	added   int                  // rows with no reference that are new
}

func newOverlap(equal EqualRows, name string) *overlap {
	return &overlap{equal: equal, name: name, places: map[uuid.UUID]uint32{}}
}

// admit returns the entry of a stored decision with its origin, and closed to the file's rows if those are other cases.
func (v *overlap) admit(e entry, d *store.ImportedDecision) entry {
	place, known := v.places[d.BatchID]
	if !known {
		place = uint32(len(v.origins))
		v.places[d.BatchID] = place
		v.origins = append(v.origins, origin{id: d.BatchID, name: d.BatchName})
	}
	e.place, e.hasRef = place, d.ExternalRef != ""
	if !e.hasRef {
		v.origins[place].rows++
		if v.equal == NewCases && d.BatchName != v.name {
			e.nextRevision = paired
		}
	}
	return e
}

// pair notes that the file has a row for a decision of the origin at a place.
func (v *overlap) pair(place uint32, hasRef bool) {
	o := &v.origins[place]
	o.shared = true
	if !hasRef {
		o.matched++
	}
}

// partial returns an origin of whose rows the file has some but not all, or nil.
func (v *overlap) partial() *origin {
	for i, o := range v.origins {
		if 0 < o.matched && o.matched < o.rows {
			return &v.origins[i]
		}
	}
	return nil
}

// check fails if only the user can tell which of the file's rows are new.
func (v *overlap) check(im *Importer) error {
	o := v.partial()
	if o == nil || v.added == 0 || v.equal == SameCases {
		return nil
	}
	return fmt.Errorf("this file and %s have %s in common and each has others, and with no references equal rows may be one case or two: "+
		"if the file corrects that import, withdraw it first; if it has other cases, %s; if it repeats some cases, set %s to %s",
		o, rows(o.matched), v.howToAdd(im), im.Names.Of("equal-rows"), SameCases)
}

// doubt returns a warning if rows were taken for stored ones though the file is not just those again, or else "".
func (v *overlap) doubt(im *Importer) string {
	matched := 0
	for _, o := range v.origins {
		matched += o.matched
	}
	if matched == 0 || v.equal == SameCases || v.added == 0 && v.partial() == nil {
		return ""
	}
	return fmt.Sprintf("With no time or reference to tell them apart, %s counted as already imported. If the file has other cases with equal answers, %s.",
		rows(matched), v.howToAdd(im))
}

func (v *overlap) howToAdd(im *Importer) string {
	advice := fmt.Sprintf("set %s to %s", im.Names.Of("equal-rows"), NewCases)
	for _, o := range v.origins {
		if o.matched > 0 && o.name == v.name {
			return fmt.Sprintf("%s and give it a %s of its own", advice, im.Names.Of("name"))
		}
	}
	return advice
}

// closeEarlier closes the batches of earlier runs of this import, which a failure may have left open.
func (v *overlap) closeEarlier(ctx context.Context, gateway Gateway) error {
	for _, o := range v.origins {
		if !o.shared || o.name != v.name {
			continue
		}
		if _, err := gateway.CloseBatch(ctx, o.id); err != nil {
			return fmt.Errorf("the rows are stored, but closing the earlier batch %s failed: %w", o.id, err)
		}
	}
	return nil
}

// batches returns the ids of those that hold some of the file's rows.
func (v *overlap) batches() (ids []uuid.UUID) {
	for _, o := range v.origins {
		if o.shared && o.id != uuid.Nil && len(ids) < batch.MaxOverlaps {
			ids = append(ids, o.id)
		}
	}
	return ids
}
