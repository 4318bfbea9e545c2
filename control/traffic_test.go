package control_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// An answered is a decision to log. Its label may be nil.
type answered struct {
	p       []float64
	label   any
	members []any // of its record
}

// send logs decisions with their labels, and returns their ids. The same name
// and seed give the same ids.
func (g gateway) send(q *wire.Question, name string, seed int, decisions []answered) (ids []uuid.UUID) {
	g.t.Helper()
	post := func(line string, body item) {
		text, err := json.Marshal(body)
		if err != nil {
			g.t.Fatal(err)
		}
		g.call(line, string(text)).is(200)
	}
	for some := range slices.Chunk(decisions, 1000) {
		var records, outcomes []item
		for _, d := range some {
			id := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, name, "/", seed, "/", len(ids)))
			ids = append(ids, id)
			record := changed(item{
				"schema": "record/1", "decision_id": id, "ts": daysAgo(0), "question_id": q.ID(), "question_name": name,
				"type": q.Type(), "model_requested": "zev", "model_served": "zev-1", "probabilities": d.p,
			}, d.members...)
			records = append(records, record)
			if d.label != nil {
				outcomes = append(outcomes, outcomeOf(d.label, "decision_id", id))
			}
		}
		post("POST /v1/decisions:log", item{"records": records, "questions": item{q.ID(): q}})
		if outcomes != nil {
			post("POST /v1/outcomes", item{"outcomes": outcomes})
		}
	}
	return ids
}

// pair returns a choice between a and b.
func pair(instructions string) *wire.Question {
	return parsed(`{"type":"choice","instructions":"` + instructions + `","options":["a","b"]}`)
}

// picks returns n answers that say a, with a top probability from lo to hi. wrong gives the chance of b at each.
func picks(seed uint64, n int, lo, hi float64, wrong func(top float64) float64, members ...any) []answered {
	random, decisions := rand.New(rand.NewPCG(seed, 12)), make([]answered, n)
	for i := range decisions {
		top := lo + (hi-lo)*random.Float64()
		decisions[i] = answered{[]float64{top, 1 - top}, "a", members}
		if random.Float64() < wrong(top) {
			decisions[i].label = "b"
		}
	}
	return decisions
}

func always(chance float64) func(float64) float64 { return func(float64) float64 { return chance } }

func asSaid(top float64) float64 { return 1 - top }

func unlabeled(decisions []answered) []answered {
	for i := range decisions {
		decisions[i].label = nil
	}
	return decisions
}

func target(alpha float64, more ...string) string {
	risk := fmt.Sprintf(`"kind":"risk","metric":"error_budget","alpha":%v,"delta":0.05`, alpha)
	return `"target":{` + strings.Join(append(more, risk), ",") + "}"
}

// inProjects runs tests side by side on one gateway that does jobs and these periodic tasks, each in a project of its own.
func inProjects(t *testing.T, tests map[string]func(gateway), tasks ...string) {
	t.Helper()
	first := start(t, chtest.DB(t))
	first.work(tasks...)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := first.newProject(uuid.NewString())
			g.t = t
			test(g)
		})
	}
}
