package dataset_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

type (
	settings = dataset.AnswerSettings
	common   = dataset.Settings
)

func flags(s sheet.Setting) string { return "--" + string(s) }

func ask(t *testing.T, question string) *wire.Question {
	t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q": {"instructions": "Which?", `+question+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	return asked[0].Question
}

// each reads a file, and gives what show makes of its rows.
func each(t *testing.T, file string, s settings, show func(*wire.Question, *dataset.Answer) string) (string, dataset.Reading, error) {
	t.Helper()
	s.Name, s.Names = "q", flags
	f, err := dataset.OpenAnswers(t.Context(), strings.NewReader(file), s)
	if err != nil {
		return "", dataset.Reading{}, err
	}
	defer f.Close()
	var rows []string
	err = f.Each(t.Context(), func(a *dataset.Answer) error {
		rows = append(rows, show(f.Question, a))
		return nil
	})
	return strings.Join(rows, "; "), f.Reading(), err
}

// read gives each row as its answers, their probabilities and its label.
func read(t *testing.T, file string, s settings) (string, dataset.Reading, error) {
	t.Helper()
	s.Model = cmp.Or(s.Model, "m")
	return each(t, file, s, func(q *wire.Question, a *dataset.Answer) (row string) {
		for i, p := range a.Probabilities {
			row += fmt.Sprintf("%s=%.4g ", q.Label(i), p)
		}
		return row + a.Label.JSON()
	})
}

type example struct {
	name, file string
	settings   settings
}

func TestWaysToWriteAChoice(t *testing.T) {
	const want = `owl=0.7 cat=0.2 dog=0.1 "owl"; owl=0.1 cat=0.3 dog=0.6 "dog"`
	listed := settings{Settings: common{Options: []string{"owl", "cat", "dog"}}}
	const one, two = `"owl": 0.7, "cat": 0.2, "dog": 0.1`, `"dog": 0.6, "owl": 0.1, "cat": 0.3`
	for _, e := range []example{
		{name: "plain", file: "label,owl,cat,dog\nowl,0.7,0.2,0.1\nDog,0.1,0.3,0.6"},
		{name: "remarks", file: "id,owl,note,cat,dog,y_true,confidence,ok\n7,0.7,fine,0.2,0.1,owl,0.7,1\n8,0.1,,0.3,0.6,dog,0.6,1"},
		{name: "another number", file: "share,owl,cat,dog,actual\n0.4,0.7,0.2,0.1,owl\n0.9,0.1,0.3,0.6,dog"},
		{name: "prefix", file: "target,prob_owl,prob_cat,prob_dog\nowl,0.7,0.2,0.1\ndog,0.1,0.3,0.6"},
		{name: "suffix", file: "truth,owl score,cat score,dog score\nowl,0.7,0.2,0.1\ndog,0.1,0.3,0.6"},
		{name: "brackets", file: "label,P(owl),P(cat),P(dog)\nowl,0.7,0.2,0.1\ndog,0.1,0.3,0.6"},
		{name: "indexes", file: "label,owl,cat,dog\n0.0,0.7,0.2,0.1\n2.0,0.1,0.3,0.6"},
		{name: "indexes from 1", file: "label,.pred_owl,.pred_cat,.pred_dog\n1,0.7,0.2,0.1\n3,0.1,0.3,0.6"},
		{name: "columns from 1", file: "label,V1,V2,V3\n1,0.7,0.2,0.1\n3,0.1,0.3,0.6", settings: listed},
		{name: "one-hot", file: "p_owl,p_cat,p_dog,label_dog,label_owl\n0.7,0.2,0.1,False,True\n0.1,0.3,0.6,True,False"},
		{name: "bare one-hot", file: "cat,dog,owl,p_owl,p_cat,p_dog\n0,0,1,0.7,0.2,0.1\n0,1,0,0.1,0.3,0.6"},
		{name: "one-hot beside a label", file: "label,cat,dog,owl,p_owl,p_cat,p_dog\nowl,0,0,1,0.7,0.2,0.1\ndog,0,1,0,0.1,0.3,0.6"},
		{name: "one-hot list", file: "label,owl,cat,dog\n[1 0 0],0.7,0.2,0.1\n[0. 0. 1.],0.1,0.3,0.6"},
		{name: "object", file: `{"label": "owl", "probs": {` + one + `}, "usage": {"in": 5, "out": 1}}` + "\n" + `{"label": "dog", "probs": {` + two + `}}`},
		{name: "zero-shot", file: `{"truth": "owl", "labels": ["owl", "cat", "dog"], "scores": [0.7, 0.2, 0.1]}
			{"truth": "dog", "labels": ["dog", "cat", "owl"], "scores": [0.6, 0.3, 0.1]}`},
		{name: "pipeline in CSV", file: `label;out
			owl;[[{'label': 'owl', 'score': 0.7}, {'label': 'cat', 'score': 0.2}, {'label': 'dog', 'score': 0.1}]]
			dog;[[{'label': 'dog', 'score': 0.6}, {'label': 'cat', 'score': 0.3}, {'label': 'owl', 'score': 0.1}]]`},
		{name: "wrapped replies", file: `{"label": "owl", "reply": {"result": {"answers": {"x": {"type": "noul", "noul": 1}, "q": {"kind": "choice", "probabilities": {` + one + `}}}}}}
			{"label": "dog", "reply": {"answers": {"q": {"type": "choice", "probabilities": {` + two + `}}}}}`},
		{name: "OpenAI's replies", file: `{"label": "owl", "answers": [{"name": "pet", "type": "choice", "probabilities": [{"value": "owl", "probability": 0.7}, {"value": "cat", "probability": 0.2}, {"value": "dog", "probability": 0.1}]}]}
			{"label": "cat", "answers": [{"name": "pet", "type": "refusal"}]}
			{"label": "dog", "answers": [{"name": "pet", "type": "choice", "probabilities": [{"value": "dog", "probability": 0.6}, {"value": "cat", "probability": 0.3}, {"value": "owl", "probability": 0.1}]}]}`},
		{"numbered columns", "y_true,prob_2,prob_0,prob_1\n0,0.1,0.7,0.2\n2,0.6,0.1,0.3", listed},
		{"a bare list", "y_true,probs\nowl,[0.7 0.2 0.1]\ndog,[0.1 0.3 0.6]", listed},
		{"indexes in another order", "label,dog,cat,owl\n0,0.1,0.2,0.7\n2,0.6,0.3,0.1", listed},
		{"two sets", "label,a_owl,a_cat,a_dog,b_owl,b_cat,b_dog\nowl,0.1,0.1,0.8,0.7,0.2,0.1\ndog,0.1,0.1,0.8,0.1,0.3,0.6", settings{Prefix: "b_"}},
		{"logits", "label,logit_owl,logit_cat,logit_dog\nowl,1.94591,0.693147,0\ndog,-1,0.098612,0.791759", settings{Logits: true}},
	} {
		for _, q := range []*wire.Question{nil, ask(t, `"type": "choice", "options": ["owl", "cat", "dog"]`)} {
			e.settings.Question = q
			if got, _, err := read(t, e.file, e.settings); got != want || err != nil {
				t.Errorf("%s, with a known question %t: got %s, %v", e.name, q != nil, got, err)
			}
		}
	}
}

