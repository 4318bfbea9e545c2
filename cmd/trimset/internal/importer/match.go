package importer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// An entry is a row of the file, in little memory.
type entry struct {
	content content
	label   checksum
	place   int32 // among the file's rows
	hasRef  bool
}

func (e entry) compare(other entry) int {
	return cmp.Or(e.content.compare(other.content), cmp.Compare(e.label, other.label))
}

// A held is a decision that an import has stored, under whatever id.
type held struct {
	content      content
	id           uuid.UUID
	label        checksum // that its row had
	nextRevision int16
	late         bool // the label came after the decision, so its row may have had none
	taken        bool // by a row of the file
}

// compare puts late labels last among their equals, which leaves them for the rows that have none.
func (h held) compare(other held) int {
	order := cmp.Or(h.content.compare(other.content), cmp.Compare(h.label, other.label))
	switch {
	case order != 0 || h.late == other.late:
		return order
	case h.late:
		return 1
	}
	return -1
}

// A fate is what to do about a row.
type fate struct {
	id       uuid.UUID // of its decision
	revision int16     // of its label
	stored   bool      // the decision is there already
	labeled  bool      // and so is the label
}

// matchRows pairs each of the file's rows, which are sorted, with a stored decision
// of equal content for as long as there is one, and gives the others new ids. So
// what is added depends neither on the order of the rows nor on the stored ids.
func matchRows(rows []entry, stored []held) []fate {
	slices.SortFunc(stored, held.compare)
	fates := make([]fate, len(rows))
	for len(rows) > 0 {
		c, n, m := rows[0].content, 0, 0
		for n < len(rows) && rows[n].content == c {
			n++
		}
		for m < len(stored) && stored[m].content == c {
			m++
		}
		e := equals{rows[:n], stored[:m], fates}
		e.pairByLabel()
		e.pairTheRest()
		e.name()
		rows, stored = rows[n:], stored[m:]
	}
	return fates
}

// equals are the rows and the stored decisions with one content, in the order of their labels.
type equals struct {
	rows   []entry
	stored []held
	fates  []fate // of the whole file
}

func (e equals) open(row entry) bool { return e.fates[row.place].id == uuid.Nil }

func (e equals) pair(row entry, h *held) {
	h.taken = true
	e.fates[row.place] = fate{id: h.id, revision: h.nextRevision, stored: true, labeled: row.label == h.label}
}

func (e equals) pairByLabel() {
	left := e.stored
	for _, row := range e.rows {
		for len(left) > 0 && left[0].label < row.label {
			left = left[1:]
		}
		if len(left) > 0 && left[0].label == row.label {
			e.pair(row, &left[0])
			left = left[1:]
		}
	}
}

// pairTheRest lets a row with a reference correct a label, and a row with no label stand for one that came late.
func (e equals) pairTheRest() {
	left := e.stored
	for _, row := range slices.Backward(e.rows) { // Those with a label choose first.
		if !e.open(row) || !row.hasRef && row.label != 0 {
			continue
		}
		for len(left) > 0 && (left[0].taken || !row.hasRef && !left[0].late) {
			left = left[1:]
		}
		if len(left) > 0 {
			e.pair(row, &left[0])
		}
	}
}

// name gives each row that is left the id of the lowest rank that no other has.
// If that id is stored, an import stopped between the decision and its label.
func (e equals) name() {
	if !slices.ContainsFunc(e.rows, e.open) {
		return
	}
	byID := make(map[uuid.UUID]*held, len(e.stored))
	for i := range e.stored {
		byID[e.stored[i].id] = &e.stored[i]
	}
	ranks := map[checksum]int{}
	for _, row := range e.rows {
		// Only a reference shows that rows with different labels are one case. Without one, the label is part of the id.
		label := row.label
		if row.hasRef {
			label = 0
		}
		for ; e.open(row); ranks[label]++ {
			id := uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%x %x %d", row.content, label, ranks[label]), 8)
			if h := byID[id]; h == nil {
				e.fates[row.place].id = id
			} else if !h.taken {
				e.pair(row, h)
			}
		}
	}
}
