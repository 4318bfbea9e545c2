package violation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/stats"
)

// proofLevel keeps false alarms under 1% a year, at six tests of a bound every few minutes.
const proofLevel = 1e-8

// A Span is the decisions after From, up to and including To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// A Proof shows that a bound is broken, however the labels were chosen: it takes
// every missing label for right, which can only understate the risk.
type Proof struct {
	Bound    Bound
	Audits   bool // it looked at the audits alone
	Span     Span // from the likeliest time of the change
	N, Wrong int  // in the whole span that was tested
	PValue   float64
}

// String says what was found, with no tag's value.
func (p *Proof) String() string {
	what := "decisions"
	if p.Audits {
		what = "audits"
	}
	return fmt.Sprintf("%s is known to be wrong on %d of %d %s, and the errors rose at %s",
		p.Bound, p.Wrong, p.N, what, p.Span.From.Format(time.RFC3339))
}

// An observation is a trial that counts, with what its decision adds.
type observation struct {
	ts           time.Time
	caseHash     uint64
	wrong, audit bool
}

// observations holds each bound's.
type observations map[Bound][]observation

// prove returns the strongest proof at a level among the decisions of a span, or among its audits, or nil.
func (all observations) prove(span Span, audits bool, alpha, level float64) (strongest *Proof) {
	for bound, list := range all {
		list = slices.DeleteFunc(slices.Clone(list), func(o observation) bool { return !o.ts.After(span.From) || audits && !o.audit })
		cases := byCase(list)
		e := cases.DesignEffect()
		p := stats.BinomialAtLeast(cases.Wrong/e, cases.Items/e, alpha)
		if p >= level {
			continue
		}
		proof := &Proof{bound, audits, Span{change(list, alpha), span.To}, int(cases.Items), int(cases.Wrong), p}
		if strongest == nil || cmp.Or(cmp.Compare(p, strongest.PValue), strongest.Wrong-proof.Wrong) < 0 {
			strongest = proof
		}
	}
	return strongest
}

func byCase(list []observation) (cases stats.Cases) {
	shared := map[uint64][2]int{}
	for _, o := range list {
		var wrong int
		if o.wrong {
			wrong = 1
		}
		if o.caseHash == 0 {
			cases.Add(1, wrong)
			continue
		}
		sums := shared[o.caseHash]
		shared[o.caseHash] = [2]int{sums[0] + 1, sums[1] + wrong}
	}
	for _, sums := range shared {
		cases.Add(sums[0], sums[1])
	}
	return cases
}

// change returns the time after which a higher rate than α explains the errors
// best. It sorts the list, which must hold an error.
func change(list []observation, alpha float64) (at time.Time) {
	slices.SortFunc(list, func(a, b observation) int { return b.ts.Compare(a.ts) })
	wrong, best := 0.0, math.Inf(-1)
	for i, o := range list {
		if o.wrong {
			wrong++
		}
		n := float64(i + 1)
		if wrong <= alpha*n || i+1 < len(list) && list[i+1].ts.Equal(o.ts) {
			continue
		}
		logRatio := wrong * math.Log(wrong/n/alpha)
		if wrong < n {
			logRatio += (n - wrong) * math.Log((1-wrong/n)/(1-alpha))
		}
		if logRatio > best {
			best, at = logRatio, o.ts.Add(-time.Microsecond)
		}
	}
	return at
}