func TestWaysToWriteYesOrNo(t *testing.T) {
	const want = "true=0.9 true; true=0.2 false; true=0.6 null"
	spam := settings{Settings: common{Positive: "spam"}}
	for _, e := range []example{
		{name: "plain", file: "p,label\n0.9,yes\n20%,0.0\n0.6,NA"},
		{name: "scikit-learn", file: "y_true,y_pred,y_prob\n1,1,0.9\n0,0,0.2\n,1,0.6"},
		{name: "both classes", file: "y_test,proba_0,proba_1\n1,0.1,0.9\n0,0.8,0.2\nnan,0.4,0.6"},
		{name: "that of no", file: "label,p_no\nyes,0.1\nno,0.8\n,0.4"},
		{name: "fitted", file: "y,.fitted\nTRUE,0.9\nFALSE,0.2\nNA,0.6"},
		{name: "pick", file: "label,predicted,confidence\n1,1,0.9\n0,0,0.8\n,1,0.6"},
		{name: "pick by its numbers", file: "label,pred,prob\n1,1,0.9\n0,0,0.8\n,1,0.6"},
		{name: "replies", file: `{"label": true, "answers": {"q": {"type": "boolean", "probability": 0.9}}}
			{"label": false, "answers": {"q": {"type": "yes_no", "probabilities": {"yes": 0.2, "no": 0.8}}}}
			{"answers": [{"name": "q", "type": "predicate", "probability": 0.6}]}`},
		{"words", "p,label\n0.9,Spam\n0.2,ham\n0.6,", spam},
		{"two columns", "ham,spam,label\n0.1,0.9,spam\n0.8,0.2,ham\n0.4,0.6,", spam},
		{"the other's column", "prob_ham,label\n0.1,spam\n0.8,ham\n0.4,", spam},
		{"a pipeline's first", "truth,label,score\nspam,spam,0.9\nham,ham,0.8\n,spam,0.6", spam},
		{"signs", "p,label\n0.9,1\n0.2,-1\n0.6,", settings{Settings: common{Positive: "1"}}},
		{"reversed", "p,label\n0.9,0\n0.2,1\n0.6,", settings{Settings: common{Positive: "0"}}},
		{"log odds", "logit,label\n2.197225,1\n-1.386294,0\n0.405465,", settings{Logits: true}},
	} {
		for _, q := range []*wire.Question{nil, ask(t, `"type": "noul"`)} {
			e.settings.Question = q
			if got, _, err := read(t, e.file, e.settings); got != want || err != nil {
				t.Errorf("%s, with a known question %t: got %s, %v", e.name, q != nil, got, err)
			}
		}
	}
}

