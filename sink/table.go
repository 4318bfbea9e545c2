package sink

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

// A table gathers the rows of one insert.
type table struct {
	name    string
	fields  []field
	count   func(r *row.Record) int    // how many rows r has for this table
	addRow  func(r *row.Record, i int) // adds the ith of them to the columns
	sources []source                   // of each row gathered

	// What tells a row from others of its project and time. Unset for a table
	// that ignores tokens.
	idColumn string
	id       func(r *row.Record, i int) uuid.UUID
}

type field struct {
	name, typ string
	column
}

// A source is where a row came from, so that it can be gathered again.
type source struct {
	record []byte
	index  int
}

func (t *table) add(r *row.Record, from source) {
	t.addRow(r, from.index)
	t.sources = append(t.sources, from)
}

func (t *table) reset() {
	for _, f := range t.fields {
		f.reset()
	}
	clear(t.sources)
	t.sources = t.sources[:0]
}

// insert stores the rows in one synced block, unless token was stored before.
func (t *table) insert(ctx context.Context, d *db.DB, token string, pace *pacer) error {
	if len(t.sources) == 0 {
		return nil
	}
	if err := t.send(db.Once(ctx, token), d, pace); err != nil {
		return fmt.Errorf("insert into %s: %w", t.name, err)
	}
	return nil
}

func (t *table) send(ctx context.Context, d *db.DB, pace *pacer) error {
	var encoded net.Buffers
	names := make([]string, len(t.fields))
	for i, f := range t.fields {
		names[i], encoded = f.name, f.native(encoded)
	}
	batch, err := d.PrepareBatch(ctx, "INSERT INTO "+t.name+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	in := proto.NewReader(&encoded)
	for i, c := range batch.Columns() {
		if f := t.fields[i]; string(c.Type()) != f.typ {
			err = fmt.Errorf("column %s is %s, and this trimset writes %s", f.name, c.Type(), f.typ)
		} else {
			err = c.Decode(in, len(t.sources))
		}
		if err != nil {
			return errors.Join(err, batch.Abort())
		}
		pace.step()
	}
	return batch.Send()
}

// tables sorts records into the tables that they are for.
type tables struct {
	// In the order of their inserts: whoever sees a decision can see its
	// question and its state.
	all       []*table
	questions *table
	decisions *table
	record    row.Record
	pace      pacer
}

func newTables() *tables {
	questions, decisions := questionRows(), decisionRows()
	return &tables{all: []*table{questions, rawStates(), decisions, upstreamCounts()}, questions: questions, decisions: decisions}
}

// add gathers the rows of record, which it borrows until reset.
func (ts *tables) add(record []byte) error {
	if err := ts.record.Decode(record); err != nil {
		return err
	}
	ts.addDecoded(record)
	return nil
}

// addDecoded is add for the record that ts.record was decoded from.
func (ts *tables) addDecoded(record []byte) {
	for _, t := range ts.all {
		for i := range t.count(&ts.record) {
			t.add(&ts.record, source{record, i})
		}
	}
}

// dropDefinitions takes out those of the definitions that no gathered decision needs.
func (ts *tables) dropDefinitions(unwanted map[definitionKey]bool) {
	r := &ts.record
	for _, from := range ts.decisions.sources {
		if r.Decode(from.record) == nil {
			delete(unwanted, definitionKey{r.Call.Project, r.Derived[from.index].QuestionID})
		}
	}
	sources := slices.Clone(ts.questions.sources)
	ts.questions.reset()
	for _, from := range sources {
		if r.Decode(from.record) == nil && !unwanted[definitionKey{r.Definition.Project, r.Definition.QuestionID}] {
			ts.questions.add(r, from)
		}
	}
}

// only leaves t with the rows from sources, which t must not own.
func (ts *tables) only(t *table, sources []source) error {
	t.reset()
	for i, from := range sources {
		if i == 0 || from.index == 0 { // else it is the record of the row before
			if err := ts.record.Decode(from.record); err != nil {
				return err
			}
		}
		t.add(&ts.record, from)
	}
	return nil
}

func (ts *tables) reset() {
	for _, t := range ts.all {
		t.reset()
	}
}
