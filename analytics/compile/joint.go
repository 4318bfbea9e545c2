package compile

import (
	"context"
	"errors"
	"slices"
	"sort"

	"trimset.dev/trimset/gate"
)

// firstShares are the parts of the traffic that a joint compile tries leaving to the first model. They share δ.
var firstShares = [...]float64{0, 0.25, 0.5, 0.75}

// cheaperWithin is how much automation is given up for a larger share.
const cheaperWithin = 0.02

// A cascade is the studies of two models on the same items.
type cascade struct {
	first, second *study
	test          test
	whole         []segment // of the first
}

// A stagedCut is a rule in both stages. Either may be the zero cut.
type stagedCut struct {
	both          cut // as it was tested; its threshold means nothing
	first, second cut
}

// A stagedChoice has one for each rule.
type stagedChoice [2]stagedCut

func (c stagedChoice) both() choice   { return choice{c[0].both, c[1].both} }
func (c stagedChoice) first() choice  { return choice{c[0].first, c[1].first} }
func (c stagedChoice) second() choice { return choice{c[0].second, c[1].second} }

// compileJoint certifies the rules of two models as one: the first decides its surest answers, and the second the rest.
func compileJoint(ctx context.Context, first *study) (*Result, error) {
	in, target := first.Input, first.target
	in.Items, in.Fit = first.raw.Seconds(), gate.Calibration{Method: gate.Identity}
	target.Delta /= float64(len(firstShares))
	second, err := newStudy(ctx, in, target)
	switch {
	case err != nil:
		return nil, err
	case second.raw.Len() != first.raw.Len() || !isIdentity(in.Calibration):
		return nil, errors.New("a joint target takes both models' own answers to every item")
	}
	c := cascade{first, second, newTest(target, multiStart), first.divide(nil)}

	var choices [len(firstShares)]stagedChoice
	var most int
	for i, share := range firstShares {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		choices[i] = c.best(c.surest(share))
		most = max(most, choices[i].both().fired())
	}
	if most == 0 {
		return nil, second.refuse(ctx, c.test, second.divide(nil))
	}
	least := max(1, float64(most)-cheaperWithin*float64(first.raw.Len()))
	chosen := len(choices) - 1
	for float64(choices[chosen].both().fired()) < least {
		chosen--
	}
	return c.result(choices[chosen]), nil
}

func (c cascade) level() float64 { return c.second.level(c.whole) }

// surest returns, for each rule, how many of the first model's answers it gets of the surest share.
// No label has a say. A rule that could not reach a start gets none, or its failure would waste the share.
func (c cascade) surest(share float64) (kept [2]int) {
	curves := c.whole[0].curves
	var sureness [2][]float64 // of the answers that lean each rule's way, falling
	for j, cv := range curves {
		for _, p := range cv.points {
			sure := p.scalar
			if cv.rule.Op == gate.Below {
				sure = 1 - sure
			}
			if sure > 0.5 || cv.rule.Action == gate.Select {
				sureness[j] = append(sureness[j], sure)
			}
		}
		if start := c.test.starts(float64(len(cv.points))/cv.effect, c.level())[0]; float64(len(sureness[j])) < start*cv.effect {
			sureness[j] = nil
		}
	}
	for range min(int(share*float64(c.first.raw.Len())), len(sureness[0])+len(sureness[1])) {
		if kept[1] == len(sureness[1]) || kept[0] < len(sureness[0]) && sureness[0][kept[0]] >= sureness[1][kept[1]] {
			kept[0]++
		} else {
			kept[1]++
		}
	}
	for j, cv := range curves { // No threshold parts equal answers.
		if ends := cv.ends[:sort.Search(len(cv.ends), func(i int) bool { return int(cv.ends[i]) > kept[j] })]; len(ends) > 0 {
			kept[j] = int(ends[len(ends)-1])
		} else {
			kept[j] = 0
		}
		if c.test.metric != missRate && float64(kept[j]) < c.test.fewest(c.level())*cv.effect {
			kept[j] = 0 // Too few could not hold alone.
		}
	}
	return kept
}

// best returns the certified choice that automates most when the first model is to keep so many answers.
func (c cascade) best(kept [2]int) (best stagedChoice) {
	stays := make([]bool, c.first.raw.Len())
	for j, cv := range c.whole[0].curves {
		for _, p := range cv.points[:kept[j]] {
			stays[p.item] = true
		}
	}
	options := [2][]stagedCut{{{}}, {{}}}
	for j := range c.whole[0].curves {
		options[j] = append(options[j], c.passed(j, kept[j], stays)...)
	}
	for _, a := range options[0] {
		for _, b := range options[1] {
			// A stricter first stage would send the second answers that it was not tested on.
			one := stagedChoice{a, b}
			tested := one.second().fired() == 0 || one.first().fired() == kept[0]+kept[1]
			if tested && !one.first().overlaps() && !one.second().overlaps() && one.both().fired() > best.both().fired() {
				best = one
			}
		}
	}
	return best
}

// holdsAlone tests the first model's kept answers by themselves, which are all that is decided while the second
// model fails or is another. The other tests come only after it, so it takes nothing of their level.
func (c cascade) holdsAlone(first *curve, kept int) bool {
	if kept == 0 || c.test.metric == missRate { // Accepting less cannot miss more.
		return true
	}
	return c.test.pValue(c.test.effective(first.cut(first.firing(kept)))) <= c.level()
}

// passed tests rule j on one ranking: the first model's kept answers, and then the second's to the items that do not stay.
func (c cascade) passed(j, kept int, stays []bool) (passed []stagedCut) {
	first, ranking := c.whole[0].curves[j], c.second.rankings[j]
	if !c.holdsAlone(first, kept) {
		return nil
	}
	second := c.second.newCurve(ranking, slices.DeleteFunc(slices.Clone(ranking.points), func(p point) bool { return stays[p.item] }))
	both := c.first.newCurve(first.ranking, slices.Concat(first.points[:kept], second.points))
	both.ends = slices.DeleteFunc(slices.Clone(first.ends), func(end int32) bool { return int(end) > kept })
	for _, end := range second.ends {
		both.ends = append(both.ends, int32(kept)+end)
	}
	for _, tested := range c.test.passed(both, c.level()) {
		inFirst, firstOK := first.limitedAt(min(int(tested.fired), kept))
		inSecond, secondOK := second.limitedAt(int(tested.fired) - kept)
		if firstOK && secondOK {
			passed = append(passed, stagedCut{tested, inFirst, inSecond})
		}
	}
	return passed
}

// limitedAt returns the cut that fires on so many items, if a certified rule may have it. For none that is the zero cut.
func (c *curve) limitedAt(fired int) (cut, bool) {
	if fired <= 0 {
		return cut{}, true
	}
	if kept := c.withinLimits([]cut{c.cut(c.firing(fired))}); kept != nil {
		return kept[0], true
	}
	return cut{}, false
}

func (c cascade) result(chosen stagedChoice) *Result {
	s := c.first
	r := &Result{Rules: chosen.first().rules(), Second: &gate.Second{ModelServed: s.Second, Rules: chosen.second().rules()}}
	s.measure(r)
	r.Guarantee = s.guarantee(c.test, []choice{chosen.both()},
		s.spellChoice("The first model", chosen.first())+" "+c.second.spellChoice("For the rest, the second model", chosen.second()))
	r.Warnings = s.warnings(c.whole, []choice{chosen.both()})
	if len(r.Rules) == 0 {
		r.Warnings = append(r.Warnings, "The first model decides nothing, so every call pays for both. Ask the second model alone, or add labels.")
	}
	return r
}
