package mock_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/wire"
)

const (
	choice = `{"q":{"options":["cat","dog","owl"]}}`
	noul   = `{"q":{"type":"noul"}}`
	score  = `{"q":{"type":"score","criteria":["low","mid","high"]}}`
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func request(state, questions string) string {
	return fmt.Sprintf(`{"state":%s,"questions":%s}`, state, questions)
}

func send(m *mock.Model, route, key, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+key)
	m.Handler().ServeHTTP(w, r)
	return w
}

// ask returns the question and its probabilities as the gateway would read them.
func ask(t *testing.T, m *mock.Model, state, questions string) (*wire.Question, []float64) {
	t.Helper()
	f, route, body := wire.SystemOne, "POST /", request(state, questions)
	if questions[0] == '[' {
		f, route, body = wire.OpenAIDecisions, "POST /v1/decisions", strings.Replace(body, "state", "input", 1)
	}
	asked := must(wire.ParseQuestions(f, []byte(questions)))
	w := send(m, route, "", body)
	var reply wire.Reply
	if err := reply.Read(f, w.Body.Bytes(), asked); err != nil || !reply.Answers[0].Valid() {
		t.Fatalf("%s: unreadable reply %s: %v", questions, w.Body, err)
	}
	return asked[0].Question, reply.Answers[0].Probabilities
}

func TestRoutes(t *testing.T) {
	m := must(mock.New(mock.Settings{Key: "k", Version: "v2"}))
	good := request(`"s"`, choice)
	for _, c := range []struct {
		route, key, body string
		status           int
		want             string
	}{
		{"POST /", "k", good, 200, `"model":"v2"`},
		{"POST /v1/systemone", "k", good, 200, `"choice":"`},
		{"POST /v3/compat/v1/systemone", "k", good, 200, `"output_tokens":0`},
		{"POST /", "k", request("null", `{"q":{"type":"bool"}}`), 200, `"type":"bool"`},
		{"GET /health", "", "", 200, `{"status":"ok"}`},
		{"GET /metrics", "k", "", 200, `"requests":4`},
		{"GET /v1/models", "k", "", 200, `"synthetic":true`},
		{"GET /nowhere", "k", "", 404, `{"error":"`},
		{"POST /", "wrong", good, 401, `{"error":"`},
		{"POST /v1/decisions", "", good, 401, `"message":"`},
		{"POST /", "k", "{", 400, `{"error":"`},
		{"POST /", "k", request("1", "{}"), 400, `{"error":"`},
		{"POST /", "k", request("1", `{"q":{"options":["a"]}}`), 400, "2 to 10"},
		{"POST /", "k", request("1", `{"q":{"options":["a","b","c","d","e","f","g","h","i","j","k"]}}`), 400, "2 to 10"},
		{"POST /", "k", request(`"`+strings.Repeat("x", 1<<20)+`"`, choice), 413, "tokens"},
	} {
		if w := send(m, c.route, c.key, c.body); w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %.60s: got %d %s, want %d with %s", c.route, c.body, w.Code, w.Body, c.status, c.want)
		}
	}
}

func TestAnswersDependOnSeedVersionAndState(t *testing.T) {
	for _, questions := range []string{
		choice, noul, score, `{"q":{"type":"boolean"}}`,
		`[{"name":"q","type":"predicate","instructions":"?"}]`,
		`[{"name":"q","type":"choice","choices":[{"value":true},{"value":"true"}]}]`,
		`[{"name":"q","type":"score","levels":[{"label":"low"},{"label":"high"}]}]`,
	} {
		answer := func(s mock.Settings, state string) []float64 {
			s.Drift = 0.5 // Clear cases would all round to certainty.
			_, p := ask(t, must(mock.New(s)), state, questions)
			return p
		}
		const state = `{"a":1,"b":2}`
		p := answer(mock.Settings{}, state)
		if again := answer(mock.Settings{}, `{"b": 2, "a": 1.0}`); !slices.Equal(p, again) {
			t.Errorf("%s: one case gave %v and %v", questions, p, again)
		}
		for name, other := range map[string][]float64{
			"seed":    answer(mock.Settings{Seed: 1}, state),
			"version": answer(mock.Settings{Version: "next"}, state),
			"state":   answer(mock.Settings{}, `"other"`),
		} {
			if slices.Equal(p, other) {
				t.Errorf("%s: the %s changes nothing", questions, name)
			}
		}
	}
}

