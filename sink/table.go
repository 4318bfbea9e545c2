package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	buffer  proto.Buffer               // for one column at a time

	// What tells a row from others of its project and time. Unset for a table
	// that ignores tokens.
	idColumn string
	id       func(r *row.Record, i int) uuid.UUID
}

type field struct {
	name string
	proto.Column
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
		f.Reset()
	}
	clear(t.sources)
	t.sources = t.sources[:0]
}

// insert stores the rows in one synced block, unless token was stored before.
func (t *table) insert(ctx context.Context, d *db.DB, token string) error {
	if len(t.sources) == 0 {
		return nil
	}
	if err := t.send(db.Once(ctx, token), d); err != nil {
		return fmt.Errorf("insert into %s: %w", t.name, err)
	}
	return nil
}

// send has the driver's columns decode ours in bulk. Their own appends box or
// reflect on each value of a LowCardinality or an Array.
func (t *table) send(ctx context.Context, d *db.DB) error {
	names := make([]string, len(t.fields))
	for i, f := range t.fields {
		names[i] = f.name
	}
	batch, err := d.PrepareBatch(ctx, "INSERT INTO "+t.name+" ("+strings.Join(names, ", ")+")")
	if err != nil {
		return err
	}
	var encoded bytes.Reader
	in := proto.NewReader(&encoded)
	for i, c := range batch.Columns() {
		err = t.fields[i].encode(&t.buffer, string(c.Type()))
		if err == nil {
			encoded.Reset(t.buffer.Buf)
			err = c.Decode(in, len(t.sources))
		}
		if err != nil {
			return errors.Join(err, batch.Abort())
		}
	}
	return batch.Send()
}

// encode replaces what buf holds with f, for a column of the given type.
func (f field) encode(buf *proto.Buffer, typ string) error {
	if string(f.Type()) != typ {
		return fmt.Errorf("column %s is %s, and this trimset writes %s", f.name, typ, f.Type())
	}
	if p, ok := f.Column.(proto.Preparable); ok {
		if err := p.Prepare(); err != nil {
			return err
		}
	}
	buf.Reset()
	f.EncodeColumn(buf)
	return nil
}

// tables sorts records into the tables that they are for.
type tables struct {
	// In the order of their inserts: whoever sees a decision can see its
	// question and its state.
	all       []*table
	questions *table
	decisions *table
	record    row.Record
}

func newTables() *tables {
	questions, decisions := questionRows(), decisionRows()
	return &tables{all: []*table{questions, rawStates(), decisions, failedCallRows(), upstreamCounts()}, questions: questions, decisions: decisions}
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

// maxKept bounds the size of a column that is kept between batches.
const maxKept = 8 << 20

func (ts *tables) reset() {
	if slices.ContainsFunc(ts.all, func(t *table) bool { return cap(t.buffer.Buf) > maxKept }) {
		*ts = *newTables()
	}
	for _, t := range ts.all {
		t.reset()
	}
}
