package store

import (
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// A rollupScene is one project. Its nth decision is n seconds after noon, and has a
// UUIDv7 of that time when n is even.
type rollupScene struct {
	*testing.T
	db      *db.DB
	project uuid.UUID
}

const nthID = `toUUID(if(number % 2 = 0,
	concat(leftPad(hex((1772366400 + number) * 1000), 12, '0'), '70008', leftPad(hex(number), 15, '0')), leftPad(hex(number), 32, '0')))`

const insertDecisions = `
	INSERT INTO decision_rows (project_id, ts, decision_id, question_id, verdict, latency_ms, cost_usd, input_tokens, cached_tokens, output_tokens)
	SELECT ?, toDateTime(1772366400 + number), ` + nthID + `, 'q', if(number % 4 = 0, 'ESCALATE', 'ACCEPT'),
		if(number < 100, number + 1, nan), if(number < 100, 0.1, nan), 3, -1, 1
	FROM numbers(?, ?)`

func (s rollupScene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s rollupScene) decide(first, n int) {
	s.Helper()
	s.must(s.db.Exec(s.Context(), insertDecisions, s.project, first, n))
}

func (s rollupScene) report(nth, audit int) {
	s.Helper()
	s.must(s.db.Exec(s.Context(), `INSERT INTO action_rows (project_id, decision_id, action_taken, audit)
		SELECT ?, `+nthID+`, 'ESCALATE', ? FROM numbers(?, 1)`, s.project, audit, nth))
}

func (s rollupScene) remove(condition string) {
	s.Helper()
	_, err := s.db.Purge(s.Context(), "decision_rows", "project_id = '"+s.project.String()+"' AND "+condition)
	s.must(err)
}

// expect refreshes, and checks aggregates over the project's rollups.
func (s rollupScene) expect(aggregates, want string) {
	s.Helper()
	s.must(New(s.db).RefreshRollups(s.Context()))
	var got string
	s.must(s.db.QueryRow(s.Context(), "SELECT toString(tuple("+aggregates+")) FROM decisions_hourly WHERE project_id = ?", s.project).Scan(&got))
	if got != "("+want+")" {
		s.Errorf("%s: got %s, want (%s)", aggregates, got, want)
	}
}

func TestRollups(t *testing.T) {
	d := chtest.DB(t)
	for name, play := range map[string]func(rollupScene){
		"a shadow only costs": func(s rollupScene) {
			s.decide(0, 10)
			s.must(s.db.Exec(s.Context(), `INSERT INTO decision_rows (project_id, ts, decision_id, shadow_of, latency_ms, cost_usd)
				SELECT ?, toDateTime(1772366400), generateUUIDv4(1), generateUUIDv4(2), 9000, 2`, s.project))
			s.expect("sum(decisions)", "11")
			all, _, err := New(s.db).Timeline(s.Context(), s.project, noon, time.Hour)
			s.must(err)
			if all.Decisions != 10 || *all.CostUSD != 3 || all.Latency[1] > 100 {
				s.Errorf("got %+v at a cost of %v", all, *all.CostUSD)
			}
		},
		"repeats count once": func(s rollupScene) {
			s.decide(0, 4000)
			s.decide(50, 100)
			s.expect("count(), sum(decisions), sum(escalated), sum(input_tokens), sum(cached_tokens), sum(cost_usd)", "4,4000,1000,12000,NULL,10")
			s.expect("quantileExactWeightedArray(0.99)(latency_ms_buckets, latency_ms_counts), min(latency_ms_p50), count(latency_ms_p99)", "99,49,2")
		},
		"reports change counted rows": func(s rollupScene) {
			s.decide(0, 1000)
			s.expect("sum(audited)", "0")
			s.report(2, 1)
			s.report(901, 1)
			s.expect("sum(audited), sum(escalated)", "2,252")
			s.report(901, -1)
			s.expect("sum(audited)", "1")
		},
		"a deletion empties a slice and spares the next": func(s rollupScene) {
			s.decide(0, 600)
			s.expect("sum(decisions)", "600")
			s.remove("true")
			s.must(New(d).InvalidateRollups(s.Context(), s.project, noon.Add(time.Minute), noon.Add(time.Minute)))
			s.expect("sum(decisions)", "300")
			s.must(New(d).InvalidateRollups(s.Context(), s.project, time.Time{}, noon.AddDate(5000, 0, 0)))
			s.expect("count()", "0")
		},
		"counts outlive their rows until they expire": func(s rollupScene) {
			s.decide(0, 100)
			s.decide(300, 10)
			s.expect("sum(decisions)", "110")
			s.remove("(verdict = 'ACCEPT' OR toMinute(ts) >= 5)")
			s.decide(100, 5)
			s.decide(310, 1)
			s.expect("sum(decisions)", "116")
			s.decide(100, 6)
			s.expect("sum(decisions)", "117")
			s.must(New(d).ExpireRollups(s.Context(), s.project, noon.Add(9*time.Minute)))
			s.expect("sum(decisions)", "11")
		},
		"a name outlives its rows, and an older count takes the question's": func(s rollupScene) {
			const named = `INSERT INTO decision_rows (project_id, ts, decision_id, question_id, question_name)
				SELECT ?, toDateTime(1772366400 + number), ` + nthID + `, 'q', ['a', 'b', 'b', ''][number % 4 + 1] FROM numbers(?, 4)`
			const byName = "sumMap([ifNull(question_name, '-')], [decisions])"
			s.must(d.Exec(s.Context(), "INSERT INTO question_rows (project_id, question_id) VALUES (?, 'q')", s.project))
			s.must(d.Exec(s.Context(), named, s.project, 0))
			s.expect(byName, "(['-','a','b'],[1,1,2])")
			s.remove("true")
			s.must(d.Exec(s.Context(), named, s.project, 4))
			s.expect(byName, "(['-','a','b'],[2,2,4])")
			s.must(d.Rewrite(s.Context(), "rollup_slices", "question_names = []", "project_id = '"+s.project.String()+"'"))
			s.expect(byName, "(['b'],[8])")
		},
		"a price reaches the rows with no cost, and the counts of expired ones": func(s rollupScene) {
			s.decide(0, 110) // The first 100 have a cost of 0.1.
			s.decide(300, 20)
			s.expect("sum(cost_usd)", "10")
			s.remove("toMinute(ts) >= 5")
			prices := Prices{"": {Input: 1e5, Output: 2e5}, "it's ? {a:b} @other": {Input: 1}}
			for _, want := range []uint64{10, 0} {
				found, err := New(d).FindUnpriced(s.Context(), s.project, prices, time.Time{})
				if err != nil || found.N != want {
					s.Fatalf("found %v, %v", found, err)
				}
				s.must(New(d).PriceRollups(s.Context(), s.project, prices))
				s.must(New(d).PriceDecisions(s.Context(), s.project, prices, found))
				s.expect("sum(decisions), sum(cost_usd)", "130,25")
			}
		},
		"refreshes race with a slow insert": func(s rollupScene) {
			inserted := make(chan struct{})
			var wg sync.WaitGroup
			for range 2 {
				wg.Go(func() {
					for {
						select {
						case <-inserted:
							return
						default:
						}
						if err := New(d).RefreshRollups(s.Context()); err != nil {
							s.Error(err)
							return
						}
					}
				})
			}
			err := d.Exec(s.Context(), `
				INSERT INTO decision_rows (project_id, ts, decision_id)
				SELECT ?, toDateTime(1772366400 + number * 300), `+nthID+` FROM numbers(3) WHERE NOT sleepEachRow(0.4)
				SETTINGS max_block_size = 1, min_insert_block_size_rows = 1, min_insert_block_size_bytes = 1`, s.project)
			close(inserted)
			wg.Wait()
			s.must(err)
			s.expect("sum(decisions)", "3")
		},
		"nothing is rebuilt when nothing changed": func(s rollupScene) {
			s.decide(0, 1)
			var built [2]time.Time
			for i := range built {
				s.expect("sum(decisions)", "1")
				s.must(d.QueryRow(s.Context(), "SELECT max(built_at) FROM rollup_slices").Scan(&built[i]))
			}
			if !built[0].Equal(built[1]) {
				s.Errorf("built at %v and again at %v", built[0], built[1])
			}
		},
	} {
		t.Run(name, func(t *testing.T) { play(rollupScene{t, d, uuid.New()}) })
	}
}
