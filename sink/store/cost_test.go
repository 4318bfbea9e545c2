package store

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// A cost is what the server did for some queries.
type cost struct {
	rows, bytes uint64 // that it read
	joined      int64  // rows that its joins gave
}

func (c *cost) of(ctx context.Context) context.Context {
	return clickhouse.Context(ctx,
		clickhouse.WithProgress(func(p *clickhouse.Progress) {
			c.rows += p.Rows
			c.bytes += p.Bytes
		}),
		clickhouse.WithProfileEvents(func(events []clickhouse.ProfileEvent) {
			for _, e := range events {
				if e.Name == "JoinResultRowCount" && e.ThreadID == 0 {
					c.joined += e.Value
				}
			}
		}))
}

// pickGroup returns a new project's group for a choice of a or b, or for its family, whose options then vary.
func pickGroup(s rollupScene, family bool) (g Group, member *wire.Question) {
	s.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"pick":{"options":["a","b"]}}`))
	s.must(err)
	q := asked[0].Question
	s.must(s.db.Exec(s.Context(), "INSERT INTO question_rows (project_id, question_id, family_id, type, definition) SELECT ?, ?, ?, 'choice', ?",
		s.project, q.ID(), q.FamilyID(), q.Definition()))
	if !family {
		return Group{s.project, q, "m"}, q
	}
	s.must(s.db.Exec(s.Context(), "INSERT INTO documents (kind, project_id, version, body) SELECT 'question_catalog', ?, 1, ?",
		s.project, fmt.Sprintf(`{"entries":{%q:{}}}`, q.FamilyID())))
	return Group{s.project, q.Family(), "m"}, q
}

func TestOneReferenceOnEveryDecision(t *testing.T) {
	const decisions, shadows, outcomes = 27_000, 1000, 1000
	// The last outcome but one says b. The last, and in one case most others, say something that is on no list.
	for name, c := range map[string]struct {
		family       bool
		label, asked string // of the outcome, or of either, with a number
		want         string
		class        int
	}{
		"few labels":           {false, `if(number % 2 = 0, 'b', 'a')`, "'pick'", "b", 1},
		"labels off the list":  {false, `if(number = 998, 'b', toString(number))`, "'pick'", "b", 1},
		"options that vary":    {true, `toString(number)`, "'pick'", "z", -2},
		"a name for each call": {false, `'b'`, "toString(number % 999)", "b", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, now := rollupScene{t, chtest.DB(t), uuid.New()}, time.Now()
			g, q := pickGroup(s, c.family)
			s.must(s.db.Exec(t.Context(), `
				INSERT INTO decision_rows (project_id, ts, decision_id, shadow_of, model_served, question_id, family_id, question_name, type, probabilities, external_ref)
				SELECT $1, now() - 60, reinterpretAsUUID(number + 1), reinterpretAsUUID(if(number < $4, 0, number + 1 - $4)), if(number < $4, 'm', 'candidate'),
					$2, $3, `+c.asked+`, 'choice', [0.3, 0.7], 'same' FROM numbers($5)`, g.Project, q.ID(), q.FamilyID(), decisions, decisions+shadows))
			s.must(s.db.Exec(t.Context(), `
				INSERT INTO outcome_rows (project_id, outcome_key, external_ref, question_name, label_json, source, observed_at)
				SELECT $1, toString(number), 'same', `+c.asked+`, toJSONString(if(number = 999, 'z', `+c.label+`)), 'downstream', toDateTime(number)
				FROM numbers($2)`, g.Project, outcomes))

			st := New(s.db)
			answers := func(few bool) func(context.Context) (uint64, error) {
				return func(ctx context.Context) (n uint64, err error) {
					err = st.Answers(ctx, AnswerQuery{Group: g, Kinds: []Kind{Ungated}, To: now, Share: 1, Few: few}, func(a *Answer) {
						if a.Label.Class == c.class {
							n++
						}
					})
					return n, err
				}
			}
			for reader, read := range map[string]func(context.Context) (labeled uint64, err error){
				"a sample": answers(false), "a few": answers(true),
				"the view": func(ctx context.Context) (n uint64, err error) {
					err = s.db.QueryRow(ctx, "SELECT count() FROM labeled_decisions WHERE label = ?", c.want).Scan(&n)
					return n - shadows, err
				},
				"the coverage": func(ctx context.Context) (uint64, error) {
					paths, _, err := st.Coverage(ctx, g.Project, g.Question, 0, 0)
					return append(paths, Path{})[0].Labeled, err
				},
				"the pairs": func(ctx context.Context) (uint64, error) {
					p, err := st.Pairs(ctx, g.Project, g.Question, now.Add(-time.Hour), now, decisions)
					return p.Labeled * decisions / shadows, err
				},
			} {
				var spent cost
				n, err := read(spent.of(t.Context()))
				if err != nil || n != decisions || spent.joined == 0 || spent.joined > 15*decisions {
					t.Errorf("%s has %d with the label, and joined %d rows: %v", reader, n, spent.joined, err)
				}
			}
		})
	}
}

func TestVolumeReadsOnlyWhatTheRollupsCannotTell(t *testing.T) {
	const n = 300_000 // ten a second
	s := rollupScene{t, chtest.DB(t), uuid.New()}
	g, q := pickGroup(s, false)
	add := func(first, n int, requested string, version int) {
		s.must(s.db.Exec(t.Context(), `
			INSERT INTO decision_rows (project_id, ts, decision_id, question_id, model_requested, model_served, policy_version, audit)
			SELECT ?, fromUnixTimestamp64Milli(toInt64(? + 100 * number)), generateUUIDv4(), ?, ?, if(number % 2 = 0, 'm', 'other'), ?, number % 100 = 0
			FROM numbers(?, ?)`, g.Project, noon.UnixMilli(), q.ID(), requested, version, first, n))
	}
	expect := func(when string, want Volume, mostRows uint64) {
		var spent cost
		got, err := New(s.db).Volume(spent.of(t.Context()), g, noon.Add(10*time.Second), noon.Add(29_010*time.Second))
		if err != nil || got != want || spent.rows > mostRows {
			t.Errorf("%s: got %v from %d rows, want %v: %v", when, got, spent.rows, want, err)
		}
	}
	add(0, n, "m", 1)
	expect("with no rollups", Volume{145_000, 2900}, 2*n)
	add(100_000, 100, "import", 0)
	s.must(New(s.db).RefreshRollups(t.Context()))
	expect("with rollups and an import", Volume{145_000, 2900}, n/10)
	add(200_000, 100, "m", 1)
	expect("with a stale rollup", Volume{145_050, 2901}, n/10)
	s.must(New(s.db).ExpireRollups(t.Context(), g.Project, noon.Add(time.Hour)))
	expect("with expired rollups", Volume{145_050, 2901}, n/4)
}

func TestAFilterOnTheLabelsReachesTheDecisionsIndex(t *testing.T) {
	const n = 200_000
	s := rollupScene{t, chtest.DB(t), uuid.New()}
	s.decide(0, n)
	s.must(s.db.Exec(t.Context(), `INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json)
		SELECT ?, toString(number), `+nthID+`, 'true' FROM numbers(100)`, s.project))
	var spent cost
	var found uint64
	s.must(s.db.QueryRow(spent.of(t.Context()), "SELECT count() FROM labeled_decisions WHERE project_id = ? AND ts < toDateTime(?)",
		s.project, noon.Unix()+50).Scan(&found))
	if found != 50 || spent.rows > n/10 {
		t.Errorf("found %d by reading %d rows", found, spent.rows)
	}
}
