package offline_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"

	"trimset.dev/trimset/cmd/trimset/internal/offline"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	definition = `{"schema":"question/1","type":"choice","instructions":"Which?","options":[` +
		`{"value":"a","description":null},{"value":"b","description":null},{"value":"c","description":null}]}`
	asked = `{"question":"q","model_served":"m",`
	good  = asked + `"decision_id":"019B0000-0000-7000-8000-000000000001","probabilities":[0,1,0]}`
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// selecting has a policy for q and for its family that always selects, but for
// the tenant "é".
var selecting = func() *gate.Gate {
	q := must(wire.ParseQuestion([]byte(definition)))
	b := gate.Bundle{Questions: map[string]gate.BundleQuestion{}}
	for name, q := range map[string]*wire.Question{"q": q, "family": q.Family()} {
		p := &gate.Policy{
			QuestionID: q.ID(), Type: wire.Choice, ModelServed: "m", Version: 1, Calibration: gate.Calibration{Method: gate.Identity},
			Segments: &gate.Segments{
				Tag: "tenant", Values: []gate.Segment{{Value: "é"}},
				Rest: []gate.Rule{{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast}},
			},
		}
		must(0, p.Seal())
		b.Questions[name] = gate.BundleQuestion{QuestionID: q.ID(), Definition: q}
		b.Policies = append(b.Policies, gate.BundlePolicy{Policy: p})
	}
	must(0, b.Seal())
	return must(gate.Load(must(json.Marshal(b)), nil))
}()

func run(in string) (string, error) {
	var out strings.Builder
	err := offline.Run(&out, io.Discard, strings.NewReader(in), selecting, map[string]gate.Action{"q": gate.Block})
	return out.String(), err
}

func TestAPolicyFoundByNameIsOneWarning(t *testing.T) {
	in := asked + `"probabilities":[0,1,0],"question_def":` + definition + "}\n" + good + "\n" + good
	var warnings strings.Builder
	err := offline.Run(io.Discard, &warnings, strings.NewReader(in), selecting, nil)
	if got := warnings.String(); err != nil || strings.Count(got, "\n") != 1 || !strings.Contains(got, "line 2 ") {
		t.Errorf("it warned %q, and failed with %v", got, err)
	}
}

func TestLines(t *testing.T) {
	for line, want := range map[string]string{
		good: "SELECT:b",
		asked + `"probabilities":[0,0,1],"tags":{"a":"b","tenant":"e\u0301"}}`:  "ESCALATE",
		asked + `"probabilities":[0,0,1],"tags":{"tenant":"other"}}`:            "SELECT:c",
		asked + `"probabilities":[0,0,1],"p":null,"decision_id":null,"note":1}`: "SELECT:c",
		asked + `"answer":{"probabilities":{"c":0.33,"b":0.33,"a":0.33}}}`:      "SELECT:a",
		asked + `"probabilities":[0.33,0.33,0.33]}`:                             "BLOCK invalid_probabilities",
		asked + `"p":1}`:                                                                                         "BLOCK invalid_probabilities",
		asked + `"answer":{"type":"refusal"}}`:                                                                   "BLOCK refusal",
		`{"question":"family","answer":{"type":"refusal"}}`:                                                      "ESCALATE refusal",
		`{"question":"q","probabilities":[1,0,0]}`:                                                               "BLOCK model_unknown",
		`{"question":"other","answer":{"noul":1}}`:                                                               "ESCALATE no_policy",
		asked + `"probabilities":[1,0,0],"question_def":` + definition + `}`:                                     "SELECT:a",
		asked + `"p":1,"question_def":{"type":"noul","instructions":"Really?"}}`:                                 "BLOCK question_changed",
		asked + `"probabilities":[0,1],"question_def":{"instructions":"Which?","criteria":{"z":null,"y":null}}}`: "SELECT:y",
		asked + `"probabilities":[0,1],"question_def":{"type":"choice","instructions":"Which?","choices":[{"value":"x"},{"value":true}]}}`: "SELECT:true",
	} {
		var r struct {
			Action, Reason string
			ID             uuid.UUID `json:"decision_id"`
		}
		must(0, json.Unmarshal([]byte(must(run(line))), &r))
		if got := strings.TrimSpace(r.Action + " " + r.Reason); got != want || r.ID.Version() != 7 {
			t.Errorf("%s: got %s with the id %s, want %s", line, got, r.ID, want)
		}
	}
}

func TestBadLineIsNamedAfterEarlierResults(t *testing.T) {
	for line, want := range map[string]string{
		`{"question":`:                                   "one whole JSON object",
		`[1]`:                                            "one JSON object",
		`{"p":1}`:                                        `"question"`,
		`{"question":"caf` + "\xe9" + `"}`:               "not UTF-8",
		`{"question":"q","model_served":1}`:              `"model_served"`,
		asked + `"p":1,"decision_id":"7"}`:               "a UUID",
		asked + `"p":1,"decision_id":7}`:                 "a UUID",
		asked + `"p":1,"tags":{"tenant":7}}`:             `"tags" must be an object of strings`,
		asked + `"p":1,"tags":"tenant=a"}`:               `"tags" must be an object of strings`,
		asked + `"x":1}`:                                 "exactly one",
		asked + `"p":1,"probabilities":[1]}`:             "exactly one",
		asked + `"p":"0.5"}`:                             "a number",
		asked + `"probabilities":[1,null,0]}`:            "list of numbers",
		asked + `"answer":0.5}`:                          "an object",
		asked + `"p":1,"question_def":{"type":"essay"}}`: "question_def",
		strings.Repeat("[", 1e6):                         "nested",
		strings.Repeat(" ", 9<<20):                       "longer than 8 MiB",
	} {
		out, err := run(good + "\n\n" + line + "\n" + good)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "line 3") || !strings.Contains(got, want) || out != must(run(good)) {
			t.Errorf("%.60q: got %q and %q, want %q", line, out, got, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := good + "\n" + good + "\n"
	for name, text := range map[string]string{
		"BOM":         "\uFEFF" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines": "\n \t\n" + good + "\n\r\n" + good,
		"UTF-16 LE":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"UTF-16 BE":   must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		if got, err := run(text); err != nil || got != strings.Repeat(must(run(good)), 2) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAnswersBeforeTheInputEnds(t *testing.T) {
	in, ask := io.Pipe()
	answers, out := io.Pipe()
	go func() { out.CloseWithError(offline.Run(out, io.Discard, in, selecting, nil)) }()
	results := bufio.NewReader(answers)
	for range 3 {
		must(io.WriteString(ask, good+"\n"))
		if got := must(results.ReadString('\n')); !strings.Contains(got, "SELECT:b") {
			t.Fatalf("got %s", got)
		}
	}
	ask.Close()
	if rest, err := io.ReadAll(results); len(rest) > 0 || err != nil {
		t.Errorf("then %q, %v", rest, err)
	}
}

func FuzzRun(f *testing.F) {
	f.Add(good)
	f.Add(asked + `"answer":{"probabilities":{"z":1}},"question_def":{"instructions":"Which?","options":["z"]}}`)
	f.Fuzz(func(t *testing.T, in string) {
		out, _ := run(in)
		for line := range strings.Lines(out) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("wrote %q", line)
			}
		}
	})
}
