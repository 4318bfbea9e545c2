package mock

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

// A Replay holds a real model's answers. A state such as "row 17" or
// {"row": 17} gets that row, counted from 1. Other states get the rows in turn.
type Replay struct {
	Fold    func(string) string // gives the form in which names are compared
	Columns map[string]*Column  // by the folded option or level index, or p for the probability of yes
	Labels  []string            // folded, one for each row; empty where the truth is not known
	next    atomic.Uint64
}

// A Column holds a probability for each row.
type Column struct {
	Values []float64
	Err    error // about the first cell that is no probability
}

var rowState = regexp.MustCompile(`^(?:"row (\d+)"|\{"row":(\d+)\})$`)

// Len returns the number of rows.
func (r *Replay) Len() int { return len(r.Labels) }

// named returns the index of the row that a canonical state names, or -1.
func (r *Replay) named(state []byte) (int, error) {
	m := rowState.FindSubmatch(state)
	if m == nil {
		return -1, nil
	}
	n, err := strconv.Atoi(string(m[1]) + string(m[2]))
	if err != nil || n < 1 || n > r.Len() {
		return 0, fmt.Errorf("the replayed file has rows 1 to %d", r.Len())
	}
	return n - 1, nil
}

// pick returns the index of the row that answers a call.
func (r *Replay) pick(state []byte) (int, error) {
	row, err := r.named(state)
	if row < 0 {
		row = int((r.next.Add(1) - 1) % uint64(r.Len()))
	}
	return row, err
}

// answer returns a row's probabilities in the question's order.
func (r *Replay) answer(row int, q *wire.Question) ([]float64, error) {
	p := make([]float64, q.Len())
	for i := range p {
		name := "p"
		if q.Type() != wire.Noul {
			name = q.Label(i).String()
		}
		c := r.Columns[r.Fold(name)]
		if c == nil {
			return nil, fmt.Errorf("the replayed file has no column %q, only %q", name, slices.Sorted(maps.Keys(r.Columns)))
		}
		if c.Err != nil {
			return nil, fmt.Errorf("in the replayed file, %w", c.Err)
		}
		p[i] = c.Values[row]
	}
	return p, nil
}

func (r *Replay) truth(state []byte, q *wire.Question) (wire.Label, error) {
	row, err := r.named(state)
	if err != nil || row < 0 || r.Labels[row] == "" {
		return wire.Label{}, err
	}
	label := r.Labels[row]
	if word, ok := yesOrNo[label]; ok && q.Type() == wire.Noul {
		label = word
	}
	for _, answer := range traffic.Answers(q) {
		if r.Fold(answer.String()) == label {
			return answer, nil
		}
	}
	return wire.Label{}, fmt.Errorf("the label %q of row %d is no answer to the question", label, row+1)
}

var yesOrNo = map[string]string{"yes": "true", "1": "true", "no": "false", "0": "false"}
