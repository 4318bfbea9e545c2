package wire_test

import (
	"math"
	"slices"
	"testing"

	"trimset.dev/trimset/wire"
)

func TestAnswers(t *testing.T) {
	var (
		noul  = ask(t, wire.SystemOne, `{"q":{"type":"boolean"}}`)[0].Question
		abc   = ask(t, wire.SystemOne, `{"q":{"options":["a","b","é"]}}`)[0].Question
		forty = ask(t, wire.SystemOne, `{"q":{"options":[`+numbered(40, `"%d"`)+`]}}`)[0].Question
		score = ask(t, wire.SystemOne, `{"q":{"type":"score","criteria":["low","high"]}}`)[0].Question
		truth = ask(t, wire.OpenAIDecisions, `[{"type":"choice","choices":[{"value":true},{"value":"true"}]}]`)[0].Question
	)
	for name, c := range map[string]struct {
		q    *wire.Question
		raw  string
		want []float64
	}{
		"noul comes first":          {noul, `{"probabilities":{"true":0.1},"probability":0.2,"noul":0.3}`, []float64{0.3}},
		"then probability":          {noul, `{"noul":null,"probability":0.2,"probabilities":{"true":0.1}}`, []float64{0.2}},
		"then probabilities":        {noul, `{"type":"bool","probabilities":{"false":0.9,"true":0.1}}`, []float64{0.1}},
		"the question's order":      {abc, `{"choice":"a","probabilities":{"e\u0301":0.7,"a":0.1,"b":0.2}}`, []float64{0.1, 0.2, 0.7}},
		"stored as sent":            {abc, `{"probabilities":{"a":0.3333,"b":0.3333,"é":0.3333}}`, []float64{0.3333, 0.3333, 0.3333}},
		"off by the tolerance":      {abc, `{"probabilities":{"a":0.333,"b":0.333,"é":0.333}}`, []float64{0.333, 0.333, 0.333}},
		"hundredths are rescaled":   {abc, `{"probabilities":{"a":0.33,"b":0.33,"é":0.33}}`, []float64{1. / 3, 1. / 3, 1. / 3}},
		"forty that sum to 1.2":     {forty, `{"probabilities":{` + numbered(40, `"%d":0.03`) + `}}`, slices.Repeat([]float64{0.025}, 40)},
		"levels by key":             {score, `{"type":"score","probabilities":{"1":1,"0":0}}`, []float64{0, 1}},
		"levels by index":           {score, `{"probabilities":[{"probability":0.75,"value":1},{"value":0,"probability":0.25}]}`, []float64{0.25, 0.75}},
		"a boolean is not its text": {truth, `{"probabilities":[{"value":"true","probability":0.75},{"value":true,"probability":0.25}]}`, []float64{0.25, 0.75}},

		"too far for rounding":  {abc, `{"probabilities":{"a":0.33,"b":0.33,"é":0.32}}`, nil},
		"not hundredths":        {abc, `{"probabilities":{"a":0.331,"b":0.33,"é":0.33}}`, nil},
		"sums to 1.2":           {abc, `{"probabilities":{"a":0.5,"b":0.6,"é":0.1}}`, nil},
		"an option is missing":  {abc, `{"probabilities":{"a":0.5,"b":0.5}}`, nil},
		"above one":             {score, `{"probabilities":{"0":1.01,"1":0}}`, nil},
		"another type":          {score, `{"type":"choice","probabilities":{"0":1,"1":0}}`, nil},
		"a bad noul is not 0.2": {noul, `{"noul":"yes","probability":0.2}`, nil},
		"not JSON":              {noul, `{"noul":0.5`, nil},
	} {
		got := wire.ParseAnswer(c.q, []byte(c.raw))
		near := slices.EqualFunc(got.Probabilities, c.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-15 })
		if !near || got.Valid() != (c.want != nil) {
			t.Errorf("%s: got %+v, want %v", name, got, c.want)
		}
	}
}

func TestOpenAIReply(t *testing.T) {
	asked := ask(t, wire.OpenAIDecisions, `[{"type":"predicate"},{"type":"other"},{"type":"predicate"},{"type":"predicate"}]`)
	var r wire.Reply
	err := r.Read(wire.OpenAIDecisions, []byte(`{"answers":[{"type":"refusal"},{"type":"other"},{"type":"predicate","probability":1}],
		"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"output_tokens":-1,"cost":0.5}}`), asked)
	if err != nil {
		t.Fatal(err)
	}
	if a := r.Answers; !a[0].Refusal || a[1].Valid() || !slices.Equal(a[2].Probabilities, []float64{1}) || a[3].Valid() {
		t.Errorf("answers = %+v", a)
	}
	if want := (wire.Usage{InputTokens: 9, CachedTokens: 4, OutputTokens: -1, CostUSD: 0.5}); r.Usage != want {
		t.Errorf("usage = %+v, want %+v", r.Usage, want)
	}
}

