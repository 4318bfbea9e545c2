package compile_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A pairWorld is a world in which a worse model answers first.
type pairWorld struct {
	*world
	firsts [][]float64
}

// behind puts a model before w's that mixes its answers with noise.
func behind(w *world) pairWorld {
	p, random := pairWorld{world: w}, rand.New(rand.NewPCG(17, 19))
	for _, answer := range w.answers {
		if w.question.Type() == wire.Noul {
			answer = []float64{1 - answer[0], answer[0]}
		}
		first := slices.Clone(answer)
		var sum float64
		for i := range first {
			first[i] = (first[i] + 1e-6) * softmax([]float64{1.5 * random.NormFloat64(), 0}, 1)[0]
			sum += first[i]
		}
		for i := range first {
			first[i] /= sum
		}
		p.firsts = append(p.firsts, first[len(first)-w.question.Len():])
	}
	return p
}

func (p pairWorld) draw(seed uint64, n int) compile.Input {
	in, random := input(p.question, p.actions), rand.New(rand.NewPCG(seed, 2))
	in.Second = "large"
	for range n {
		i := random.IntN(len(p.answers))
		one := world{answers: p.answers[i : i+1], chances: p.chances[i : i+1]}
		in.Items.Append(labeled.Item{P: p.firsts[i], Second: p.answers[i], Label: one.item(random).Label})
	}
	return in
}

// truth returns a joint policy's largest true risk, the share that it automates, and the share that the first model decides.
func (p pairWorld) truth(policy *gate.Policy) (worst, automated, first float64) {
	second := &gate.Policy{Type: policy.Type, Rules: policy.Second.Rules}
	fired, wrong, each := map[bool]float64{}, map[bool]float64{}, 1/float64(len(p.answers))
	var bad float64
	for i, answer := range p.firsts {
		r := policy.Apply(p.question, answer)
		if r.Action != gate.Escalate {
			first += each
		} else {
			answer = p.answers[i]
			r = second.Apply(p.question, answer)
		}
		chance := 1 - p.chances[i][slices.Index(answer, slices.Max(answer))]
		if policy.Type != wire.Choice {
			chance = p.chanceWrong(i, r)
			bad += p.chanceWrong(i, gate.Result{Action: gate.Accept})
		}
		if r.Action != gate.Escalate {
			automated += each
			fired[r.Action == gate.Block]++
			wrong[r.Action == gate.Block] += chance
		}
	}
	for rule, of := range fired {
		if policy.Target.Metric == "miss_rate" {
			of = bad
		}
		worst = max(worst, wrong[rule]/of)
	}
	return worst, automated, first
}

// experiment returns, in percent, the runs that are over alpha, and the mean shares automated and decided by the first model.
func (p pairWorld) experiment(t *testing.T, runs, labels int, target gate.Target) (over, automated, first float64) {
	t.Helper()
	target.Joint = true
	for seed := range uint64(runs) {
		in := p.draw(seed, labels)
		r, err := compile.Compile(t.Context(), in, target)
		if errors.As(err, new(*compile.InfeasibleError)) || errors.As(err, new(*compile.NotEnoughLabelsError)) {
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		for id, m := range r.Metrics.Tune.Rules {
			if target.Metric != "miss_rate" && m.Fired != r.Guarantee.N[id] {
				t.Fatalf("the gate fires %s on %d items, and %d were tested", id, m.Fired, r.Guarantee.N[id])
			}
		}
		risk, all, own := p.truth(policyOf(t, in, target, r))
		if risk > target.Alpha {
			over += 100 / float64(runs)
		}
		automated, first = automated+100*all/float64(runs), first+100*own/float64(runs)
	}
	t.Logf("%.1f%% of runs over, %.1f%% automated, %.1f%% by the first model", over, automated, first)
	return over, automated, first
}

func TestGuaranteeOfBothStages(t *testing.T) {
	for name, c := range map[string]struct {
		world  *world
		target gate.Target
	}{
		"a choice":        {newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2}), risk("error_budget", 0.05)},
		"two rules":       {newWorld(yesOrNo, highBlocks, temper{sharpness: 1}), risk("error_budget", 0.05)},
		"a rare bad case": {newWorld(yesOrNo, highBlocks, temper{sharpness: 1, rarity: 7}), risk("error_budget", 0.02)},
		"tied answers":    {newWorld(yesOrNo, highBlocks, temper{sharpness: 2, hundredths: true}), risk("false_pass", 0.05)},
		"a miss rate":     {newWorld(yesOrNo, highBlocks, temper{sharpness: 1, rarity: 3}), risk("miss_rate", 0.1)},
		"a score":         {newWorld(levels4, twoLevels, temper{sharpness: 1}), risk("error_budget", 0.1)},
	} {
		t.Run(name, func(t *testing.T) {
			over, automated, first := behind(c.world).experiment(t, trial.Runs(20), 3000, c.target)
			if over > 100*c.target.Delta+1e-9 || first < 15 || automated < first {
				t.Error("the bound must hold, and the first model must take a part")
			}
		})
	}
}

