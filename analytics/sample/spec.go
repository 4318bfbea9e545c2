package sample

import (
	"cmp"
	"slices"
	"time"

	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// The values of Spec.Labels.
const (
	AllLabels    = "all"    // every decision gets a label
	RandomLabels = "random" // the labelled decisions are a random sample
)

const (
	day = 24 * time.Hour
	// clockSlack is how far ahead of the server a record's time may be.
	clockSlack = 5 * time.Minute
	// settling is how long a client may go on with the old policy after a change.
	settling = 10 * time.Minute
	// maxChanges is how many of the newest changes a stretch may begin at.
	maxChanges = 500
)

// A Spec names a group of decisions, and holds its question's settings.
type Spec struct {
	store.Group

	Now        time.Time
	WindowDays int
	Since      time.Time    // if set, nothing older counts
	Seed       uint64       // of the split
	MaxItems   uint64       // if fewer will do than a sample may hold
	Tag        string       // the key whose value each item is to carry, if any
	Second     store.Second // as Pair sets it

	HorizonDays        int
	ReviewDeadlineDays int
	LeastWait          time.Duration // for a label, whatever those two say
	Labels             string        // "", AllLabels or RandomLabels
	Pool               bool          // imports of any age join the live decisions
	DefaultRule        *DefaultRule
	Audits             Audits

	onlyLive bool // since no import has a label
}

// A DefaultRule labels a decision that has had no outcome for AfterDays, unless it
// was blocked. A sample works those labels out afresh, so it follows a changed rule.
type DefaultRule struct {
	AfterDays int
	Label     wire.Label
}

// Audits says what share of a question's decisions was drawn for audit, and when.
type Audits struct {
	Fractions []Fraction                // the question's, oldest first
	Policies  map[PolicyVersion]float64 // each policy's own
	Changes   []time.Time               // when a policy came into force or went out of it
}

// A Fraction is the share audited with no policy in force, until the next one.
type Fraction struct {
	Since time.Time
	Share float64
}

// A PolicyVersion names one of a question's policies.
type PolicyVersion struct {
	Model   string
	Version int
}

// rate returns the chance with which a stratum's audits were drawn. Where none
// should have been, a caller drew them, and they weigh as little as any could.
func (a Audits) rate(s store.Stratum) float64 {
	rate, known := a.Policies[PolicyVersion{s.Model, s.Version}]
	if !known {
		for _, f := range a.Fractions {
			if !f.Since.After(s.Band) {
				rate = f.Share
			}
		}
	}
	return cmp.Or(rate, 1)
}

// changes returns the times at which the rate may have changed, in order.
func (a Audits) changes() []time.Time {
	all := slices.Clone(a.Changes)
	for _, f := range a.Fractions {
		all = append(all, f.Since)
	}
	slices.SortFunc(all, time.Time.Compare)
	return all[max(0, len(all)-maxChanges):]
}

// A span is the times after from, up to and including to.
type span struct{ from, to time.Time }

// holds reports whether the band that begins after a time lies in the span.
func (s span) holds(band time.Time) bool { return !band.Before(s.from) && band.Before(s.to) }

// window returns the days that end where maturity does.
func (s Spec) window() span { return s.windowBefore(0) }

// auditWindow is earlier, by the time that reviewers have.
func (s Spec) auditWindow() span { return s.windowBefore(s.ReviewDeadlineDays) }

func (s Spec) windowBefore(days int) span {
	wait := s.HorizonDays
	if s.DefaultRule != nil {
		wait = max(wait, s.DefaultRule.AfterDays)
	}
	to := s.Now.UTC().Truncate(time.Microsecond).Add(-max(time.Duration(wait+days)*day, s.LeastWait))
	return span{latest(to.Add(-time.Duration(s.WindowDays)*day), s.Since.UTC().Truncate(time.Microsecond)), to}
}

// Start returns the time before which no live decision counts.
func (s Spec) Start() time.Time { return s.auditWindow().from }

// Cutoff returns what is mature at s.Now.
func (s Spec) Cutoff() store.Cutoff {
	return store.Cutoff{Through: s.window().to, AuditsThrough: s.auditWindow().to, StoredBy: s.Now}
}

// answers returns the query for all that could count and was not known. Its
// bands are such that each lies wholly inside or outside of every window.
func (s Spec) answers(known store.Cutoff) store.AnswerQuery {
	window, audits := s.window(), s.auditWindow()
	q := store.AnswerQuery{
		Group: s.Group, Second: s.Second, Tag: s.Tag, Seed: s.Seed, Known: known,
		Kinds: []store.Kind{store.DatedImport, store.UndatedImport, store.Audit, store.Marked, store.Ungated},
		From:  audits.from, To: s.Now.Add(clockSlack), Bands: []time.Time{audits.from, audits.to, window.from, window.to},
	}
	if s.Labels != "" {
		q.Kinds = append(q.Kinds, store.Gated)
	}
	if rule := s.DefaultRule; rule != nil {
		q.DefaultLabel, q.DefaultThrough = rule.Label, s.Now.Add(-time.Duration(rule.AfterDays)*day)
	}
	if s.Pool {
		q.From = s.Since
	}
	for _, at := range s.Audits.changes() {
		if at.After(audits.from) {
			q.Bands = append(q.Bands, at, at.Add(settling))
		}
	}
	return q
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
