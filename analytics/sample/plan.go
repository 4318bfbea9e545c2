package sample

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// Past either limit a sample is thinned.
var maxItems, maxProbabilities uint64 = 2_000_000, 50_000_000

const (
	// leastLabeledPercent of the decisions made with no policy need a label for all of those to count.
	leastLabeledPercent = 95
	// surveyItems tell closely enough what share of a stratum has a label.
	surveyItems = 20_000
	// fewItems are cheaper to hold in memory than a busy project's outcomes.
	fewItems = 200_000
	// Of more than mostCounted decisions that all have a label, the sample is among those that the store has copies of.
	mostCounted = 16_000_000
)

// A Source is where a sample's answers come from.
type Source string

// The sources.
const (
	Live    Source = "live"
	Imports Source = "imports"
	Pooled  Source = "pooled" // both
	Shadow  Source = "shadow"
)

// A Design says how a sample was drawn. A later sample with the same design
// holds all the items of an earlier one.
type Design struct {
	Source Source    `json:"source"`
	From   time.Time `json:"from"`             // nothing older counts, but for pooled imports
	Rate   float64   `json:"rate"`             // the chance of each decision to be in it
	Second string    `json:"second,omitempty"` // the model that had to answer it too
}

// Equal reports whether two samples were drawn alike.
func (d Design) Equal(other Design) bool {
	return d.Source == other.Source && d.From.Equal(other.From) && d.Rate == other.Rate && d.Second == other.Second
}

// A part is a stratum that counts, and the chance with which a decision came into it.
type part struct {
	store.Stratum
	rate float64
}

// A plan is what could count for a group, and then what does.
type plan struct {
	Spec
	store *store.Store
	base  store.AnswerQuery

	imports, live []part
	whole         map[store.StratumID]bool // those made with no policy that have labels enough to count unaudited
	unlabeled     coverage                 // of the decisions with no policy that have too few labels to count

	design Design
	shares map[store.StratumID]float64 // of each stratum that is taken
	items  float64                     // that those should give
}

// choose plans the largest sample, of the model's own decisions or of its shadow answers.
func choose(ctx context.Context, st *store.Store, s Spec) (*plan, error) {
	q, err := s.thinned(ctx, st, store.Cutoff{})
	if err != nil {
		return nil, err
	}
	own, err := newPlan(ctx, st, s, q)
	if err != nil {
		return nil, err
	}
	own.takeLargest()
	if candidates, err := st.ShadowModels(ctx, s.Project, s.Question); err != nil || !slices.Contains(candidates, s.Model) {
		return own, err
	}
	q.Shadow, q.Share = true, 1
	shadow, err := newPlan(ctx, st, s, q)
	if err != nil {
		return nil, err
	}
	shadow.takeLargest()
	if shadow.items <= own.items {
		return own, nil
	}
	shadow.design.Source = Shadow
	return shadow, nil
}

// thinned is answers for a sample, which need not look at every one of very many.
func (s Spec) thinned(ctx context.Context, st *store.Store, known store.Cutoff) (q store.AnswerQuery, err error) {
	q = s.answers(known)
	if s.Labels != AllLabels || s.Second.Model != "" && !s.Second.Routed { // Pairs are few among them.
		return q, nil
	}
	v, err := st.Volume(ctx, s.Group, latest(s.window().from, known.Through), s.window().to)
	if v.Decisions > min(mostCounted, s.limit()*(1/store.CopiedShare)) {
		q.Share = store.CopiedShare
	}
	return q, err
}

func (s Spec) limit() uint64 { return cmp.Or(s.MaxItems, maxItems) }

