package mock

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"

	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/sheet"
)

const maxReplayValues = 50_000_000

// A Replay holds a real model's answers. A state such as "row 17" or
// {"row": 17} gets that row, counted from 1. Other states get the rows in turn.
type Replay struct {
	columns []string // folded
	rows    [][]float64
	labels  []string // folded
	turn    atomic.Uint64
}

var (
	notProbabilities = []string{"", "label", "id", "ts", "external_ref"}
	rowState         = regexp.MustCompile(`^(?:"row (\d+)"|\{"row":(\d+)\})$`)
)

// ReadReplay reads a CSV file with a column for each option or level index, or
// p for the probability of yes, and perhaps a label column with the truth.
func ReadReplay(file io.Reader) (*Replay, error) {
	table, err := sheet.NewReader(file, "label", "p")
	if err != nil {
		return nil, err
	}
	var r Replay
	var columns []int
	for i, name := range table.Header() {
		if name = sheet.Fold(name); !slices.Contains(notProbabilities, name) {
			columns, r.columns = append(columns, i), append(r.columns, name)
		}
	}
	label := table.Column("label")
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		if len(r.rows)*max(len(columns), 10) >= maxReplayValues {
			return nil, fmt.Errorf("line %d: a replay of this width holds at most %d rows", row.Line, len(r.rows))
		}
		p, err := readProbabilities(row, columns)
		if err != nil {
			return nil, err
		}
		r.rows, r.labels = append(r.rows, p), append(r.labels, sheet.Fold(row.Text(label)))
	}
	if len(r.rows) == 0 || len(columns) == 0 {
		return nil, errors.New("found no probabilities; the file needs a header with p or the options, and rows under it")
	}
	return &r, nil
}

func readProbabilities(row sheet.Row, columns []int) ([]float64, error) {
	p := make([]float64, len(columns))
	for i, column := range columns {
		var err error
		if p[i], err = row.Number(column); err != nil {
			return nil, err
		}
		if p[i] < 0 || p[i] > 1 {
			return nil, row.Errorf(column, "%v is not a probability from 0 to 1", p[i])
		}
	}
	return p, nil
}

// Len returns the number of rows.
func (r *Replay) Len() int { return len(r.rows) }

// named returns the index of the row that a canonical state names, or -1.
func (r *Replay) named(state []byte) (int, error) {
	m := rowState.FindSubmatch(state)
	if m == nil {
		return -1, nil
	}
	n, err := strconv.Atoi(string(m[1]) + string(m[2]))
	if err != nil || n < 1 || n > len(r.rows) {
		return 0, fmt.Errorf("the replayed file has rows 1 to %d", len(r.rows))
	}
	return n - 1, nil
}

// pick returns the row that answers a call.
func (r *Replay) pick(state []byte) ([]float64, error) {
	i, err := r.named(state)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		i = int((r.turn.Add(1) - 1) % uint64(len(r.rows)))
	}
	return r.rows[i], nil
}

// answer puts a row in the question's order.
func (r *Replay) answer(row []float64, q *wire.Question) ([]float64, error) {
	p := make([]float64, q.Len())
	for i := range p {
		name := "p"
		if q.Type() != wire.Noul {
			name = q.Label(i).String()
		}
		column := slices.Index(r.columns, sheet.Fold(name))
		if column < 0 {
			return nil, fmt.Errorf("the replayed file has no column %q, only %q", name, r.columns)
		}
		p[i] = row[column]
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
	for i := range outcomes(q) {
		if sheet.Fold(outcome(q, i).String()) == label {
			return outcome(q, i), nil
		}
	}
	return wire.Label{}, fmt.Errorf("the label %q of row %d is no answer to the question", label, row+1)
}

var yesOrNo = map[string]string{"yes": "true", "1": "true", "no": "false", "0": "false"}
