package eval

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

func TestAQuestionKeepsItsIDInEveryFormatThatCanSayIt(t *testing.T) {
	const all = "systemone openai-decisions sglang"
	for request, want := range map[string]string{
		`{"questions": {"q": {"type": "noul"}}}`: all,
		`{"system": "<b>", "temperature": 0, "questions": {"q": {"type": "noul", "instructions": {"a": 1}}}}`:   all,
		`{"questions": {"q": {"type": "noul", "instructions": "?", "criteria": {"true": "It is"}}}}`:            "systemone sglang",
		`{"questions": {"q": {"type": "choice", "instructions": "?", "criteria": {"z": "Last", "a": null}}}}`:   all,
		`{"questions": {"q": {"type": "choice", "instructions": "?", "options": [true, false]}}}`:               all,
		`{"questions": {"q": {"type": "score", "instructions": "?", "criteria": ["low", {"is": "high"}]}}}`:     all,
		`{"model": "m", "input": {"questions": {"q": {"type": "boolean", "criteria": {"false": "It isn't"}}}}}`: "systemone sglang",
	} {
		var r wire.Request
		if err := r.Read(wire.SystemOne, []byte(request)); err != nil {
			t.Fatal(err)
		}
		asked, err := r.Asked()
		if err != nil {
			t.Fatal(err)
		}
		for _, template := range [][]byte{nil, []byte(request)} {
			w := Wording{Question: asked[0].Question, Name: "q", Template: template}
			var got []string
			for _, format := range []wire.Format{wire.SystemOne, wire.OpenAIDecisions, wire.SGLang} {
				f, err := w.formFor(format, "other")
				if err != nil {
					continue
				}
				got = append(got, string(format))
				body := f.with([]byte(`{"n":1}`))
				if r.Read(format, body) != nil || string(r.State) != `{"n":1}` || string(r.Model) != "other" || !w.isAskedBy(format, body) {
					t.Errorf("%s became %s", request, body)
				}
				if format == wire.SystemOne && template != nil && strings.Contains(request, "boolean") != strings.Contains(string(body), "boolean") {
					t.Errorf("%s lost its spelling: %s", request, body)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s can be put in %v, want %s", request, got, want)
			}
		}
	}
}

func TestTwoRequestsDoNotAskAboutOneState(t *testing.T) {
	var ts turns
	a, b := subject{question: "a"}, subject{question: "b"}
	_, release := ts.take(uuid.Nil, []subject{a})
	if mine, _ := ts.take(uuid.Nil, []subject{a, b}); mine[a] || !mine[b] {
		t.Errorf("the second request holds %v", mine)
	}
	release()
	if mine, _ := ts.take(uuid.Nil, []subject{a, b}); !mine[a] || mine[b] {
		t.Errorf("the third request holds %v", mine)
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "NaN": 0, "600": 10 * time.Minute, "1e30": time.Hour,
		time.Now().Add(20 * time.Minute).UTC().Format(http.TimeFormat): 20 * time.Minute,
	} {
		var ts turns
		ts.rest(line{}, header)
		if got := ts.wait(line{}).Round(10 * time.Minute); got != want {
			t.Errorf("%q: waits %v, want %v", header, got, want)
		}
	}
}
