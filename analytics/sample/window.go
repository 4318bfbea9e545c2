package sample

import (
	"strconv"
	"strings"
	"time"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

const day = 24 * time.Hour

// A window says which decisions are recent enough and mature. Nothing else in
// the choice of a sample depends on time, apart from the default rule's wait.
type window struct {
	from, to time.Time     // a decision's ts is after from, and not after to
	review   time.Duration // how much earlier both are for an audit item

	// An import brings its labels, so it has nothing to wait for, and its ts
	// may be of any age. It counts if it was stored after this.
	importedAfter time.Time

	likely bool    // only likelyRows are read
	drawn  float64 // when set, only this share of the hashes is read, from the lowest

	past *Cutoff // when set, only what is past it counts, and imports go by their ts
}

// A Cutoff parts the decisions that were known at some point from the rest. It
// looks at when they were stored too, because a record may be logged long after its ts.
type Cutoff struct {
	Through  time.Time // the latest ts
	StoredBy time.Time // zero for any time
}

// SQL returns the condition that a row of decision_rows was known.
func (c Cutoff) SQL() string {
	known := "ts <= " + db.Instant(c.Through)
	if !c.StoredBy.IsZero() {
		known += " AND bitNot(seniority) <= " + strconv.FormatInt(c.StoredBy.UnixMicro(), 10)
	}
	return "(" + known + ")"
}

// bound narrows a query to the likely decisions if they will do, to those drawn, and to those past the cutoff.
func (w window) bound(query string) string {
	if w.likely {
		query = strings.NewReplacer(allRows, likelyRows, allTargets, likelyTargets).Replace(query)
	}
	if w.drawn > 0 {
		query = strings.ReplaceAll(query, drawnRows, "sipHash64(decision_id) < "+strconv.FormatUint(uint64(w.drawn*(1<<64)), 10))
	}
	if w.past != nil {
		query = strings.ReplaceAll(query, windowRows, "ts > "+db.Instant(w.from.Add(-w.review))+" AND NOT "+w.past.SQL())
	}
	return query
}

// window returns the days that end where maturity does.
func (s Spec) window() window {
	wait := s.HorizonDays
	if s.DefaultRule != nil {
		wait = max(wait, s.DefaultRule.AfterDays)
	}
	to := s.Now.UTC().Add(-time.Duration(wait) * day)
	from := to.Add(-time.Duration(s.WindowDays) * day)
	return window{from: from, to: to, review: time.Duration(s.ReviewDeadlineDays) * day, importedAfter: from}
}

// describe returns the window, widened to the audit items and imports outside it.
func (w window) describe(chosen tally, items uint64) gate.Window {
	span := tally{N: 1, First: w.from, Last: w.to}.plus(chosen)
	return gate.Window{From: span.First.UTC(), To: span.Last.UTC(), N: new(int(items))}
}
