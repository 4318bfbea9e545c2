package compile_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func question(spec string) *wire.Question {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+spec+`}`))
	if err != nil {
		panic(err)
	}
	return asked[0].Question
}

var (
	yesOrNo = question(`{"type":"noul"}`)
	oneOf4  = question(`{"options":["a","b","c","d"]}`)
	levels4 = question(`{"type":"score","criteria":["0","1","2","3"]}`)

	identity = gate.Calibration{Method: gate.Identity}

	highBlocks = compile.Actions{HighMeans: "block"}
	twoLevels  = compile.Actions{AcceptBelowLevel: new(2), BlockFromLevel: new(3)}
)

// A world is a finite list of equally likely cases whose chances are known, so
// the true error of a policy is a sum and not an estimate.
type world struct {
	question *wire.Question
	actions  compile.Actions
	chances  [][]float64 // of each class
	answers  [][]float64 // what the model says
}

// A temper is how a model and its cases behave.
type temper struct {
	rarity     float64 // how much less likely, as a logit, each class is than the one before
	sharpness  float64 // above 1 the model is overconfident
	hundredths bool
	certain    float64 // the share of answers that are exactly 1.00
}

func softmax(logits []float64, scale float64) []float64 {
	p, sum := make([]float64, len(logits)), 0.0
	for i, logit := range logits {
		p[i] = math.Exp(scale * logit)
		sum += p[i]
	}
	for i := range p {
		p[i] /= sum
	}
	return p
}

func newWorld(q *wire.Question, actions compile.Actions, m temper) *world {
	w := &world{question: q, actions: actions}
	random := rand.New(rand.NewPCG(11, 13))
	var tops []float64
	for range 20_000 {
		logits := make([]float64, max(q.Len(), 2))
		for i := range logits {
			logits[i] = 3*random.NormFloat64() - m.rarity*float64(i)
		}
		if q.Type() != wire.Noul {
			logits[random.IntN(len(logits))] += 4
		}
		w.chances = append(w.chances, softmax(logits, 1))
		for i := range logits {
			logits[i] += 0.5 * random.NormFloat64()
		}
		answer := softmax(logits, m.sharpness)
		w.answers, tops = append(w.answers, answer), append(tops, slices.Max(answer))
	}
	slices.Sort(tops)
	for i, p := range w.answers {
		largest := slices.Max(p)
		top, rest := slices.Index(p, largest), 0.0
		for j := range p {
			if m.hundredths {
				p[j] = math.Round(100*p[j]) / 100
			}
			if m.certain > 0 && largest >= tops[int((1-m.certain)*float64(len(tops)))] {
				p[j] = 0
			}
			if j != top {
				rest += p[j]
			}
		}
		if p[top] = 1 - rest; q.Type() == wire.Noul {
			w.answers[i] = p[1:]
		}
	}
	return w
}

// item draws a case, and its label by its chances.
func (w *world) item(random *rand.Rand) labeled.Item {
	i, label := random.IntN(len(w.answers)), 0
	for u := random.Float64() - w.chances[i][0]; u >= 0 && label+1 < len(w.chances[i]); u -= w.chances[i][label] {
		label++
	}
	return labeled.Item{P: w.answers[i], Label: label}
}

// draw returns n labelled cases.
func (w *world) draw(seed uint64, n int) compile.Input {
	random, in := rand.New(rand.NewPCG(seed, 1)), input(w.question, w.actions)
	for range n {
		in.Items.Append(w.item(random))
	}
	return in
}

func input(q *wire.Question, a compile.Actions) compile.Input {
	return compile.Input{Question: q, Items: &labeled.Set{Type: q.Type()}, Calibration: identity, Fit: identity, Actions: a}
}

// chanceWrong is the chance that an action on case i is a mistake.
func (w *world) chanceWrong(i int, r gate.Result) float64 {
	chances := w.chances[i]
	from := func(level int) (sum float64) {
		for _, chance := range chances[level:] {
			sum += chance
		}
		return sum
	}
	switch accepted := r.Action == gate.Accept; {
	case w.question.Type() == wire.Choice:
		return 1 - chances[w.question.Index(r.Label)]
	case w.question.Type() == wire.Score && accepted:
		return from(*w.actions.AcceptBelowLevel)
	case w.question.Type() == wire.Score:
		return 1 - from(*w.actions.BlockFromLevel)
	case accepted == (w.actions.HighMeans == "block"):
		return chances[1]
	}
	return chances[0]
}

// truth returns the true risk of each rule, by id, and the share automated.
func (w *world) truth(rules []gate.Rule, calibration gate.Calibration, metric string) (risks map[string]float64, automated float64) {
	policy := &gate.Policy{Type: w.question.Type(), Rules: rules}
	fired, wrong, bad := map[string]float64{}, map[string]float64{}, 0.0
	var calibrated []float64
	for i, answer := range w.answers {
		if metric == "miss_rate" {
			bad += w.chanceWrong(i, gate.Result{Action: gate.Accept})
		}
		calibrated, _ = calibration.Append(calibrated[:0], policy.Type, answer)
		r := policy.Apply(w.question, calibrated)
		id := "select"
		switch r.Action {
		case gate.Escalate:
			continue
		case gate.Accept:
			id = "accept"
		case gate.Block:
			id = "block"
		}
		fired[id]++
		wrong[id] += w.chanceWrong(i, r)
		automated += 1 / float64(len(w.answers))
	}
	risks = map[string]float64{}
	for id := range fired {
		if risks[id] = wrong[id] / fired[id]; metric == "miss_rate" {
			risks[id] = wrong[id] / bad
		}
	}
	return risks, automated
}