func TestOtherReadings(t *testing.T) {
	pets, risk := ask(t, `"type": "choice", "options": ["owl", "cat", "dog"]`), ask(t, `"type": "score", "criteria": ["low", "mid", "high"]`)
	for _, tt := range []struct {
		file     string
		settings settings
		want     string
	}{
		{"label,card_lost,card_stolen\ncard_lost,0.6,0.4", settings{}, `card_lost=0.6 card_stolen=0.4 "card_lost"`},
		{"label,cost,model,None\nNone,0.1,0.2,0.7\ncost,0.8,0.1,0.1", settings{}, `cost=0.1 model=0.2 None=0.7 "None"; cost=0.8 model=0.1 None=0.1 "cost"`},
		{"label,a,b\na,1.00001,0.00001", settings{}, `a=1 b=1e-05 "a"`},
		{"label,a,b,c\na,0.33,0.33,0.33", settings{}, `a=0.3333 b=0.3333 c=0.3333 "a"`},
		{"label,pred,confidence\ncat,dog,0.5", settings{Question: pets}, `owl=0.25 cat=0.25 dog=0.5 "cat"`},
		{`{"label": "cat", "out": [{"label": "dog", "score": 0.8}]}`, settings{Question: pets}, `owl=0.1 cat=0.1 dog=0.8 "cat"`},
		{"label,owl,cat\nemu,0.5,0.5\nNA,0.5,0.5", settings{Question: pets.Family()}, `owl=0.5 cat=0.5 "emu"; owl=0.5 cat=0.5 null`},
		{"label,high,mid,low\n0,0.1,0.2,0.7\nhigh,0.7,0.2,0.1", settings{Question: risk}, `0=0.7 1=0.2 2=0.1 0; 0=0.1 1=0.2 2=0.7 2`},
		{"label,1,2,3\n1,0.7,0.2,0.1", settings{Type: wire.Score}, `0=0.7 1=0.2 2=0.1 0`},
		{`{"label": "mid", "answers": {"q": {"type": "score", "legend": {"0": "low", "1": "mid"}, "probabilities": {"1": 0.8, "0": 0.2}}}}`, settings{}, `0=0.2 1=0.8 1`},
	} {
		if got, _, err := read(t, tt.file, tt.settings); got != tt.want || err != nil {
			t.Errorf("%q: got %s, %v, want %s", tt.file, got, err, tt.want)
		}
	}
}