func TestGuaranteeOfTwoRealModels(t *testing.T) {
	p := pairWorld{world: realWorld(t, "cifar10-vgg"), firsts: realWorld(t, "cifar10-second").answers}
	target := risk("error_budget", 0.02)
	over, automated, first := p.experiment(t, trial.Runs(0), 2000, target)
	expectWithinTwoPoints(t, "together, the share of runs over alpha", over, 0.7)
	expectWithinTwoPoints(t, "together, the share automated", automated, 83.2)
	expectWithinTwoPoints(t, "together, the first model's share", first, 70.1)

	agreement := &world{question: p.question, answers: p.firsts}
	for _, answer := range p.answers {
		chances := make([]float64, len(answer))
		chances[slices.Index(answer, slices.Max(answer))] = 1
		agreement.chances = append(agreement.chances, chances)
	}
	f := agreement.experiment(t, 2000, target, certifying)
	expectWithinTwoPoints(t, "with no labels, the share of runs over alpha", f.over, 2.2)
	expectWithinTwoPoints(t, "with no labels, the first model's share", f.automated, 91.9)
}

func TestTheFirstStageHoldsAlone(t *testing.T) {
	// The first model is wrong on one in six, however sure it is, and the second never.
	in := input(yesOrNo, highBlocks)
	in.Second = "large"
	for i := range 3000 {
		bad := i%6 == 0
		in.Items.Append(labeled.Item{P: []float64{float64(i) / 1e4}, Second: []float64{map[bool]float64{true: 0.9, false: float64(i) / 1e4}[bad]}, Label: map[bool]int{true: 1}[bad]})
	}
	target := risk("false_pass", 0.12)
	target.Joint = true
	if p := compiled(t, in, target); len(p.Rules) > 0 || len(p.Second.Rules) == 0 {
		t.Errorf("the first stage has %v, and the second %v", p.Rules, p.Second.Rules)
	}
}

func TestTheStatementsOfACascade(t *testing.T) {
	in := behind(newWorld(yesOrNo, highBlocks, temper{sharpness: 1})).draw(1, 3000)
	joint, against := risk("error_budget", 0.05), risk("error_budget", 0.05)
	joint.Joint, against.Against = true, gate.AgainstCascade
	for words, target := range map[string]gate.Target{
		`over both stages, with "large" as the second model, at most 5%`:                                              joint,
		"For the rest, the second model accepts when P(yes)":                                                          joint,
		`answered otherwise by "large", on traffic like the sample. This is about agreement with that model, and not`: against,
	} {
		if statement := compiled(t, in, target).Guarantee.Statement; !strings.Contains(statement, words) {
			t.Errorf("%q lacks %q", statement, words)
		}
	}
}
