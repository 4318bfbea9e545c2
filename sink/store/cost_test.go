package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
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
	var mu sync.Mutex // A reader may run two queries at once.
	return clickhouse.Context(ctx,
		clickhouse.WithProgress(func(p *clickhouse.Progress) {
			mu.Lock()
			defer mu.Unlock()
			c.rows += p.Rows
			c.bytes += p.Bytes
		}),
		clickhouse.WithProfileEvents(func(events []clickhouse.ProfileEvent) {
			mu.Lock()
			defer mu.Unlock()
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
					p, err := st.ShadowPairs(ctx, g.Project, Pairing{Question: g.Question, From: now.Add(-time.Hour), To: now, N: decisions})
					return p.Labeled * decisions / shadows, err
				},
			} {
				var spent cost
				n, err := read(spent.of(t.Context()))
				if err != nil || n != decisions || spent.rows == 0 || spent.rows > 15*decisions || spent.joined > 15*decisions {
					t.Errorf("%s has %d with the label, and joined %d rows: %v", reader, n, spent.joined, err)
				}
			}
		})
	}
}

func TestADrawReadsLittleMoreThanItTakes(t *testing.T) {
	const n = 400_000 // ten a second, of which half are the group's
	s := rollupScene{t, chtest.DB(t), uuid.New()}
	g, q := pickGroup(s, false)
	s.must(s.db.Exec(t.Context(), `
		INSERT INTO decision_rows (project_id, ts, decision_id, question_id, family_id, model_requested, model_served, policy_version, audit, probabilities)
		SELECT ?, fromUnixTimestamp64Milli(toInt64(? + 100 * number)), reinterpretAsUUID(number), if(number % 2 = 0, ?, 'other'), if(number % 2 = 0, ?, ''),
			if(number < 360000, 'm', 'import'), 'm', 1, number % 100 = 0, [0.3, 0.7] FROM numbers(?)`, g.Project, noon.UnixMilli(), q.ID(), q.FamilyID(), n))
	st, from, to := New(s.db), noon.Add(-time.Second), noon.Add(24*time.Hour)
	near := func(got uint64, want float64) bool { return math.Abs(float64(got)-want) < 0.15*want }

	var spent cost
	v, err := st.Volume(spent.of(t.Context()), g, from, to)
	if err != nil || !near(v.Decisions, 180_000) || !near(v.Imports, 20_000) || v.Shadows != 0 || v.Audits != 4000 || spent.rows > n/20 {
		t.Errorf("the volume is %+v, from %d rows: %v", v, spent.rows, err)
	}
	draw := func(share float64) (splits []float64, rows uint64) {
		var spent cost
		query := AnswerQuery{Group: g, Kinds: []Kind{Audit, Gated}, From: from, To: to, Share: share, Few: true}
		s.must(st.Answers(spent.of(t.Context()), query, func(a *Answer) { splits = append(splits, a.Split) }))
		return splits, spent.rows
	}
	scanned, _ := draw(CopiedShare * 1.000001)
	copied, _ := draw(CopiedShare)
	if !slices.Equal(scanned, copied) || !near(uint64(len(copied)), n/2*CopiedShare) {
		t.Errorf("the copies give %d answers, and the decisions %d", len(copied), len(scanned))
	}
	if few, rows := draw(0.005); !near(uint64(len(few)), 1000) || rows > 8000 {
		t.Errorf("drew %d answers from %d rows", len(few), rows)
	}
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
