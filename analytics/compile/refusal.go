package compile

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/stats"
)

const (
	wantedPower  = 0.8 // the chance of passing with the labels that a refusal asks for
	loosestAlpha = 0.5 // that a refusal offers
)

// refuse explains why no threshold passed, and what to do next.
func (s *study) refuse(ctx context.Context, t test, segments []segment) error {
	have, total := s.items.Labeled(), s.items.Len()
	need, possible := s.labelsNeeded(ctx, t, segments)
	looser := s.tightestAlpha(ctx, t, segments)
	if err := ctx.Err(); err != nil {
		return err
	}

	advice := looser
	if have < total {
		advice += fmt.Sprintf(" %d of the %d decisions in the sample have no label, and each counts as wrong when a rule fires on it.", total-have, total)
	}
	if effect := s.effectAtStarts(t, segments); effect >= 1.05 {
		advice += fmt.Sprintf(" Decisions that share a session or an external_ref may fail together, so here %.1f of them count as one.", effect)
	}
	if possible {
		return &NotEnoughLabelsError{Have: have, Need: need, Detail: fmt.Sprintf(
			"Certifying %s takes about %d labels, which is %d more, if the error rates seen so far hold.%s", Percent(t.alpha), need, need-have, advice)}
	}
	// So few labels cannot condemn a model either.
	if fewest := t.fewest(s.level(segments)); float64(have) < fewest {
		need = int(min(fewest, labeled.MaxItems))
		detail := fmt.Sprintf("Certifying %s takes at least %d labels, which is %d more.", Percent(t.alpha), need, need-have)
		if have > 0 {
			detail += " If the error rates seen so far hold, no number will do."
		}
		return &NotEnoughLabelsError{Have: have, Need: need, Detail: detail + advice}
	}
	if t.procedure == inSeries && t.metric != missRate {
		advice += " A series of refits tests only rules that fire on a fifth of the cases or more, and a single compile tries stricter ones too."
	}
	if looser == "" {
		advice += fmt.Sprintf(" No alpha up to %v passes either: check the question's actions, and that the labels belong to these answers, or try another model.", loosestAlpha)
	}
	return &InfeasibleError{Constraint: "alpha", Detail: fmt.Sprintf(
		"The model's surest answers are wrong too often to certify %s: if the error rates seen so far hold, no number of labels will do.%s", Percent(t.alpha), advice)}
}

// effectAtStarts returns the largest design effect that a walk begins with.
func (s *study) effectAtStarts(t test, segments []segment) float64 {
	effect := 1.0
	for _, seg := range segments {
		for _, c := range seg.curves[:s.certified] {
			effect = max(effect, c.effect)
			for _, start := range t.withStarts(c, t.candidates(c), s.level(segments), 1) {
				if start.share > 0 {
					effect = max(effect, start.effect())
				}
			}
		}
	}
	return effect
}

// refuseToBegin explains that a series waits until it has a number of items.
func (s *study) refuseToBegin(ctx context.Context, t test, own []string, items int) error {
	segments := s.divide(own)
	have := s.items.Labeled()
	need, _ := s.labelsNeeded(ctx, t, segments)
	need = max(need, have+items-s.items.Len())
	if err := ctx.Err(); err != nil {
		return err
	}
	return &NotEnoughLabelsError{Have: have, Need: need, Detail: fmt.Sprintf(
		"A series of refits at %s takes about %d labels, which is %d more.", Percent(t.alpha), need, need-have)}
}

// labelsNeeded returns the number of labels with which some rule would pass
// four times in five. It is not ok if no sample is large enough.
func (s *study) labelsNeeded(ctx context.Context, t test, segments []segment) (need int, ok bool) {
	have, level := s.items.Labeled(), s.level(segments)
	if have == 0 {
		return 0, false
	}
	enough := func(labels int) bool {
		for _, seg := range segments {
			for _, c := range seg.curves[:s.certified] {
				if ctx.Err() != nil || t.power(c, level, float64(labels)/float64(have)) >= wantedPower {
					return true
				}
			}
		}
		return false
	}
	most := labeled.MaxItems * have / s.items.Len()
	for lo := have; lo < most; lo *= 2 {
		if hi := min(2*lo, most); enough(hi) {
			return lo + 1 + sort.Search(hi-lo-1, func(i int) bool { return enough(lo + 1 + i) }), true
		}
	}
	return 0, false
}

// power returns the chance that the rule passes on a sample scale times as
// large, with the same error rates. Nothing passes unless a start does, and the
// starts rise and fall together, so it is that of the likeliest one.
func (t test) power(c *curve, level, scale float64) (power float64) {
	for _, start := range t.withStarts(c, t.candidates(c), level, scale) {
		if start.share == 0 || c.withinLimits([]cut{start.cut}) == nil {
			continue
		}
		seen := float64(max(t.trials(start.cut), 1)) // with no bad case yet, the next label may be one
		trials := math.Floor(seen*scale/start.effect() + rounding)
		power = max(power, stats.BinomialAtMost(t.allowed(trials, start.share*level), trials, float64(start.wrong)/seen))
	}
	return power
}

// tightestAlpha names the strictest target of two digits that these labels certify.
func (s *study) tightestAlpha(ctx context.Context, t test, segments []segment) string {
	alphas := roundAlphasAbove(t.alpha)
	automates := func(i int) float64 {
		t.alpha = alphas[i]
		// A looser target gives more values a segment.
		if own := s.ownSegments(t); len(own) != len(segments)-1 {
			segments = s.divide(own)
		}
		menus, _ := s.menus(ctx, segments, t.passed) // the caller looks at ctx
		_, escalated, total := chooseEach(menus, 1, nil)
		return ratio(total-escalated, total)
	}
	tightest := sort.Search(len(alphas), func(i int) bool { return ctx.Err() != nil || automates(i) > 0 })

	// The starts move with alpha, so one may pass a little below another that fails.
	const lookBelow = 12
	for i := tightest - 2; i >= max(tightest-lookBelow, 0) && ctx.Err() == nil; i-- {
		if automates(i) > 0 {
			tightest = i
		}
	}
	if tightest == len(alphas) {
		return ""
	}
	return fmt.Sprintf(" With these labels, %s (alpha %v) can be certified, and would automate about %.0f%% of cases.",
		Percent(alphas[tightest]), alphas[tightest], max(100*automates(tightest), 1))
}

// roundAlphasAbove returns the numbers of two digits above alpha, up to loosestAlpha, rising.
func roundAlphasAbove(alpha float64) (alphas []float64) {
	for unit := 100.0; 99/unit > alpha; unit *= 10 {
		for digits := 99.0; digits >= 10 && digits/unit > alpha; digits-- {
			if digits/unit <= loosestAlpha {
				alphas = append(alphas, digits/unit)
			}
		}
	}
	slices.Reverse(alphas)
	return alphas
}
