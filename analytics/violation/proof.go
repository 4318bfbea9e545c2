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
	// Ended is the last of its errors, if the labels show that they have stopped.
	Ended time.Time `json:"ended,omitzero"`
}

// Lasting returns the whole second from which traffic has been as it is now.
func (s Span) Lasting() time.Time {
	if s.Ended.IsZero() {
		return s.From.Truncate(time.Second)
	}
	return s.Ended.Truncate(time.Second).Add(time.Second)
}

// A Proof shows that a bound is broken, however the labels were chosen: it takes
// every missing label for right, which can only understate the risk.
type Proof struct {
	Bound    Bound
	Among    string // what it looked at, such as "audits"
	Span     Span   // from the likeliest time of the change; zero among imports
	N, Wrong int    // in the whole span that was tested
	PValue   float64
	InSpan   int // of N, those in Span
}

// String says what was found, with no tag's value.
func (p *Proof) String() string {
	found := fmt.Sprintf("%s is known to be wrong on %d of %d %s", p.Bound, p.Wrong, p.N, p.Among)
	if !p.Span.From.IsZero() {
		found += ", and the errors rose at " + p.Span.From.Format(time.RFC3339)
	}
	if !p.Span.Ended.IsZero() {
		found += " and stopped at " + p.Span.Ended.Format(time.RFC3339)
	}
	return found
}

// An observation is a trial that counts, with what its decision adds.
type observation struct {
	ts                    time.Time
	caseHash              uint64
	wrong, labeled, audit bool
}

// observations holds each bound's.
type observations map[Bound][]observation

// prove returns the strongest proof at a level among the decisions of a span, or among its audits, or nil.
func (all observations) prove(span Span, audits bool, alpha, level float64) (strongest *Proof) {
	for bound, list := range all {
		list = slices.DeleteFunc(slices.Clone(list), func(o observation) bool { return !o.ts.After(span.From) || audits && !o.audit })
		p, wrong := pValue(list, alpha)
		if p >= level {
			continue
		}
		proof := &Proof{bound, "decisions", Span{To: span.To}, len(list), wrong, p, 0}
		if audits {
			proof.Among = "audits"
		}
		proof.Span.From, proof.Span.Ended, proof.InSpan = incident(list, alpha)
		if strongest == nil || cmp.Or(cmp.Compare(p, strongest.PValue), strongest.Wrong-proof.Wrong) < 0 {
			strongest = proof
		}
	}
	return strongest
}

// pValue divides the counts by their design effect. One case that comes very often
// would make that huge and hide the errors of all the others, so the test is repeated
// with the large cases taken for right. Those repeats must be ten times as sure.
func pValue(list []observation, alpha float64) (p float64, wrong int) {
	cases, p := byCase(list), 1.0
	for _, test := range []struct{ largest, penalty int }{{4, 10}, {64, 10}, {math.MaxInt, 1}} {
		var kept stats.Cases
		for _, c := range cases {
			if c.items <= test.largest {
				kept.Add(c.items, c.wrong)
			}
		}
		wrong = int(kept.Wrong)
		if wrong > 0 {
			e := kept.DesignEffect()
			p = min(p, float64(test.penalty)*stats.BinomialAtLeast(kept.Wrong/e, float64(len(list))/e, alpha))
		}
	}
	return p, wrong
}

type tally struct{ items, wrong int }

func (t *tally) add(o observation) {
	t.items++
	if o.wrong {
		t.wrong++
	}
}

func byCase(list []observation) (cases []tally) {
	place := map[uint64]int{}
	for _, o := range list {
		i, seen := place[o.caseHash]
		if !seen {
			i, cases = len(cases), append(cases, tally{})
		}
		if o.caseHash != 0 {
			place[o.caseHash] = i
		}
		cases[i].add(o)
	}
	return cases
}
