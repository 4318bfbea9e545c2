package compile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"trimset.dev/trimset/gate"
)

// A Series is what the refits that share one δ remember. Its zero value has not
// begun. Store it as JSON, which may hold values of a tag.
type Series struct {
	Terms    string          `json:"terms,omitempty"`    // a hash of what the evidence is about
	Segments []FrozenSegment `json:"segments,omitempty"` // the rest comes last
}

// A FrozenSegment holds one segment's thresholds for each certified rule. A rule
// has none until the segment has had enough items to place them.
type FrozenSegment struct {
	Value string              `json:"value,omitempty"`
	Rules [][]FrozenThreshold `json:"rules"`
}

// A FrozenThreshold is a threshold that a series tests at every refit.
type FrozenThreshold struct {
	Threshold   float64 `json:"threshold"`
	Share       float64 `json:"share,omitempty"` // of the level, for a start
	LogEvidence float64 `json:"log_evidence"`    // the largest so far
}

// Begun reports whether the series has frozen anything.
func (s *Series) Begun() bool { return len(s.Segments) > 0 }

// Refit is Compile for one of a series of looks at a growing sample, whose
// results all hold together with confidence 1 − δ. in.Items must be every item
// from the series' first window on.
//
// It updates the series also when it refuses. One that was about another risk,
// other rules or another map begins anew. A cost target leaves it alone.
func Refit(ctx context.Context, in Input, target gate.Target, series *Series) (*Result, error) {
	if target.Kind == costKind {
		return Compile(ctx, in, target)
	}
	if err := CheckTarget(in.Question, in.Actions, target); err != nil {
		return nil, err
	}
	s, err := newStudy(ctx, in, target)
	if err != nil {
		return nil, err
	}
	t := newTest(target, inSeries)
	if terms := s.terms(); series.Terms != terms || !series.Begun() {
		*series = Series{}
		own := s.ownSegments(t)
		if need := s.worthFreezing(t, own); s.items.Len() < need {
			return nil, s.refuseToBegin(ctx, t, own, need)
		}
		series.Terms = terms
		for _, value := range append(own, "") {
			series.Segments = append(series.Segments, FrozenSegment{Value: value, Rules: make([][]FrozenThreshold, s.certified)})
		}
	}

	var own []string
	for _, f := range series.Segments[:len(series.Segments)-1] {
		own = append(own, f.Value)
	}
	segments := s.divide(own)
	frozen := map[*curve]*[]FrozenThreshold{}
	for i, f := range series.Segments {
		for j := range f.Rules {
			frozen[segments[i].curves[j]] = &f.Rules[j]
		}
	}
	return s.certify(ctx, t, segments, func(c *curve, level float64) []cut {
		thresholds := frozen[c]
		if len(*thresholds) == 0 && len(c.points) >= t.fewestToFreeze(level) {
			*thresholds = t.freeze(c, level)
		}
		return t.passedSoFar(c, *thresholds, level)
	})
}

// terms identifies the hypotheses that a series tests. Costs and the cap only
// choose among those that passed, and are no part of it.
func (s *study) terms() string {
	h := sha256.New()
	fmt.Fprintln(h, s.Question.ID(), s.target.Metric, s.target.Alpha, s.target.Delta)
	if by := s.target.By; by != nil {
		fmt.Fprintf(h, "by %q\n", by.Tag)
	}
	if c := s.Calibration; !isIdentity(c) {
		fmt.Fprintln(h, c.Method, c.Temperature, c.A, c.B, c.X, c.Y)
	}
	for _, r := range s.rankings[:s.certified] {
		fmt.Fprintln(h, r.rule.ID, r.rule.Scalar, r.rule.Op)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// fewestToFreeze is an item for each threshold, and no fewer than could pass.
func (t test) fewestToFreeze(level float64) int {
	return int(min(max(seriesThresholds, t.fewest(level)), math.MaxInt32))
}

// worthFreezing returns the number of items at which a series should begin. A
// value with a tenth of the traffic is waited for, or it would be part of the
// rest for as long as the series lasts.
func (s *study) worthFreezing(t test, own []string) int {
	n := s.items.Len()
	need := t.fewestToFreeze(s.target.Delta / float64(s.certified))
	for i, v := range s.values.largestFirst {
		if i >= len(own) && 10*v.items >= n {
			need = max(need, int(math.Ceil(s.segmentSize(t, i+1)*float64(n)/float64(v.items))))
		}
	}
	return need
}

func (t test) freeze(c *curve, level float64) (frozen []FrozenThreshold) {
	for _, one := range t.withStarts(c, t.candidates(c), level, 1) {
		frozen = append(frozen, FrozenThreshold{Threshold: one.threshold, Share: one.share})
	}
	return frozen
}

// passedSoFar adds the curve's evidence to the frozen thresholds, and walks them.
func (t test) passedSoFar(c *curve, frozen []FrozenThreshold, level float64) []cut {
	candidates := make([]candidate, len(frozen))
	for i := range frozen {
		f := &frozen[i]
		candidates[i] = candidate{c.at(f.Threshold), f.Share}
		f.LogEvidence = max(f.LogEvidence, t.logEvidence(t.effective(candidates[i].cut)))
	}
	passed := walk(candidates, level, func(i int) float64 { return math.Exp(-frozen[i].LogEvidence) })

	// Evidence is never taken back, but labels are corrected and traffic changes.
	return slices.DeleteFunc(passed, func(c cut) bool { return float64(c.wrong) > t.alpha*float64(t.trials(c)) })
}

// logEvidence is the logarithm of the mean wealth of gamblers who each stake a
// part of theirs, item after item, on the risk being below alpha. If it is not,
// the chance that the wealth ever reaches 1/δ is at most δ (Ville's inequality).
func (t test) logEvidence(wrong, trials float64) float64 {
	logs := [...]float64{0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95} // the stakes, at first
	for i, stake := range logs {
		logs[i] = (trials-wrong)*math.Log1p(stake*t.alpha) + wrong*math.Log1p(-stake*(1-t.alpha))
	}
	largest, sum := slices.Max(logs[:]), 0.0
	for _, l := range logs {
		sum += math.Exp(l - largest)
	}
	return largest + math.Log(sum/float64(len(logs)))
}
