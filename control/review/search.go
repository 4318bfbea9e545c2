package review

import (
	"context"
	"time"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/store"
)

const (
	// maxOverdue is how many of a project's newest decisions are searched even
	// though they are past every deadline.
	maxOverdue = 2_000_000
	// maxRanked is how many items, from the top, one search looks up the outcomes of.
	maxRanked = 250_000
	// In a busy project, firstRanked are tried before that many.
	firstRanked = 20_000
	day         = 24 * time.Hour
)

// open stands for Queued and Claimed in a search.
const open State = "open"

// states returns the states that a search for s finds.
func (s State) states() []string {
	switch s {
	case "":
		return []string{string(Queued), string(Claimed), string(Labeled), string(Closed)}
	case open:
		return []string{string(Queued), string(Claimed)}
	default:
		return []string{string(s)}
	}
}

// position has the rank where other lists have a time.
func position(i store.ReviewItem) page.Position {
	return page.Position{Time: time.UnixMicro(i.Rank), ID: i.Tiebreak}
}

// search returns the first n items in a state that follow a position. Either may be zero.
func (q *queue) search(ctx context.Context, state State, after *page.Position, n int) (found []store.ReviewItem, err error) {
	f, depths, err := q.recent(ctx, state)
	if err != nil {
		return nil, err
	}
	if after != nil {
		f.After = &store.ReviewItem{Rank: after.Time.UnixMicro(), Tiebreak: after.ID}
	}
	for _, f.Ranked = range depths {
		if found, err = q.store.SearchReview(ctx, q.stored(), f, n); err != nil || len(found) == n {
			break
		}
	}
	return found, err
}

// waiting counts the items that are open. Once it has found more than enough, it may stop.
func (q *queue) waiting(ctx context.Context, enough int) (n int, err error) {
	f, depths, err := q.recent(ctx, open)
	if err != nil {
		return 0, err
	}
	for _, f.Ranked = range depths {
		if n, err = q.store.CountReview(ctx, q.stored(), f); err != nil || n > enough {
			break
		}
	}
	return n, err
}

// recent returns a search, and how many items to rank at each try. It is of the
// decisions that are within a deadline, or among the newest maxOverdue, so its
// cost does not grow with the project's history.
func (q *queue) recent(ctx context.Context, state State) (f store.ReviewSearch, depths []int, err error) {
	var deadline, longest int
	for _, r := range q.rules {
		deadline = max(deadline, r.DeadlineDays)
		longest = max(longest, r.days.Audit, r.days.Escalation)
	}
	ago := func(days int) time.Time { return q.now.Add(-time.Duration(days) * day) }
	since, busy, err := q.store.ReviewHorizon(ctx, q.project, ago(deadline), ago(longest), maxOverdue)
	f = store.ReviewSearch{Question: q.question, Since: since, States: state.states()}
	if busy {
		return f, []int{firstRanked, maxRanked}, err
	}
	return f, []int{maxRanked}, err
}
