package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// reviewPrefix and a decision's id begin the id of each outcome that its review gives.
const reviewPrefix = "review:"

// ReviewOutcomeID returns the id of the outcome for the nth label that the review of a decision gives, from 1.
func ReviewOutcomeID(decision uuid.UUID, n uint64) string {
	if n == 1 {
		return reviewPrefix + decision.String()
	}
	return fmt.Sprintf("%s%s:%d", reviewPrefix, decision, n)
}

// A ReviewQueue is what, beside the tables, makes a project's review queue at one moment.
type ReviewQueue struct {
	Project       uuid.UUID
	Now           time.Time
	Days          map[string]ReviewDays // by the id of a question or else of its family; under "" for all others
	Held, Skipped []uuid.UUID
}

// ReviewDays says for how many days each kind of item stays open. 0 keeps it out of the queue.
type ReviewDays struct{ Audit, Escalation int }

// A ReviewItem is what the queue makes of one decision. Items are handed out by falling Rank and Tiebreak.
type ReviewItem struct {
	Target
	Audit    bool
	Rank     int64
	Tiebreak string // greater for an older decision
	State    string // queued, claimed, labeled or closed

	Reviews    uint64 // labels given through the queue; the rest is of the last
	Label      wire.Label
	Reviewer   uuid.UUID
	ReviewedAt time.Time
	Overtaken  bool // by an outcome from elsewhere

	lapsed bool
}

// Priority is Rank as people read it: the uncertainty for an escalation, 3 less the uncertainty for an audit, and 4 less after a skip.
func (i ReviewItem) Priority() float64 {
	const uncertaintyBits = 1<<62 - 1
	priority := math.Float64frombits(uint64(i.Rank & uncertaintyBits))
	if i.Audit {
		priority = 3 - math.Float64frombits(uint64(^i.Rank&uncertaintyBits))
	}
	if i.Rank < 0 {
		priority -= 4
	}
	return math.Round(priority*1e14) / 1e14 // so that 1 - 0.55 reads as 0.45
}

// A ReviewSearch picks items whose time is not up.
type ReviewSearch struct {
	Question string // the id of a question or a family, or "" for all
	Since    time.Time
	After    *ReviewItem // of which only Rank and Tiebreak are read
	States   []string

	AuditsSince time.Time // unless it is zero, audits are searched this much further back
}

// maxRanked is how many items, from the top, one search looks up the outcomes of.
const maxRanked = 250_000

// SearchReview returns the first items that a search picks: n or more, unless there are no more among the first maxRanked.
// The audits from before f.Since have a maxRanked of their own, so that closed ones hide no newer item.
func (s *Store) SearchReview(ctx context.Context, q ReviewQueue, f ReviewSearch, n int) ([]ReviewItem, error) {
	sources, err := s.reviewSources(ctx, q)
	if err != nil {
		return nil, err
	}
	found, err := s.searchSources(ctx, q, f, sources, n)
	if err != nil || f.AuditsSince.IsZero() {
		return found, err
	}
	from := reviewSource{Audits: true, Until: f.Since, floor: math.MinInt64}
	if len(found) >= n {
		found = found[:n]
		from.floor = found[n-1].Rank
	}
	f.Since = f.AuditsSince
	older, err := s.searchSources(ctx, q, f, []reviewSource{from}, n)
	if err != nil {
		return nil, err
	}
	found = append(found, older...)
	slices.SortFunc(found, func(a, b ReviewItem) int {
		return cmp.Or(cmp.Compare(b.Rank, a.Rank), cmp.Compare(b.Tiebreak, a.Tiebreak))
	})
	return found[:min(n, len(found))], nil
}

