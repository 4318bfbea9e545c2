package imports

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch/imports/internal/spill"
)

// An entry is a row of the file, or a decision that an import has stored under whatever id.
type entry struct {
	content content
	label   checksum // that its row has, or had
	details checksum

	place  uint32 // of a row among the file's, or of a decision's origin in the overlap
	hasRef bool

	id           uuid.UUID // of a decision
	nextRevision int16
	late         bool // the label came after the decision, so its row may have had none
}

// A fate is what to do about a row that adds a decision or a label.
type fate struct {
	place    uint32
	id       uuid.UUID // of its decision
	revision int16     // of its label
	stored   bool      // the decision is there already
}

// A round pairs rows with the decisions that equal them in some respects.
type round struct {
	key         func(a, b entry) int
	rows, taken func(entry) bool // which rows and which decisions take part
}

func byContent(a, b entry) int { return a.content.compare(b.content) }

func byLabel(a, b entry) int {
	if order := byContent(a, b); order != 0 {
		return order
	}
	return cmp.Compare(a.label, b.label)
}

func byDetails(a, b entry) int {
	if order := byLabel(a, b); order != 0 {
		return order
	}
	return cmp.Compare(a.details, b.details)
}

// The rounds, from the closest match to the loosest. Late labels wait, for the rows that have none.
var rounds = []round{
	{byDetails, func(entry) bool { return true }, func(d entry) bool { return !d.late }},
	{byLabel, func(entry) bool { return true }, func(d entry) bool { return !d.late }},
	{byLabel, func(entry) bool { return true }, func(entry) bool { return true }},
	// A row with a reference may correct a label, and those with one choose first.
	{byContent, func(row entry) bool { return row.hasRef && row.label != 0 }, func(entry) bool { return true }},
	{byContent, func(row entry) bool { return row.hasRef }, func(entry) bool { return true }},
	{byContent, func(row entry) bool { return row.label == 0 }, func(d entry) bool { return d.late }},
}

// newEntries returns a list in an order that serves every round.
func newEntries() *spill.List[entry] {
	return spill.New(func(a, b entry) int {
		if order := byDetails(a, b); order != 0 {
			return order
		}
		return cmp.Compare(a.place, b.place)
	})
}

// match pairs each row with a stored decision of equal content for as long as there is one, and gives
// the others new ids. So what is added depends neither on the order of the rows nor on the stored ids.
// It closes rows and stored, and counts in shared. The fates are in the order of the file.
func match(rows, stored *spill.List[entry], shared *overlap) (_ *spill.List[fate], err error) {
	m := matcher{fates: spill.New(func(a, b fate) int { return cmp.Compare(a.place, b.place) }), known: newEntries(), shared: shared}
	for _, r := range rounds {
		if rows.Len() > 0 && stored.Len() > 0 {
			leftRows, leftStored := m.play(r, rows, stored)
			err = cmp.Or(err, rows.Close(), stored.Close())
			rows, stored = leftRows, leftStored
		}
	}
	for d := range stored.All() {
		m.known.Add(d)
	}
	m.name(rows.Read())
	if err := cmp.Or(err, rows.Close(), stored.Close(), m.known.Close(), m.fates.Err()); err != nil {
		m.fates.Close()
		return nil, err
	}
	return m.fates, nil
}

type matcher struct {
	fates *spill.List[fate]
	known *spill.List[entry] // every stored decision

	shared *overlap
}

// paired is the nextRevision of a decision that has found its row, or is known to be another case.
const paired = -1

// play returns the rows and the decisions that are left after a round.
func (m matcher) play(r round, rows, stored *spill.List[entry]) (leftRows, leftStored *spill.List[entry]) {
	leftRows, leftStored = newEntries(), newEntries()
	decisions := stored.Read()
	for row := range rows.All() {
		for decisions.More() && (r.key(decisions.Peek(), row) < 0 || !r.taken(decisions.Peek()) || decisions.Peek().nextRevision == paired) {
			leftStored.Add(decisions.Take())
		}
		if !decisions.More() || !r.rows(row) || r.key(decisions.Peek(), row) != 0 {
			leftRows.Add(row)
			continue
		}
		d := decisions.Take()
		if row.label != 0 && row.label != d.label {
			m.fates.Add(fate{place: row.place, id: d.id, revision: d.nextRevision, stored: true})
		}
		m.shared.pair(d.place, row.hasRef)
		d.nextRevision = paired
		m.known.Add(d)
	}
	for decisions.More() {
		leftStored.Add(decisions.Take())
	}
	return leftRows, leftStored
}

// A usedID is enough of a stored id to tell it from its equals', of which there may be millions.
type usedID struct {
	start        [10]byte
	nextRevision int16
	origin       uint32
}

func compareIDs(a, b usedID) int { return bytes.Compare(a.start[:], b.start[:]) }

// name gives each row that is left the id of the lowest rank that no other has.
// If that id is stored, an import stopped between the decision and its label.
func (m matcher) name(rows *spill.Reader[entry]) {
	if !rows.More() {
		return
	}
	var used []usedID
	for known := m.known.Read(); rows.More(); {
		c := rows.Peek().content
		used = used[:0]
		for known.More() && known.Peek().content.compare(c) <= 0 {
			if d := known.Take(); d.content == c {
				used = append(used, usedID{[10]byte(d.id[:]), d.nextRevision, d.place})
			}
		}
		slices.SortFunc(used, compareIDs)
		m.nameEquals(rows, c, used)
	}
}

func (m matcher) nameEquals(rows *spill.Reader[entry], c content, used []usedID) {
	var label checksum
	for rank := 0; rows.More() && rows.Peek().content == c; rank++ {
		row := rows.Peek()
		// Only a reference shows that rows with different labels are one case. Without one, the label is part of the id.
		if !row.hasRef && row.label != label {
			label, rank = row.label, 0
		}
		f := fate{place: row.place, id: c.id(label, rank)}
		switch at, found := slices.BinarySearchFunc(used, usedID{start: [10]byte(f.id[:])}, compareIDs); {
		case found && used[at].nextRevision == paired:
			continue
		case found:
			f.revision, f.stored = used[at].nextRevision, true
			m.shared.pair(used[at].origin, row.hasRef)
		case !row.hasRef:
			m.shared.added++
		}
		m.fates.Add(f)
		rows.Take()
	}
}