// measure returns the accuracy and the expected calibration error.
func measure(t *testing.T, s mock.Settings, questions string) (accuracy, ece float64) {
	t.Helper()
	const n = 3000
	m := must(mock.New(s))
	var gaps [5]float64
	for i := range n {
		state := fmt.Sprint(i)
		q, p := ask(t, m, state, questions)
		top, confidence := q.Top(p)
		gap := &gaps[min(int(confidence*5), 4)]
		*gap += confidence / n
		if top == must(m.Truth([]byte(state), q)) {
			*gap -= 1.0 / n
			accuracy += 1.0 / n
		}
	}
	for _, gap := range gaps {
		ece += math.Abs(gap)
	}
	return accuracy, ece
}

func TestCalibration(t *testing.T) {
	for _, c := range []struct {
		questions     string
		settings      mock.Settings
		accuracy, ece [2]float64
	}{
		{choice, mock.Settings{}, [2]float64{0.85, 0.95}, [2]float64{0, 0.015}},
		{noul, mock.Settings{Version: "next"}, [2]float64{0.9, 0.96}, [2]float64{0, 0.015}},
		{score, mock.Settings{Drift: 0.6}, [2]float64{0.55, 0.7}, [2]float64{0, 0.025}},
		{choice, mock.Settings{Miscalibration: 3}, [2]float64{0.85, 0.95}, [2]float64{0.06, 1}},
	} {
		accuracy, ece := measure(t, c.settings, c.questions)
		if accuracy < c.accuracy[0] || accuracy > c.accuracy[1] || ece < c.ece[0] || ece > c.ece[1] {
			t.Errorf("%+v: accuracy %.3f, ECE %.3f", c, accuracy, ece)
		}
	}
}

func TestSettingsChangeWhileServing(t *testing.T) {
	server := must(mock.Start("127.0.0.1:0", mock.Settings{}))
	defer server.Close()
	if err := server.Set(mock.Settings{Drift: math.NaN()}); err == nil {
		t.Error("a drift of NaN was taken")
	}
	const delay, calls = time.Millisecond, 200
	if err := server.Set(mock.Settings{ErrorRate: 0.25, Delay: delay}); err != nil {
		t.Fatal(err)
	}
	start, failed := time.Now(), 0
	for range calls {
		r, err := http.Post(server.URL, "application/json", strings.NewReader(request("1", noul)))
		if err != nil {
			t.Fatal(err)
		}
		r.Body.Close()
		if r.StatusCode == http.StatusInternalServerError {
			failed++
		}
	}
	if took := time.Since(start); failed < 30 || failed > 70 || took < calls*delay || server.Requests() != calls {
		t.Errorf("%d of %d calls failed in %v", failed, server.Requests(), took)
	}
}

func TestReplay(t *testing.T) {
	replay := &mock.Replay{Fold: strings.ToLower, Labels: []string{"dog", ""}, Columns: map[string]*mock.Column{
		"owl": {Values: []float64{0.1, 0.5}}, "dog": {Values: []float64{0.7, 0.25}}, "cat": {Values: []float64{0.2, 0.25}},
	}}
	m := must(mock.New(mock.Settings{Replay: replay}))
	first, second := []float64{0.2, 0.7, 0.1}, []float64{0.25, 0.25, 0.5}
	for _, c := range []struct {
		state string
		want  []float64
		truth wire.Label
	}{
		{`"any"`, first, wire.Label{}},
		{`"row 1"`, first, wire.StringLabel("dog")},
		{`"any"`, second, wire.Label{}},
		{`{"row": 2}`, second, wire.Label{}},
		{`null`, first, wire.Label{}},
	} {
		q, p := ask(t, m, c.state, choice)
		if truth := must(m.Truth([]byte(c.state), q)); !slices.Equal(p, c.want) || truth != c.truth {
			t.Errorf("%s: got %v and %v, want %v and %v", c.state, p, truth, c.want, c.truth)
		}
	}
	for body, want := range map[string]string{request(`"row 3"`, choice): "rows 1 to 2", request("1", noul): "no column"} {
		if w := send(m, "POST /", "", body); w.Code != 400 || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: got %d %s", body, w.Code, w.Body)
		}
	}
}
