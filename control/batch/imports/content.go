package imports

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// keptDigits are those that a spreadsheet keeps of a number.
const keptDigits = 15

// A content stands for a row's question, model, probabilities, time and reference. Its other
// columns are no part of it, so that reading more of them does not make a row another.
type content [2]uint64

func (c content) compare(other content) int {
	if c[0] != other[0] {
		return cmp.Compare(c[0], other[0])
	}
	return cmp.Compare(c[1], other[1])
}

// id returns that of the decision with this content and label, and a rank among its equals.
func (c content) id(label checksum, rank int) uuid.UUID {
	var text [128]byte // It begins with the nil UUID, as the name space.
	sum := sha256.Sum256(fmt.Appendf(text[:len(uuid.Nil)], "%016x%016x %x %d", c[0], c[1], uint32(label), rank))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8
	return uuid.UUID(sum[:])
}

// A hasher gives the contents of rows that answer one question.
type hasher struct {
	prefix []byte
	order  []int // of the probabilities
	text   []byte
}

// newHasher sorts a choice's options, which a family's files may have in any order.
func newHasher(q *wire.Question, groupID, model string) *hasher {
	h := &hasher{prefix: fmt.Appendf(nil, "import2 %s %q", groupID, model), order: make([]int, q.Len())}
	for i := range h.order {
		h.order[i] = i
	}
	if q.Type() == wire.Choice {
		slices.SortFunc(h.order, func(a, b int) int { return cmp.Compare(q.Label(a).JSON(), q.Label(b).JSON()) })
		for _, i := range h.order {
			h.prefix = append(h.prefix, " "+q.Label(i).JSON()...)
		}
		sum := sha256.Sum256(h.prefix)
		h.prefix = sum[:]
	}
	return h
}

// content ignores what saving a file may change: digits past keptDigits, how an accent is encoded,
// and whether a reference is 7 or 7.0, or NA or none.
func (h *hasher) content(probabilities []float64, when time.Time, ref string) content {
	text := strconv.AppendInt(append(append(h.text[:0], h.prefix...), ' '), when.UnixMicro(), 10)
	text = strconv.AppendQuote(append(text, ' '), norm.NFC.String(dataset.PlainReference(ref)))
	for _, i := range h.order {
		text = strconv.AppendFloat(append(text, ' '), probabilities[i], 'g', keptDigits, 64)
	}
	h.text = text
	sum := sha256.Sum256(text)
	return content{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

// detailsOf stands for what else may tell equal rows apart. The order of the tags makes no difference.
func detailsOf(session, traceID string, tags []row.Tag) checksum {
	sum := crc32.ChecksumIEEE([]byte(session + traceID))
	for _, tag := range tags {
		sum += crc32.ChecksumIEEE([]byte(tag.Key + "=" + tag.Value))
	}
	return checksum(sum)
}

// storedEntry reads a stored decision as a file would have it, with a date or without.
func storedEntry(d *store.ImportedDecision, h *hasher, dated bool) entry {
	when, otherwise := time.Time{}, d.TS
	if dated {
		when, otherwise = otherwise, when
	}
	var tags []row.Tag
	for key, value := range d.Tags {
		tags = append(tags, row.Tag{Key: key, Value: value})
	}
	e := entry{content: h.content(d.Probabilities, when, d.ExternalRef), details: detailsOf(d.Session, d.TraceID, tags), id: d.ID}
	// Of the two subjects that the row's label may have, this file's comes last and prevails.
	for _, observedAt := range []time.Time{otherwise, when} {
		own := subjectOf("", d.ID.String(), answerSource, observedAt)
		e.nextRevision = 0
		for _, o := range d.Outcomes {
			about, r, ok := parseOutcomeID(o.ID)
			if !ok || about != own {
				continue
			}
			// Without a reference, no file of answers can have corrected the first label.
			if e.nextRevision == 0 || d.ExternalRef != "" {
				e.label, e.late = r.label, !o.ObservedAt.Equal(d.TS) && !o.ObservedAt.Equal(store.Undated) || blankLabels[r.label]
			}
			e.nextRevision = r.number + 1
		}
	}
	return e
}

// blankLabels are those such as "NA", which a family may hold as an option and a file may mean as none.
var blankLabels = func() map[checksum]bool {
	set := map[checksum]bool{}
	for _, text := range sheet.Blanks {
		set[checksumOf(wire.StringLabel(text))] = true
	}
	return set
}()