func TestTwoReadingsNameTheSetting(t *testing.T) {
	pets := settings{Question: ask(t, `"type": "choice", "options": ["owl", "cat", "dog"]`)}
	for _, tt := range []struct {
		file     string
		settings settings
		want     string
	}{
		{"p,label\n0.9,spam\n0.1,ham", settings{}, "--positive"},
		{"p,label\n0.9,2\n0.1,1", settings{}, "--positive"},
		{"p,label\n0.9,spam\n0.1,ham", settings{Settings: common{Positive: "scam"}}, `--positive is "scam"`},
		{"p,label\n0.9,spam\n0.1,ham\n0.1,ham\n0.9,spma", settings{Settings: common{Positive: "spam"}}, `line 5, column 2 ("label"): "spma"`},
		{"ham,spam,label\n0.1,0.9,spam", settings{Question: ask(t, `"type": "noul"`)}, "--positive"},
		{"label,p\nowl,0.9", settings{Question: ask(t, `"type": "choice", "options": ["owl", "cat"]`)}, "--positive"},
		{"y_true,truth,p\n1,0,0.9", settings{}, "--label-column"},
		{"label,prob,score\n1,0.9,0.3", settings{}, "--p-column"},
		{"label,confidence\n1,0.9", settings{}, "--pick-column"},
		{"label,pred,prob\n1,1,0.9\n0,0,0.6", settings{}, "--pick-column"},
		{"label,pred,confidence\na,a,0.9\nb,b,0.4", settings{Settings: common{SkipBadRows: true}}, "--options"},
		{"label,a_x,a_z,b_x,b_z\nx,0.9,0.1,0.8,0.2", settings{}, "--prefix"},
		{"label,owl,cat,dog\n1,0.7,0.2,0.1\n2,0.7,0.2,0.1", settings{}, "--count-from"},
		{"label,p0,p1,p2\nowl,0.7,0.2,0.1", settings{}, "--options"},
		{"label,p0,p1,p2\n0,0.7,0.2,0.1", pets, "--options"},
		{`{"label": 0, "probs": {"owl": 0.7, "cat": 0.2, "dog": 0.1}}`, pets, "--options"},
		{`{"label": 1, "answers": {"a": {"noul": 1}, "b": {"noul": 0}}}`, settings{}, "--answer"},
		{"label,a,b\na,2.5,-0.5", settings{}, "--logits"},
		{"label,a,b\na,0.7,0.3", settings{Logits: true}, "leave out --logits"},
		{"label,p,model\n1,0.9,a\n0,0.1,b", settings{}, "leave out --model"},
		{"label,p\n1,0.9\n0,nan", settings{}, `line 3, column 2 ("p"): "nan" is not a number (--skip-bad-rows`},
		{"label,p,ts\n1,0.9,01/02/2026", settings{}, "--date-order"},
		{"label,owl,cat,dog,emu\nowl,0.4,0.2,0.1,0.3", pets, "add up to 0.7"},
		{"label,p\ncaf\xe9,0.5", settings{}, "--encoding"},
	} {
		if got, _, err := read(t, tt.file, tt.settings); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%q: got %s, %v, want %s", tt.file, got, err, tt.want)
		}
	}
}

func TestTheReadingSaysWhatWasDone(t *testing.T) {
	const file = "note,p,label,ts\nx,0.9,1,2026-01-02\nx,high,1,2026-01-02\nx,0.4,1,2026-01-02\nx,0.4,0,\nx,0.1,0,2026-01-02,more\nx,0.3,,2026-01-02"
	_, r, err := read(t, file, settings{Settings: common{SkipBadRows: true}})
	if err != nil {
		t.Fatal(err)
	}
	var lines []int
	for _, fault := range r.Faults {
		lines = append(lines, fault.Line)
	}
	got := fmt.Sprint(r.Columns, r.PassedOver, r.Rows, r.Unlabeled, *r.Accuracy, r.BadRows, lines)
	if want := "[{[p] the probability of yes} {[label] the label} {[ts] the time}] [note] 3 1 0.5 3 [3 5 6]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAModelNoBetterThanGuessingIsDoubted(t *testing.T) {
	for name, tt := range map[string]struct {
		chance  func(p float64) float64
		scale   float64
		doubted bool
	}{
		"calibrated": {func(p float64) float64 { return p }, 1, false},
		"rare":       {func(p float64) float64 { return p }, 0.1, false},
		"reversed":   {func(p float64) float64 { return 1 - p }, 1, true},
		"unrelated":  {func(float64) float64 { return 0.05 }, 0.1, true},
	} {
		random, file := rand.New(rand.NewPCG(1, 2)), []byte("p,label")
		for range 2000 {
			p := tt.scale * random.Float64()
			file = fmt.Appendf(file, "\n%g,%t", p, random.Float64() < tt.chance(p))
		}
		if _, r, err := read(t, string(file), settings{}); err != nil || strings.Contains(fmt.Sprint(r.Doubts), "guessing") != tt.doubted {
			t.Errorf("%s: %q, %v", name, r.Doubts, err)
		}
	}
}

