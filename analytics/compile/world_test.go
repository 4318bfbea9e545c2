package compile_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"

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
	repeats  repeats     // nil if each case is decided once
}

// repeats draws how often a case is decided, and gives the mean of that.
type repeats func(random *rand.Rand, wrong bool) (times int, mean float64)

// comeBack has each wrong case decided a Poisson number of times more.
func comeBack(mean float64) repeats {
	return func(random *rand.Rand, wrong bool) (int, float64) {
		if !wrong {
			return 1, 1
		}
		times := 1
		for wait := random.ExpFloat64(); wait < mean; wait += random.ExpFloat64() {
			times++
		}
		return times, 1 + mean
	}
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
	for range 2000 {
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
		p[top] = 1 - rest
		if q.Type() == wire.Noul {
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
	in := input(w.question, w.actions)
	w.addTo(in.Items, rand.New(rand.NewPCG(seed, 1)), n, "")
	return in
}

// addTo appends the decisions of n cases. One that repeats has the same answer and label each time.
func (w *world) addTo(items *labeled.Set, random *rand.Rand, n int, tag string) {
	for range n {
		it, times := w.item(random), 1
		it.Tag = tag
		if w.repeats != nil {
			wrong := it.Label != slices.Index(it.P, slices.Max(it.P))
			if w.question.Type() == wire.Noul {
				wrong = it.Label == 1
			}
			times, _ = w.repeats(random, wrong)
			it.Case = random.Uint64()
		}
		for range times {
			items.Append(it)
		}
	}
}

func input(q *wire.Question, a compile.Actions) compile.Input {
	return compile.Input{Question: q, Items: &labeled.Set{Type: q.Type()}, Calibration: identity, Fit: identity, Actions: a}
}

// chanceWrong is the chance that accepting or blocking case i is a mistake.
func (w *world) chanceWrong(i int, r gate.Result) float64 {
	chances := w.chances[i]
	from := func(level int) (sum float64) {
		for _, chance := range chances[level:] {
			sum += chance
		}
		return sum
	}
	switch accepted := r.Action == gate.Accept; {
	case w.question.Type() == wire.Score && accepted:
		return from(*w.actions.AcceptBelowLevel)
	case w.question.Type() == wire.Score:
		return 1 - from(*w.actions.BlockFromLevel)
	case accepted == (w.actions.HighMeans == "block"):
		return chances[1]
	}
	return chances[0]
}

// truth returns the largest true risk that a policy vouches for among this
// world's decisions, which have a tag, and the share of them that it automates.
func (w *world) truth(policy *gate.Policy, tag string) (worst, automated float64) {
	perRight, perWrong := 1.0, 1.0 // decisions for each case
	if w.repeats != nil {
		random := rand.New(rand.NewPCG(0, 0))
		_, perRight = w.repeats(random, false)
		_, perWrong = w.repeats(random, true)
	}
	type bound struct {
		block  bool
		option wire.Label
	}
	type sums struct{ fired, wrong float64 }
	bounds := map[bound]*sums{}
	var all, bad float64
	for i, answer := range w.answers {
		r := policy.ApplyFor(tag, w.question, answer)
		// A case counts as wrong, and so may come back, if the first rule would be.
		chance := 1 - w.chances[i][slices.Index(answer, slices.Max(answer))]
		if policy.Type != wire.Choice {
			chance = w.chanceWrong(i, gate.Result{Action: gate.Accept})
		}
		decisions := chance*perWrong + (1-chance)*perRight
		all += decisions
		bad += chance * perWrong
		if r.Action == gate.Escalate {
			continue
		}
		automated += decisions
		b, wrong := bound{block: r.Action == gate.Block}, chance*perWrong
		if b.block {
			if _, vouched := policy.Guarantee.N["block"]; !vouched {
				continue
			}
			wrong = w.chanceWrong(i, r) * perRight
		}
		if policy.Type == wire.Choice && policy.Segments == nil &&
			slices.ContainsFunc(policy.Rules[0].PerOption, func(o gate.OptionThreshold) bool { return o.Value == r.Label }) {
			b.option = r.Label
		}
		s := bounds[b]
		if s == nil {
			s = new(sums)
			bounds[b] = s
		}
		s.fired += decisions
		s.wrong += wrong
	}
	for _, s := range bounds {
		if policy.Target.Metric == "miss_rate" {
			s.fired = bad
		}
		worst = max(worst, s.wrong/s.fired)
	}
	return worst, automated / all
}

// policyOf returns what the gate would be given, after checking that it would take it.
func policyOf(tb testing.TB, in compile.Input, target gate.Target, r *compile.Result) *gate.Policy {
	tb.Helper()
	p := &gate.Policy{
		Schema: gate.PolicySchema, QuestionID: in.Question.ID(), ModelServed: "m", Type: in.Question.Type(), Version: 1, FallbackAction: gate.Escalate,
		Calibration: in.Calibration, Rules: r.Rules, Segments: r.Segments, OptionCount: r.OptionCount, OptionActions: r.OptionActions,
		Second: r.Second, Guarantee: r.Guarantee, FitID: &uuid.Max, Target: &target, Metrics: &r.Metrics,
	}
	if err := errors.Join(p.Validate(), p.Fits(in.Question)); err != nil {
		tb.Fatal(err)
	}
	return p
}

// compiled returns the policy for a target, which must not be refused.
func compiled(tb testing.TB, in compile.Input, target gate.Target) *gate.Policy {
	tb.Helper()
	r, err := compile.Compile(tb.Context(), in, target)
	if err != nil {
		tb.Fatal(err)
	}
	return policyOf(tb, in, target, r)
}
