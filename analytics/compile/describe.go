package compile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"trimset.dev/trimset/gate"
)

// segmentsInStatement is how many values a statement spells out, besides the rest.
const segmentsInStatement = 5

// guarantee takes the rules in words, to end the statement with.
func (s *study) guarantee(t test, choices []choice, rules string) gate.Guarantee {
	g := gate.Guarantee{
		Status: gate.Certified, Method: "ltt-binomial/1", Procedure: t.procedure,
		Alpha: s.target.Alpha, Delta: s.target.Delta, N: map[string]int{}, Window: new(s.Window),
		Assumptions: append([]string{"Future cases are drawn independently from the same traffic as the sample."}, s.premises()...),
	}
	if effect := s.largestEffect(choices); effect > 1 {
		g.Assumptions = append(g.Assumptions, fmt.Sprintf("Decisions that share a session or an external_ref may fail together, "+
			"so the counts were divided by a design effect of up to %.2f. That correction is not exact.", math.Ceil(100*effect)/100))
	}
	g.Assumptions = append(g.Assumptions, s.Assumptions...)

	var claims []string
	for i, r := range s.rankings[:s.certified] {
		for _, c := range choices {
			if c[i].curve != nil {
				g.N[r.rule.ID] += t.trials(c[i])
			}
		}
		if g.N[r.rule.ID] > 0 {
			claims = append(claims, s.claim(r.rule))
		}
	}
	confidence := Percent(1 - g.Delta)
	if g.Delta < 1e-9 {
		confidence = fmt.Sprint("1 − ", g.Delta)
	}
	if s.target.Against != "" {
		rules = "This is about agreement with that model, and not about the truth. " + rules
	}
	g.Statement = fmt.Sprintf("With confidence %s, %s%s, on traffic like the sample. %s", confidence, s.scope(), strings.Join(claims, ", and "), rules)
	return g
}

// premises are what a guarantee assumes of the models and the labels.
func (s *study) premises() []string {
	const labels = "The labels are right."
	switch {
	case s.target.Against != "":
		return []string{"The same two models would answer them."}
	case s.target.Joint:
		return []string{"The same two models answer them, and whether the second fails does not depend on the case.", labels}
	}
	return []string{"The same model answers them.", labels}
}

func (s *study) largestEffect(choices []choice) float64 {
	effect := 1.0
	for _, chosen := range choices {
		for _, c := range chosen[:s.certified] {
			if c.curve != nil {
				effect = max(effect, c.effect())
			}
		}
	}
	return effect
}

func (s *study) claim(rule gate.Rule) string {
	switch alpha, agreement := Percent(s.target.Alpha), s.target.Against != ""; {
	case s.target.Metric == missRate && agreement:
		return fmt.Sprintf("at most %s of the cases that %q finds bad are accepted", alpha, s.Second)
	case s.target.Metric == missRate:
		return fmt.Sprintf("at most %s of the bad cases are accepted", alpha)
	case agreement:
		return fmt.Sprintf("at most %s of the cases that the %s rule decides would be answered otherwise by %q", alpha, rule.ID, s.Second)
	default:
		return fmt.Sprintf("at most %s of the cases that the %s rule decides are wrong", alpha, rule.ID)
	}
}

func (s *study) scope() string {
	switch by := s.target.By; {
	case s.target.Joint:
		return fmt.Sprintf("over both stages, with %q as the second model, ", s.Second)
	case by == nil:
		return ""
	case by.Tag == "":
		return "in each segment by option, "
	default:
		return fmt.Sprintf("in each segment by the tag %q, ", by.Tag)
	}
}

// spell gives the rules in the model's own numbers, so that a reader would
// notice a policy that is the wrong way round.
func (s *study) spell(segments []segment, choices []choice) string {
	var sentences []string
	own := len(segments) - 1
	for i, c := range choices {
		subject := "It"
		switch {
		case s.target.By == nil:
		case i == own:
			subject = "For the rest, taken together, it"
		case i == segmentsInStatement:
			sentences = append(sentences, fmt.Sprintf("The policy lists %d more.", own-i))
			continue
		case i > segmentsInStatement:
			continue
		case s.target.By.Tag == "":
			subject = fmt.Sprintf("For %.60q it", s.option(segments[i]).String())
		default:
			subject = fmt.Sprintf("For %.60q it", segments[i].value)
		}
		sentences = append(sentences, s.spellChoice(subject, c))
	}
	return strings.Join(sentences, " ")
}

func (s *study) spellChoice(subject string, c choice) string {
	if c.fired() == 0 {
		return subject + " escalates."
	}
	var sentences []string
	for j, one := range c {
		if one.curve == nil {
			continue
		}
		caveat := ""
		if j >= s.certified {
			caveat = ", with no guarantee"
		}
		sentences = append(sentences, fmt.Sprintf("%s %ss %s%s.", subject, one.curve.rule.ID, s.condition(one), caveat))
		subject = "It"
	}
	return strings.Join(sentences, " ")
}

