package violation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	day = 24 * time.Hour
	// lateDays is how long after maturing an item may be logged, or labelled at random, and still be fed.
	lateDays = 14
	// labelLag keeps the newest decisions, whose labels are on their way, from counting as errors.
	labelLag = time.Hour
)

// A Watch is a group's monitors, which outlast its policies. It is stored as JSON.
type Watch struct {
	Current Progress `json:"current"`
	// Settled is the last progress at which no item had been counted wrong for
	// want of a label. Feeding anew from there takes in the reviews made since.
	Settled   Progress  `json:"settled"`
	SettledAt time.Time `json:"settled_at"`
	// Awaiting is the policy whose alarm those reviews may yet lift.
	Awaiting uuid.UUID `json:"awaiting"`
}

// Progress is the monitors once they have been fed all that was mature at a cutoff.
type Progress struct {
	Fed        store.Cutoff     `json:"fed"`
	Bounds     map[string]Track `json:"bounds"`     // by Bound.Key
	Unreviewed int              `json:"unreviewed"` // errors of that kind since the settled progress
}

// A Track is what one bound has been fed since its last alarm.
type Track struct {
	Rule    string `json:"rule"`
	Segment int    `json:"segment"`

	Monitor   Monitor `json:"monitor"`
	Labeled   Monitor `json:"labeled"` // as Monitor, with every missing label taken for right
	Wrong     int     `json:"wrong"`
	Unlabeled int     `json:"unlabeled"` // among the wrong
	// Calm is the time of the last item after which Labeled had no evidence to speak of.
	Calm time.Time `json:"calm"`
}

// An Alarm is a monitor that has triggered.
type Alarm struct {
	Bound Bound
	Track Track // at the end of the items fed
	// Labeled says that the labels alone trigger it, so that no review can lift it.
	Labeled bool
	Span    Span // in which they do
}

// InForce returns the policy that judges an item made at a time, under a version
// or with 0 under whichever was active. It returns nil if none does.
type InForce func(ctx context.Context, ts time.Time, version int) (*gate.Policy, error)

// Advance feeds the monitors the items that have matured by s.Now, and returns
// their alarms, the gravest first. A monitor that raised one starts again.
func (w *Watch) Advance(ctx context.Context, st *store.Store, s sample.Spec, active uuid.UUID, inForce InForce) ([]Alarm, error) {
	// By now the audits that were unreviewed then have left the queue.
	tooOld := w.SettledAt.Before(s.Now.Add(-time.Duration(s.WindowDays) * day))
	if w.Awaiting != active && (w.Awaiting != uuid.Nil || tooOld) {
		w.settle(w.Current, s.Now)
	}
	anew := w.Awaiting == active
	from := w.Current
	if anew {
		from = w.Settled
	}
	next, alarms, err := from.feed(ctx, st, s, inForce)
	if err == nil && alarms != nil && !anew && w.Current.Unreviewed > 0 {
		next, alarms, err = w.Settled.feed(ctx, st, s, inForce)
	}
	if err != nil {
		return nil, err
	}
	w.Current, w.Awaiting = next, uuid.Nil
	switch {
	case alarms != nil && !alarms[0].Labeled:
		w.Awaiting = active
	case alarms != nil, next.Unreviewed == 0:
		w.settle(next, s.Now)
	}
	return alarms, nil
}

// Restart forgets what the monitors have been fed, after a violation that was proven without them.
func (w *Watch) Restart(now time.Time) { w.settle(Progress{Fed: w.Current.Fed}, now) }

func (w *Watch) settle(p Progress, now time.Time) {
	p.Unreviewed = 0
	*w = Watch{Current: p, Settled: p, SettledAt: now}
}

// feed returns the progress at s.Now, and leaves p as it is.
func (p Progress) feed(ctx context.Context, st *store.Store, s sample.Spec, inForce InForce) (Progress, []Alarm, error) {
	if !p.Fed.StoredBy.IsZero() {
		s.WindowDays = lateDays + int(s.Now.Sub(p.Fed.StoredBy)/day)
	}
	if s.Labels != sample.RandomLabels {
		s.LeastWait = labelLag
	}
	arrivals, err := sample.Arrivals(ctx, st, s, p.Fed)
	if err != nil {
		return p, nil, err
	}
	next := Progress{Fed: later(p.Fed, s.Cutoff()), Bounds: map[string]Track{}, Unreviewed: p.Unreviewed}
	maps.Copy(next.Bounds, p.Bounds)
	alarms, judge := map[string]Alarm{}, Judge{Question: s.Question}
	for _, item := range arrivals {
		judge.Policy, err = inForce(ctx, item.TS, item.Version)
		if err != nil {
			return p, nil, err
		}
		if judge.Policy == nil || Tag(judge.Policy) != "" && Tag(judge.Policy) != s.Tag || sample.SecondOf(judge.Policy) != s.Second {
			continue
		}
		if t, ok := judge.Try(item.Item); ok {
			next.add(t, item.TS, judge.Policy.Target, alarms)
		}
	}
	for key, alarm := range alarms {
		alarm.Track = next.Bounds[key]
		alarms[key] = alarm
		delete(next.Bounds, key)
	}
	return next, slices.SortedFunc(maps.Values(alarms), graverFirst), nil
}

func (p *Progress) add(t Trial, ts time.Time, target *gate.Target, alarms map[string]Alarm) {
	key := t.Bound.Key()
	track := p.Bounds[key]
	track.Rule, track.Segment = t.Bound.Rule, t.Bound.Segment
	if track.Calm.IsZero() {
		track.Calm = ts
	}
	alarm, raised := alarms[key]
	if counts, wrong := t.Pessimistic(); counts {
		raised = track.Monitor.Feed(wrong, target.Alpha) >= 1/target.Delta || raised
		if wrong {
			track.Wrong++
		}
		if wrong && !t.Labeled {
			track.Unlabeled++
			p.Unreviewed++
		}
	}
	if counts, wrong := t.Optimistic(); counts {
		switch evidence := track.Labeled.Feed(wrong, target.Alpha); {
		case alarm.Labeled:
			alarm.Span.To = ts
		case evidence >= 1/target.Delta:
			raised, alarm.Labeled, alarm.Span = true, true, Span{From: track.Calm.Add(-time.Microsecond), To: ts}
		case evidence <= calm:
			track.Calm = ts
		}
	}
	p.Bounds[key] = track
	if raised {
		alarm.Bound = t.Bound
		alarms[key] = alarm
	}
}

// calm is about the evidence that a monitor has after a long run within its bound.
const calm = 0.05

func graverFirst(a, b Alarm) int {
	switch {
	case a.Labeled == b.Labeled:
		return cmp.Or(b.Track.Wrong-a.Track.Wrong, cmp.Compare(a.Bound.Key(), b.Bound.Key()))
	case a.Labeled:
		return -1
	}
	return 1
}

// later keeps a longer wait for labels from feeding the same items again.
func later(a, b store.Cutoff) store.Cutoff {
	if a.Through.After(b.Through) {
		b.Through = a.Through
	}
	if a.AuditsThrough.After(b.AuditsThrough) {
		b.AuditsThrough = a.AuditsThrough
	}
	return b
}
