package traffic_test

import (
	"bytes"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(c traffic.Case) (state []byte, asked []wire.Asked) {
	var r wire.Request
	if err := r.Read(wire.SystemOne, c.Request); err != nil {
		panic(err)
	}
	return r.State, must(wire.ParseQuestions(wire.SystemOne, r.Questions))
}

func TestACaseDependsOnItsUseSeedAndNumberAlone(t *testing.T) {
	model := must(mock.New(mock.Settings{Seed: 99}))
	seen := map[string]bool{}
	for _, u := range traffic.Uses {
		for i := range 60 {
			seed, n := uint64(i%3), i/3
			c := u.Case(seed, n)
			if again := u.Case(seed, n); !reflect.DeepEqual(c, again) || seen[c.Ref] || seen[string(c.Request)] {
				t.Fatalf("%s changed, or is not the only one of its kind", c.Ref)
			}
			seen[c.Ref], seen[string(c.Request)] = true, true
			state, asked := read(c)
			for j, s := range u.Setups {
				if truth := must(model.Truth(state, asked[j].Question)); asked[j].Name != s.Name || truth != c.Labels[j] {
					t.Errorf("%s: %s is %v, and to the model %s is %v", c.Ref, s.Name, c.Labels[j], asked[j].Name, truth)
				}
			}
		}
	}
}

func TestTheToolsChangeWithinOneFamily(t *testing.T) {
	agent := traffic.Uses[slices.IndexFunc(traffic.Uses, func(u traffic.Use) bool { return u.Name == "agent" })]
	lists, families := map[string]bool{}, map[string]bool{}
	for n := range 200 {
		_, asked := read(agent.Case(1, n))
		lists[asked[0].Question.ID()], families[asked[0].Question.FamilyID()] = true, true
	}
	if len(lists) < 100 || len(families) != 1 {
		t.Errorf("200 cases have %d lists in %d families", len(lists), len(families))
	}
}

// A tally follows how well a model predicts that the first answer is the true one.
type tally struct {
	n, first, right float64
	gaps, variances [5]float64 // by probability
}

func (y *tally) add(q *wire.Question, p []float64, truth wire.Label) {
	bin := min(int(5*p[0]), 4)
	y.n++
	y.gaps[bin] += p[0]
	y.variances[bin] += p[0] * (1 - p[0])
	if truth == traffic.Answers(q)[0] {
		y.first++
		y.gaps[bin]--
	}
	if top, _ := q.Top(p); top == truth {
		y.right++
	}
}

// calibrated reports whether every bin is within four standard errors.
func (y *tally) calibrated() bool {
	for bin, gap := range y.gaps {
		if math.Abs(gap) > 4*math.Sqrt(y.variances[bin]) {
			return false
		}
	}
	return true
}

func measure(t *testing.T, u traffic.Use, s mock.Settings) []tally {
	t.Helper()
	handler, tallies := must(mock.New(s)).Handler(), make([]tally, len(u.Setups))
	for n := range 3000 {
		c, w := u.Case(7, n), httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, traffic.Path, bytes.NewReader(c.Request)))
		_, asked := read(c)
		var reply wire.Reply
		if err := reply.Read(wire.SystemOne, w.Body.Bytes(), asked); err != nil {
			t.Fatalf("%s: %v: %s", c.Ref, err, w.Body)
		}
		for i, answer := range reply.Answers {
			tallies[i].add(asked[i].Question, answer.Probabilities, c.Labels[i])
		}
	}
	return tallies
}

func TestTheModelIsInformedAndCalibrated(t *testing.T) {
	// The accuracies are beyond what knowing the base rates gives.
	want := map[string]struct{ rate, accuracy float64 }{
		"fraud": {0.04, 0.975}, "team": {0.35, 0.8}, "severity": {0.5, 0.8}, "model": {0.55, 0.85},
		"tool": {(1./3 + 1./4 + 1./5) / 3, 0.8}, "safe": {0.85, 0.93}, "intent": {0.3, 0.85},
	}
	for _, u := range traffic.Uses {
		overconfident := measure(t, u, mock.Settings{Miscalibration: 2})
		for i, y := range measure(t, u, mock.Settings{}) {
			name := u.Setups[i].Name
			w := want[name]
			if rate := y.first / y.n; math.Abs(rate-w.rate) > 3*math.Sqrt(w.rate*(1-w.rate)/y.n) || y.right/y.n < w.accuracy {
				t.Errorf("%s: base rate %.3f and accuracy %.3f, want %+v", name, rate, y.right/y.n, w)
			}
			if !y.calibrated() || overconfident[i].calibrated() {
				t.Errorf("%s: the gaps are %.1f, and when overconfident %.1f", name, y.gaps, overconfident[i].gaps)
			}
		}
	}
}
