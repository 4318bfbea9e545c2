package store

import (
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
)

func TestASessionOrATraceIsFoundByItsIndex(t *testing.T) {
	const n = 400_000
	s := rollupScene{t, chtest.DB(t), uuid.New()}
	s.must(s.db.Exec(t.Context(), `
		INSERT INTO decision_rows (project_id, ts, decision_id, type, session, trace_id)
		SELECT ?, toDateTime(1772366400 + intDiv(number, 100)), generateUUIDv4(), 'noul', toString(intDiv(number, 10)) AS run, run FROM numbers(?)`, s.project, n))
	for _, sel := range []CallSelection{{Session: "7"}, {TraceID: "7"}} {
		var spent cost
		found, _, err := New(s.db).DecisionsBefore(spent.of(t.Context()), s.project, Selection{CallSelection: sel}, nil, Limit{Rows: 100, Bytes: 1 << 20})
		if err != nil || len(found) != 10 || spent.rows > n/2 {
			t.Errorf("%+v found %d decisions in %d rows: %v", sel, len(found), spent.rows, err)
		}
	}
}