func TestDetailsOfTheCall(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	for _, tt := range []struct {
		file     string
		settings settings
		want     string
	}{
		{
			"label,p,model,session_id,trace_id,cost,latency_ms,tag_lang,Sales Team\n1,0.9,a,s1," + strings.ToUpper(trace) + ",$0.01,12.5,de,NA\n0,0.1,b,,,NA,,,",
			settings{TagColumns: []string{"Sales Team"}},
			"a s1 " + trace + " {0.01 true} {12.5 true} [{Sales_Team NA} {lang de}]; b   {0 false} {0 false} []",
		},
		{"label,p,Tag Team,tag-lang,TAG sales area\n1,0.9,web,de,north", settings{Model: "m"}, "m   {0 false} {0 false} [{Team web} {lang de} {sales_area north}]"},
		{"label,p,run,ms,cost\n1,0.9,r,3,high", settings{Model: "m", SessionColumn: "run", LatencyColumn: "ms"}, "m r  {0 false} {3 true} []"},
		{
			`{"label": 1, "tags": {"b": "x", "a": 1}, "model": "j", "answers": {"q": {"noul": 1}, "r": {"noul": 1}}, "usage": {"cost": 0.5}}`,
			settings{},
			"j   {0.25 true} {0 false} [{a 1} {b x}]",
		},
	} {
		got, _, err := each(t, tt.file, tt.settings, func(_ *wire.Question, a *dataset.Answer) string {
			return fmt.Sprintf("%s %s %s %v %v %v", a.Model, a.Session, a.TraceID, a.CostUSD, a.LatencyMS, a.Tags)
		})
		if got != tt.want || err != nil {
			t.Errorf("got %s, %v, want %s", got, err, tt.want)
		}
	}
}

func TestLatenciesWithAMarkForThousands(t *testing.T) {
	for file, want := range map[string]string{
		"p;label;latency_ms\n0,1;no;1.250":                            "1250 []",
		"p;label;latency_ms\n0,1;no;1,250\n0,9;yes;1.001":             "1.25; 1001 []",
		"p\tlabel\tlatency_ms\n0,1\tno\t1.250\n0,9\tyes\t1.250,5":     "1250; 1250.5 []",
		"p;label;latency_ms\n0.1;no;1.250":                            "1.25 []",
		"p,label,latency_ms\n10%,no,1.250":                            "1.25 []",
		"p;label;latency_ms\n0.1;no;1,250\n0.9;yes;7\n0.9;yes;8":      `line 2, column 3 ("latency_ms"): the mark in "1,250" could be`,
		"p;label;latency_ms\n0,1;no;1.250\n0,9;yes;12.5\n0,9;yes;8":   `line 2, column 3 ("latency_ms"): the mark in "1.250" could be`,
		"p;label;latency_ms\n10%;no;1.250\n90%;yes;7\n90%;yes;8":      `line 2, column 3 ("latency_ms"): the mark in "1.250" could be`,
		"p,label,latency_ms\n0.1,no,\"1,250\"\n0.9,yes,7\n0.9,yes,80": `line 2, column 3 ("latency_ms"): the comma in "1,250" could mark`,
		"p,label,latency_ms\n0.1,no,\"1,250\"\n0.9,yes,7": `0; 0 ["latency_ms" was passed over, since too few of its cells can be read as the latency in milliseconds. ` +
			`See line 2, column 3 ("latency_ms"): the comma in "1,250" could mark`,
	} {
		got, r, err := each(t, file, settings{Model: "m"}, func(_ *wire.Question, a *dataset.Answer) string { return fmt.Sprint(a.LatencyMS.Value) })
		if got = fmt.Sprint(got, " ", r.Doubts); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add("label,prob_a,prob_b\n0,0.9,0.1\n1,1,0", false)
	f.Add("label_a,label_b,pred,confidence\n1,0,a,0.9\n0,1,b,0.6", false)
	f.Add("truth;out\na;[{'label': 'a', 'score': 2.5}, {'label': 'b', 'score': 1}]", true)
	f.Add(`{"label": 0, "answers": {"q": {"type": "score", "probabilities": {"0": 1, "1": 0}}}}`, false)
	f.Fuzz(func(t *testing.T, file string, logits bool) {
		_, _, _ = each(t, file, settings{Model: "m", Logits: logits}, func(q *wire.Question, a *dataset.Answer) string {
			_, ok := wire.SumProbabilities(q.Type(), a.Probabilities)
			if !ok || !a.Label.IsZero() && q.Type() != wire.Noul && q.Index(a.Label) < 0 {
				t.Fatalf("%v with %s is no answer to %s", a.Probabilities, a.Label.JSON(), q.Definition())
			}
			return ""
		})
	})
}

func TestAFactorsCodesBesideColumnsOfNoAndYes(t *testing.T) {
	got, _, err := read(t, "truth,no,yes\n2,0.1,0.9\n1,0.8,0.2", settings{Settings: common{Positive: "2"}})
	if err != nil || !strings.Contains(got, "=0.9 true; ") || !strings.HasSuffix(got, "=0.2 false") {
		t.Errorf("got %s, %v", got, err)
	}
}
