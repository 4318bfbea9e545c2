package wire

import (
	"slices"
)

// A Question is a question/1 definition, parsed. It never changes, so it is
// safe for concurrent use.
type Question struct {
	id         string
	definition string
	typ        Type
	family     *Question // itself for a family, nil unless a choice
	labels     []Label   // the options or levels
	sorted     []uint8   // the indexes of labels, in the order of compareLabels
	selections []string  // "SELECT:" and each option
}

// ID returns the question's id, a hash of its definition.
func (q *Question) ID() string { return q.id }

// Type returns the kind of answer that the question takes.
func (q *Question) Type() Type { return q.typ }

// Definition returns the question/1 document as canonical JSON.
func (q *Question) Definition() string { return q.definition }

// Family returns a choice question with its options left out, which stands
// for every list of options. It is nil for the other types.
func (q *Question) Family() *Question { return q.family }

// FamilyID returns the id of the question's family, or "" if it has none.
func (q *Question) FamilyID() string {
	if q.family == nil {
		return ""
	}
	return q.family.id
}

// IsFamily reports whether q is a choice question with no options.
func (q *Question) IsFamily() bool { return q.family == q }

// Len returns the number of probabilities in an answer: one for each option or
// level, and for yes or no just P(yes).
func (q *Question) Len() int { return len(q.labels) }

// Label returns the answer that probability i is for.
func (q *Question) Label(i int) Label { return q.labels[i] }

// Index returns the i for which Label(i) is l, or -1.
func (q *Question) Index(l Label) int {
	at, found := slices.BinarySearchFunc(q.sorted, l, func(i uint8, l Label) int { return compareLabels(q.labels[i], l) })
	if !found {
		return -1
	}
	return int(q.sorted[at])
}

// Selection returns the action that selects option i of a choice question:
// "SELECT:" and the option.
func (q *Question) Selection(i int) string { return q.selections[i] }

// Top returns the likeliest answer, the first on a tie, and its share of the
// probabilities. It returns a zero Label unless there are Len of them.
func (q *Question) Top(probabilities []float64) (Label, float64) {
	if len(probabilities) != q.Len() || q.IsFamily() {
		return Label{}, 0
	}
	if q.typ == Noul {
		p := probabilities[0]
		return BoolLabel(p >= 0.5), max(p, 1-p)
	}
	top, sum := 0, 0.0
	for i, p := range probabilities {
		sum += p
		if p > probabilities[top] {
			top = i
		}
	}
	return q.labels[top], probabilities[top] / sum
}

// MarshalJSON implements json.Marshaler.
func (q *Question) MarshalJSON() ([]byte, error) { return []byte(q.definition), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (q *Question) UnmarshalJSON(data []byte) error {
	parsed, err := ParseQuestion(data)
	if err != nil {
		return err
	}
	*q = *parsed
	if parsed.IsFamily() {
		q.family = q
	}
	return nil
}
