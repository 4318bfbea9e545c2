package mock

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/sheet"
)

const maxReplayCells = 20_000_000

// A Replay holds a real model's answers. A state such as "row 17" or
// {"row": 17} gets that row, counted from 1. Other states get the rows in turn.
type Replay struct {
	columns map[string]*column // by folded name
	labels  []string           // folded, one for each row
	turn    atomic.Uint64
}

type column struct {
	values []float64
	err    error // about the first cell that is no probability
}

var rowState = regexp.MustCompile(`^(?:"row (\d+)"|\{"row":(\d+)\})$`)

// ReadReplay reads a CSV file with a column for each option or level index, or
// p for the probability of yes, and perhaps a label column with the truth.
// Columns that are mostly not probabilities, such as remarks, are passed over.
func ReadReplay(file io.Reader) (*Replay, error) {
	table, err := sheet.NewReader(file, "label", "p")
	if err != nil {
		return nil, err
	}
	var r Replay
	label, columns := table.Column("label"), make([]column, len(table.Header()))
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		if r.Len()*len(columns) >= maxReplayCells {
			return nil, fmt.Errorf("line %d: a replay holds at most %d cells", row.Line, maxReplayCells)
		}
		r.labels = append(r.labels, sheet.Fold(row.Text(label)))
		for i := range columns {
			columns[i].add(row, i)
		}
	}

	r.columns = map[string]*column{}
	usable, cause := false, errors.New("the file needs a header with p or the options, and rows under it")
	for i, name := range table.Header() {
		switch c := &columns[i]; {
		case i == label || name == "" || r.Len() == 0:
			continue
		case c.err == nil:
			usable = true
		case 2*len(c.values) >= r.Len():
			return nil, c.err
		default:
			cause = c.err
		}
		r.columns[sheet.Fold(name)] = &columns[i]
	}
	if !usable {
		return nil, fmt.Errorf("found no probabilities: %w", cause)
	}
	return &r, nil
}

func (c *column) add(row sheet.Row, index int) {
	p, err := row.Number(index)
	if err == nil && (p < 0 || p > 1) {
		err = row.Errorf(index, "%v is not a probability from 0 to 1", p)
	}
	if err == nil {
		c.values = append(c.values, p)
	}
	c.err = cmp.Or(c.err, err)
}

// Len returns the number of rows.
func (r *Replay) Len() int { return len(r.labels) }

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
		row = int((r.turn.Add(1) - 1) % uint64(r.Len()))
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
		c := r.columns[sheet.Fold(name)]
		if c == nil {
			return nil, fmt.Errorf("the replayed file has no column %q, only %q", name, slices.Sorted(maps.Keys(r.columns)))
		}
		if c.err != nil {
			return nil, fmt.Errorf("in the replayed file, %w", c.err)
		}
		p[i] = c.values[row]
	}
	return p, nil
}

func (r *Replay) truth(state []byte, q *wire.Question) (wire.Label, error) {
	row, err := r.named(state)
	if err != nil || row < 0 || r.labels[row] == "" {
		return wire.Label{}, err
	}
	label := r.labels[row]
	if word, ok := yesOrNo[label]; ok && q.Type() == wire.Noul {
		label = word
	}
	for _, answer := range traffic.Answers(q) {
		if sheet.Fold(answer.String()) == label {
			return answer, nil
		}
	}
	return wire.Label{}, fmt.Errorf("the label %q of row %d is no answer to the question", label, row+1)
}

var yesOrNo = map[string]string{"yes": "true", "1": "true", "no": "false", "0": "false"}