func (s *Store) searchSources(ctx context.Context, q ReviewQueue, f ReviewSearch, sources []reviewSource, n int) (found []ReviewItem, err error) {
	// Ranking costs much the same however many are asked for, so a step that finds few is followed by a far longer one.
	const shortestStep, growth = 200, 30
	step, left := max(shortestStep, 3*n), maxRanked
	for len(found) < n && left > 0 && len(sources) > 0 {
		step = min(step, left)
		from, err := s.narrow(ctx, q, f, sources[0], step)
		if err != nil {
			return nil, err
		}
		items, err := s.rankReview(ctx, q, f, from, step)
		if err == nil {
			err = s.setStates(ctx, q, items)
		}
		if err != nil {
			return nil, err
		}
		exhausted := len(items) < step && from.MaxTop == 0
		if len(items) > 0 {
			f.After = new(items[len(items)-1])
		}
		left -= len(items)
		items = slices.CompactFunc(items, sameDecision)
		items = slices.DeleteFunc(items, func(i ReviewItem) bool { return !slices.Contains(f.States, i.State) })
		found = append(found, items...)
		wanted := 2 * (n - len(found))
		if exhausted {
			sources, step = sources[1:], max(shortestStep, wanted)
		} else {
			step = max(shortestStep, min(growth*step, wanted*step/max(1, len(items))))
		}
	}
	return found, nil
}

// ReviewItems returns those of some decisions that are items, in order. Every table is read through an index.
func (s *Store) ReviewItems(ctx context.Context, q ReviewQueue, records ...*wire.Record) ([]ReviewItem, error) {
	if len(records) == 0 {
		return nil, nil
	}
	items, err := s.rankReview(ctx, q, ReviewSearch{}, reviewSource{Records: records}, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	items = slices.CompactFunc(items, sameDecision)
	return items, s.setStates(ctx, q, items)
}

// sameDecision finds a decision that was stored twice, and has two rows until a merge.
func sameDecision(a, b ReviewItem) bool { return a.Tiebreak == b.Tiebreak }

// setStates fills in what the outcomes and the claims say of some items.
func (s *Store) setStates(ctx context.Context, q ReviewQueue, items []ReviewItem) error {
	subjects := make([]Subject, len(items))
	for i, item := range items {
		subjects[i] = Subject{item.QuestionID, item.Target}
	}
	m, err := s.newMatcher(ctx, q.Project, subjects, matching{n: 1})
	if err != nil {
		return err
	}
	held := make(map[uuid.UUID]bool, len(q.Held))
	for _, id := range q.Held {
		held[id] = true
	}
	for i := range items {
		items[i].setState(m.match(subjects[i], math.MaxInt, 1), held[items[i].ID])
	}
	return nil
}

func (i *ReviewItem) setState(outcomes []*storedOutcome, held bool) {
	for place, o := range outcomes {
		if id, ok := strings.CutPrefix(o.OutcomeID, reviewPrefix); !ok || !strings.HasPrefix(id, i.ID.String()) {
			continue
		}
		if i.Reviews == 0 {
			i.Overtaken = place > 0
		}
		if o.ObservedAt.After(i.ReviewedAt) {
			i.Label, i.Reviewer, i.ReviewedAt = o.Label, o.keyID, o.ObservedAt
		}
		i.Reviews++
	}
	switch {
	case i.Reviews > 0:
		i.State = "labeled"
	case i.lapsed || len(outcomes) > 0:
		i.State = "closed"
	case held:
		i.State = "claimed"
	default:
		i.State = "queued"
	}
}

// ReviewHorizon returns the time of the oldest decision to search: back to due, or further
// until there are n, but never before oldest. It reports whether that may leave any out.
func (s *Store) ReviewHorizon(ctx context.Context, project uuid.UUID, due, oldest time.Time, n uint64) (since time.Time, cut bool, err error) {
	var within uint64 // which the index counts
	err = s.db.QueryRow(ctx, "SELECT count() FROM decision_rows WHERE project_id = ? AND ts >= fromUnixTimestamp64Micro(?)",
		project, due.UnixMicro()).Scan(&within)
	nth := due
	if err == nil && within < n {
		err = s.db.QueryRow(ctx, `
			SELECT min(ts), count() FROM (SELECT ts FROM decision_rows WHERE project_id = ? AND ts >= fromUnixTimestamp64Micro(?) ORDER BY ts DESC LIMIT ?)`,
			project, oldest.UnixMicro(), n).Scan(&nth, &within)
	}
	if err != nil {
		return time.Time{}, false, fmt.Errorf("bounding the review queue: %w", err)
	}
	return time.UnixMicro(max(oldest.UnixMicro(), min(due.UnixMicro(), nth.UnixMicro()))), within >= n, nil
}
