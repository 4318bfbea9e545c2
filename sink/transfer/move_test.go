package transfer_test

import (
	"errors"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/transfer"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// With TRIMSET_TEST_SHARDED, the destination is a cluster.
func TestAMoveKeepsTimesWinnersAndCounts(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, target := t.Context(), chtest.DB(t)
	source, err := db.Open(chtest.DSN(t))
	check(err)
	defer source.Close()
	check(source.Migrate(ctx))
	check(source.Exec(ctx, `INSERT INTO decision_rows (ts, decision_id, external_ref, audit)
		SELECT now() - number * 86400, generateUUIDv4(), toString(number), true FROM numbers(20)`))
	check(store.New(source).RefreshRollups(ctx))
	for _, body := range []string{"winner", "loser"} {
		check(source.Exec(ctx, "INSERT INTO documents (kind, version, body) VALUES ('note', 7, ?)", body))
	}

	from, err := transfer.Open(ctx, source)
	check(err)
	defer from.Close()
	to, err := transfer.Open(ctx, target)
	check(err)
	defer to.Close()
	id := uuid.New()
	for _, want := range []error{nil, transfer.ErrMoved} {
		if _, err := transfer.Move(ctx, from, to, id, func() error { return nil }, func(string) {}); !errors.Is(err, want) {
			t.Fatalf("the move gave %v, want %v", err, want)
		}
	}
	check(transfer.CheckWhole(ctx, target))
	check(store.New(target).RefreshRollups(ctx))

	for _, query := range []string{
		"SELECT toString((count(), sum(seniority))) FROM decision_rows",
		"SELECT toString((count(), sum(seniority))) FROM decision_samples",
		"SELECT toString(count()) FROM decision_refs",
		"SELECT toString(sum(decisions)) FROM decisions_hourly",
		"SELECT toString((version, body, written_at)) FROM documents WHERE kind = 'note' ORDER BY _block_number LIMIT 1",
	} {
		var want, got string
		check(source.QueryRow(ctx, query).Scan(&want))
		check(target.QueryRow(ctx, query).Scan(&got))
		if got != want {
			t.Errorf("%s gives %s, and gave %s", query, got, want)
		}
	}
}