func TestUnreadableReplies(t *testing.T) {
	asked := ask(t, wire.SystemOne, `{"q":{"type":"noul"}}`)
	for _, body := range []string{``, `[]`, `{"answers":null}`, `{"answers":{"q":{"noul":1}}`, `{"result":{"result":{"result":{"answers":{}}}}}`} {
		if err := new(wire.Reply).Read(wire.SystemOne, []byte(body), asked); err == nil {
			t.Errorf("%s was read", body)
		}
	}
}

func TestTop(t *testing.T) {
	asked := ask(t, wire.SystemOne, `{"n":{"type":"noul"},"c":{"options":["a","b","c"]}}`)
	if label, p := asked[0].Question.Top([]float64{0.25}); label != wire.BoolLabel(false) || p != 0.75 {
		t.Errorf("top of a noul = %v, %v", label, p)
	}
	if label, p := asked[1].Question.Top([]float64{0, 0.4999, 0.4999}); label != wire.StringLabel("b") || p != 0.5 {
		t.Errorf("top of a tie = %v, %v", label, p)
	}
}

func FuzzCall(f *testing.F) {
	formats := []wire.Format{wire.SystemOne, wire.OpenAIDecisions, wire.SGLang}
	f.Add(uint8(0), []byte(referenceRequest), []byte(referenceReply))
	f.Add(uint8(0), []byte(`{"questions":{"a":{"type":"score","criteria":[1,2]},"b":{"type":"noul"}}}`),
		[]byte(`{"result":{"answers":{"b":{"noul":1},"a":{"probabilities":{"0":0.5,"1":0.49}}}}}`))
	f.Add(uint8(1), []byte(`{"input":[{"é":1e3}],"questions":[{"type":"choice","choices":[{"value":true},{"value":"x"}]}]}`),
		[]byte(`{"answers":[{"probabilities":[{"value":true,"probability":1},{"value":"x","probability":0}]}]}`))
	f.Add(uint8(2), []byte(`{"input":"x","temperature":2,"questions":[{"id":"a","type":"yes_no","yes":"y"},{"id":"b","options":[{"name":"x"},"y"]}]}`),
		[]byte(`{"answers":{"b":{"probabilities":{"x":1.0004,"y":0.003}},"a":{"probabilities":{"yes":1}}},"usage":{"prompt_tokens":1}}`))
	f.Add(uint8(0), []byte(`{"model":"m","input":{"instructions":"<a>","images":["x"],"assets":{"<a>":{"part":"p"},"<b>":1},`+
		`"questions":{"q":{"kind":"noul"},"r":{"criteria":["<b>","y"]}}}}`),
		[]byte(`{"answers":{"q":{"kind":"noul","value":0.5}},"providerMetadata":{"gateway":{"cost":"1e-3"}}}`))
	hasher := wire.NewStateHasher([]byte("key"))
	f.Fuzz(func(t *testing.T, choice uint8, requestBody, replyBody []byte) {
		format, parts := formats[choice%3], []wire.Part{{Name: "p"}, {Name: "q"}}[:choice/3%3]
		var request wire.Request
		var reply wire.Reply
		if request.ReadWithParts(format, requestBody, parts, hasher) != nil {
			return
		}
		if sum, err := hasher.Sum(request.StateWithParts()); request.Hashed != (err == nil) || request.StateHash != sum {
			t.Fatalf("the hash is not that of %s: %v", request.StateWithParts(), err)
		}
		asked, err := request.Asked()
		if err != nil || reply.Read(format, replyBody, asked) != nil {
			return
		}
		for i, answer := range reply.Answers {
			q := asked[i].Question
			if q == nil {
				if answer.Valid() {
					t.Fatal("an unreadable question has an answer")
				}
				continue
			}
			if again, err := wire.ParseQuestion([]byte(q.Definition())); err != nil || again.ID() != q.ID() {
				t.Fatalf("%s does not parse back: %v", q.Definition(), err)
			}
			if p := answer.Probabilities; p != nil {
				if _, ok := wire.SumProbabilities(q.Type(), p); !ok || len(p) != q.Len() {
					t.Fatalf("%v passed as an answer to %s", p, q.Definition())
				}
			}
		}
	})
}