// newPlan finds the strata that could count.
func newPlan(ctx context.Context, st *store.Store, s Spec, q store.AnswerQuery) (*plan, error) {
	p := &plan{Spec: s, store: st, base: q}
	strata, err := st.Strata(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := p.survey(ctx, strata); err != nil {
		return nil, err
	}
	window, audits := s.window(), s.auditWindow()
	for _, stratum := range strata {
		band := stratum.Band
		switch stratum.Kind {
		case store.DatedImport:
			if window.holds(band) || s.Pool && band.Before(window.to) {
				p.imports = append(p.imports, part{stratum, 1})
			}
		case store.UndatedImport: // its labels came with it, and nothing says how old it is
			if s.Pool || !band.Before(window.from) {
				p.imports = append(p.imports, part{stratum, 1})
			}
		case store.Audit, store.Marked, store.Ungated, store.Gated:
			isAudit := stratum.Kind == store.Audit || stratum.Kind == store.Marked
			switch {
			case s.Labels == "" && !p.whole[stratum.ID]:
				if isAudit && audits.holds(band) {
					p.live = append(p.live, part{stratum, s.Audits.rate(stratum)})
				}
			case window.holds(band) && (stratum.Kind != store.Audit || band.Before(audits.to)):
				p.live = append(p.live, part{stratum, 1})
			}
		}
	}
	if s.onlyLive {
		p.imports = nil
	}
	return p, nil
}

// A coverage counts decisions, and those of them that have a label.
type coverage struct{ all, labeled float64 }

func (c coverage) plus(d coverage) coverage { return coverage{c.all + d.all, c.labeled + d.labeled} }

func (c coverage) enough() bool { return 100*c.labeled >= leastLabeledPercent*c.all }

// survey finds the strata made with no policy in force that count whole. If
// the window's have too few labels, those between two changes may have enough.
func (p *plan) survey(ctx context.Context, strata []store.Stratum) error {
	strata = slices.DeleteFunc(slices.Clone(strata), func(s store.Stratum) bool {
		return s.Kind != store.Ungated && s.Kind != store.Marked || !p.window().holds(s.Band)
	})
	if p.Labels != "" || len(strata) == 0 {
		return nil
	}
	q := p.base
	q.Shares = map[store.StratumID]float64{}
	var items uint64
	for _, s := range strata {
		q.Shares[s.ID] = min(1, surveyItems/float64(s.N))
		items += min(s.N, surveyItems)
	}
	q.Few = items <= fewItems
	seen := map[store.StratumID]coverage{}
	err := Read(ctx, p.store, q, func(a *store.Answer, it labeled.Item) {
		one := coverage{all: 1 / q.Shares[a.Stratum]}
		if it.Label != labeled.None {
			one.labeled = one.all
		}
		seen[a.Stratum] = seen[a.Stratum].plus(one)
	})
	changes := p.Audits.changes()
	period := func(s store.Stratum) int {
		i, _ := slices.BinarySearchFunc(changes, s.Band.Add(time.Microsecond), time.Time.Compare)
		return i
	}
	var total coverage
	byPeriod := map[int]coverage{}
	for _, s := range strata {
		total, byPeriod[period(s)] = total.plus(seen[s.ID]), byPeriod[period(s)].plus(seen[s.ID])
	}
	p.whole = map[store.StratumID]bool{}
	for _, s := range strata {
		p.whole[s.ID] = total.enough() || byPeriod[period(s)].enough()
		if !p.whole[s.ID] {
			p.unlabeled = p.unlabeled.plus(seen[s.ID])
		}
	}
	return err
}

// takeLargest takes the imports or a stretch of live decisions, whichever has
// more items at one rate. With Pool it takes both.
func (p *plan) takeLargest() {
	from, rate, live := p.longestStretch()
	var imported float64
	for _, part := range p.imports {
		imported += float64(part.N)
	}
	p.design, p.shares = Design{Live, from, rate, p.Second.Model}, map[store.StratumID]float64{}
	switch {
	case p.Pool && imported > 0 && live > 0:
		p.design.Source = Pooled
	case imported > live:
		p.design, p.live = Design{Imports, p.window().from, 1, p.Second.Model}, nil
	default:
		p.imports = nil
	}
	p.live = slices.DeleteFunc(p.live, func(part part) bool { return part.Band.Before(from) })
	for _, part := range p.imports {
		p.shares[part.ID] = 1
	}
	for _, part := range p.live {
		p.shares[part.ID] = rate / part.rate
	}
	p.thin()
}

// longestStretch returns the stretch up to the window's end that has the most
// items once it is thinned to its lowest rate.
func (p *plan) longestStretch() (from time.Time, rate, items float64) {
	slices.SortStableFunc(p.live, func(a, b part) int { return b.Band.Compare(a.Band) })
	from, rate = p.Start(), 1
	lowest, decisions := 1.0, 0.0 // of the stretch so far; decisions is how many it stands for
	for i, part := range p.live {
		lowest, decisions = min(lowest, part.rate), decisions+float64(part.N)/part.rate
		last := i == len(p.live)-1
		if (last || p.live[i+1].Band.Before(part.Band)) && lowest*decisions >= items {
			from, rate, items = part.Band, lowest, lowest*decisions
			if last {
				from = p.Start()
			}
		}
	}
	return from, rate, items
}

// thin keeps the sample within its limits. Where only labelled decisions count,
// their number is not known yet, and the query's limit does that.
func (p *plan) thin() {
	var probabilities float64
	for _, part := range p.parts() {
		p.items += p.shares[part.ID] * float64(part.N)
		probabilities += p.shares[part.ID] * float64(part.Probabilities)
	}
	limit := min(float64(p.limit()), cmp.Or(p.base.Share, 1)*p.items, float64(maxProbabilities)*p.items/max(probabilities, 1))
	if p.items <= limit {
		return
	}
	if p.Labels == RandomLabels {
		p.base.Limit = uint64(limit)
		return
	}
	// By halves, so that the rate seldom changes as the sample grows.
	share := math.Exp2(math.Floor(math.Log2(limit / p.items)))
	p.design.Rate *= share
	p.items *= share
	for id := range p.shares {
		p.shares[id] *= share
	}
}

func (p *plan) parts() []part { return slices.Concat(p.imports, p.live) }

// query returns the query for the plan's items, over no more time than they span.
func (p *plan) query() store.AnswerQuery {
	q := p.base
	q.Shares, q.OnlyLabeled, q.Few = p.shares, p.Labels == RandomLabels, p.items <= fewItems
	if parts := p.parts(); len(parts) > 0 && !q.Shadow && q.Second.Model == "" { // a shadow's time is not its primary's
		q.From = slices.MinFunc(parts, func(a, b part) int { return a.First.Compare(b.First) }).First.Add(-time.Microsecond)
		q.To = slices.MaxFunc(parts, func(a, b part) int { return a.Last.Compare(b.Last) }).Last
	}
	return q
}

// describe returns the window, widened to the audit items and imports outside it.
func (p *plan) describe(items int) gate.Window {
	from, to := latest(p.window().from, p.design.From), p.window().to
	for _, part := range p.parts() {
		if part.First.Before(from) {
			from = part.First
		}
		to = latest(to, part.Last)
	}
	return gate.Window{From: from.UTC(), To: latest(from, to).UTC(), N: &items}
}
