package importer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// keptDigits are those that a spreadsheet keeps of a number.
	keptDigits = 15
	// maxHeld bounds the memory for stored rows, of which many may equal one undated row.
	maxHeld = 2 * maxRows
)

// A content stands for all that a row of answers says except its label.
type content [16]byte

func (c content) compare(other content) int { return slices.Compare(c[:], other[:]) }

// A hasher gives the contents of rows that answer one question.
type hasher struct {
	prefix []byte
	order  []int // of the probabilities
}

// newHasher sorts a choice's options, which a family's files may have in any order.
func newHasher(q *wire.Question, groupID, model string) hasher {
	h := hasher{prefix: fmt.Appendf(nil, "import2 %s %q", groupID, model), order: make([]int, q.Len())}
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

// content ignores what saving a file may change: digits past keptDigits, and how an accent is encoded.
func (h hasher) content(probabilities []float64, when time.Time, ref string) content {
	text := fmt.Appendf(slices.Clip(h.prefix), " %d %q", when.UnixMicro(), norm.NFC.String(ref))
	for _, i := range h.order {
		text = strconv.AppendFloat(append(text, ' '), probabilities[i], 'g', keptDigits, 64)
	}
	sum := sha256.Sum256(text)
	return content(sum[:])
}

// plan says what to do about each of the file's rows, by its place.
func (f *answerFile) plan(ctx context.Context, api *client.Client, c census) ([]fate, error) {
	slices.SortFunc(c.entries, entry.compare)
	var stored []held
	hashers := map[string]hasher{f.question.ID(): f.hasher}
	filters := map[string]string{"question": f.groupID(), "model_served": f.Model}
	if c.dated() {
		filters["from"], filters["to"] = c.first.UTC().Format(time.RFC3339), c.last.Add(time.Second).UTC().Format(time.RFC3339)
	}
	seen := 0
	err := client.Stream(ctx, api, client.Admin("exports", "imports"), filters, func(line []byte) error {
		seen++
		api.Progress.Show("Comparing with imported row %d", seen)
		var d store.ImportedDecision
		if err := json.Unmarshal(line, &d); err != nil || len(d.Probabilities) != f.question.Len() {
			return err
		}
		if _, ok := hashers[d.QuestionID]; !ok {
			sibling, err := lookUp(ctx, api, d.QuestionID)
			if err != nil {
				return err
			}
			hashers[d.QuestionID] = newHasher(sibling.Definition, f.groupID(), f.Model)
		}
		h := newHeld(d, hashers[d.QuestionID], c.dated())
		if _, found := slices.BinarySearchFunc(c.entries, h.content, func(e entry, c content) int { return e.content.compare(c) }); !found {
			return nil
		}
		stored = append(stored, h)
		if len(stored) > maxHeld {
			return fmt.Errorf("more than %d imported rows equal rows of this file; give it a column ts or external_ref", maxHeld)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return matchRows(c.entries, stored), nil
}

// newHeld reads a stored decision as a file would have it, with a date or without.
func newHeld(d store.ImportedDecision, h hasher, dated bool) held {
	when, otherwise := time.Time{}, d.TS
	if dated {
		when, otherwise = otherwise, when
	}
	s := held{content: h.content(d.Probabilities, when, d.ExternalRef), id: d.ID}
	// Of the two subjects that the row's label may have, this file's comes last and prevails.
	for _, observedAt := range []time.Time{otherwise, when} {
		own := subjectOf("", d.ID.String(), answerSource, observedAt)
		s.nextRevision = 0
		for _, o := range d.Outcomes {
			about, r, ok := parseOutcomeID(o.ID)
			if !ok || about != own {
				continue
			}
			// Without a reference, no file of answers can have corrected the first label.
			if s.nextRevision == 0 || d.ExternalRef != "" {
				s.label, s.late = r.label, !o.ObservedAt.Equal(d.TS)
			}
			s.nextRevision = r.number + 1
		}
	}
	return s
}