// condition says when a cut fires.
func (s *study) condition(c cut) string {
	rule, fired := c.curve.rule, c.curve.points[:c.fired]
	scalar := "when P(yes)"
	if level, isScore := rule.Scalar.Level(); isScore {
		scalar = fmt.Sprintf("when P(level %d or above, counting from 0)", level)
	} else if rule.Scalar == gate.ScalarTop {
		scalar = "the likeliest option when its probability"
	}

	bound, last := c.threshold, fired[len(fired)-1].scalar
	endsAtLast := bound == c.curve.edge(last)
	if endsAtLast {
		bound = last
	}
	if !isIdentity(s.Calibration) && rule.Scalar == gate.ScalarP {
		return fmt.Sprintf("%s is %s", scalar, compared(rule.Op, min(rawYes(s.Calibration, c.threshold), 1), endsAtLast))
	}
	comparison := compared(rule.Op, bound, endsAtLast || rounded(bound) == last)
	if isIdentity(s.Calibration) {
		return fmt.Sprintf("%s is %s", scalar, comparison)
	}

	// A temperature reads the whole answer, so no one number of the model's matches the threshold.
	var leastSure float64
	for i, p := range fired {
		raw, _ := s.raw.At(int(p.item))
		if v := rule.Scalar.Read(raw); i == 0 || c.curve.looser(v, leastSure) {
			leastSure = v
		}
	}
	side := "more"
	if rule.Op == gate.Below {
		side = "less"
	}
	return fmt.Sprintf("%s is %s once calibrated (in the sample, the model's own was then %s or %s)",
		scalar, comparison, Threshold(leastSure), side)
}

// compared words a rule's bound. One that is the next float above a round number puts that number
// on the other side than it reads. fires says that the rule is known to fire on the number shown.
func compared(op gate.Op, bound float64, fires bool) string {
	justAbove := bound == math.Nextafter(rounded(bound), 2)
	words := "at least "
	switch {
	case op == gate.Below && (fires || justAbove):
		words = "at most "
	case op == gate.Below:
		words = "below "
	case justAbove && !fires:
		words = "above "
	}
	return words + Threshold(bound)
}

// rounded returns a probability as Threshold shows it.
func rounded(p float64) float64 {
	shown, _ := strconv.ParseFloat(Threshold(p), 64)
	return shown
}

// warnings says what the reader of a certified policy should know. They hold no value of a tag.
func (s *study) warnings(segments []segment, choices []choice) (warnings []string) {
	warn := func(format string, a ...any) { warnings = append(warnings, fmt.Sprintf(format, a...)) }
	var blocked counts
	var bad, occupied int
	failed := make([]int, s.certified)
	for i, seg := range segments {
		if seg.len() == 0 {
			continue
		}
		occupied++
		bad += int(seg.curves[0].bad)
		for j, one := range choices[i] {
			if j >= s.certified {
				blocked.add(one.counts)
			} else if one.curve == nil {
				failed[j]++
			}
		}
	}

	for j, n := range failed {
		if id := s.rankings[j].rule.ID; n == occupied {
			warn("The %s rule could not be certified and is left out, so those cases are escalated.", id)
		} else if n > 0 {
			warn("The %s rule could not be certified in %d of %d segments, where those cases are escalated.", id, n, occupied)
		}
	}
	if by := s.target.By; by != nil && len(s.values.largestFirst) == 0 {
		warn("No decision in the sample has the tag %q, so the bound is on all of them together. Check its spelling.", by.Tag)
	} else if by != nil && len(segments) == 1 {
		warn("No value has the %.0f items that a segment of its own takes, so the bound is on all of them together.", s.segmentSize(newTest(s.target, multiStart), 1))
	}
	if s.restHasChanged(segments) {
		warn("The share of decisions that have the tag changed within the sample, so the rest is not what it was, and is escalated. "+
			"To certify it, compile on the decisions since %s.", s.TaggedSince.Format(time.RFC3339))
	}
	if blocked.fired > 0 {
		warn("The block rule only keeps escalation under the cap and has no guarantee: %s of its cases in the sample were wrong.", Percent(ratio(int(blocked.wrong), int(blocked.fired))))
	}
	if base := ratio(bad, s.items.Labeled()); s.target.Metric == falsePass && s.rankings[0].rule.Action == gate.Accept && s.target.Alpha >= base {
		warn("Alpha is not below the base rate: only %s of cases are bad, so accepting everything would meet this target. "+
			"The metric miss_rate bounds the share of bad cases that are accepted.", Percent(base))
	}
	return warnings
}

// Percent writes a share with no more digits than it has, up to four.
func Percent(share float64) string { return decimal(share, 2, 4) + "%" }

// Threshold writes a probability as a statement does.
func Threshold(p float64) string { return decimal(p, 0, digitsOf(p)) }

// decimal writes a probability times 10^shift. It keeps so many digits of the
// distance to 0 or 1, whichever is nearer, so nothing else reads as either.
func decimal(p float64, shift, digits int) string {
	scaled := p * math.Pow10(shift)
	if p <= 0.5 || p >= 1 {
		return strconv.FormatFloat(scaled, 'g', digits, 64)
	}
	places := digits - 1 - int(math.Floor(math.Log10(1-p)))
	if places > 15 {
		return strconv.FormatFloat(scaled, 'f', -1, 64)
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(scaled, 'f', places-shift, 64), "0"), ".")
}

// digitsOf returns how many to show of a threshold's distance to 0 or 1. That is four, or five where
// it lies midway between two answers of four, since either of those would read as on the wrong side.
func digitsOf(threshold float64) int {
	distance := min(threshold, 1-threshold)
	if shown := strconv.FormatFloat(distance, 'e', 8, 64); distance > 0 && strings.HasPrefix(shown[5:], "50000") {
		return 5
	}
	return 4
}
