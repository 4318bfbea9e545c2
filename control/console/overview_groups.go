package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

// everything is the longest page that a service gives.
var everything = page.Request{Limit: 1000}

// A groupRow is a group's traffic, and its error beside its target.
type groupRow struct {
	store.GroupCounts
	Active *policy.View
	Live   []liveError // from the last check, if that was of this policy
}

// A liveError is how often a rule was wrong on some labelled decisions.
type liveError struct {
	Of              string // what N counts
	N               int
	Rate, Low, High float64
}

func (c *Console) groupRows(v *pageRequest, from time.Time) ([]groupRow, error) {
	known, errKnown := c.Questions.Known(v.ctx, v.project(), func(question.Settings) bool { return true })
	groups, errGroups := store.New(c.DB).Busiest(v.ctx, v.project(), known, from, busiestShown)
	active, errActive := c.Policies.List(v.ctx, v.project(), policy.Filter{State: policy.Active}, everything)
	checks, errChecks := c.Monitor.Reports(v.ctx, v.project(), monitor.Filter{Kind: drift.PolicyViolation}, page.Request{Limit: max(2*len(active.Items), 1)})
	if err := errors.Join(errKnown, errGroups, errActive, errChecks); err != nil {
		return nil, err
	}
	groupRows := make([]groupRow, len(groups))
	for i, g := range groups {
		s := groupRow{GroupCounts: g}
		if j := slices.IndexFunc(active.Items, func(p policy.View) bool {
			return p.Policy.QuestionID == g.QuestionID && p.Policy.ModelServed == g.Model
		}); j >= 0 {
			s.Active = &active.Items[j]
			s.Live = liveErrors(s.Active, checks.Items)
		}
		groupRows[i] = s
	}
	return groupRows, nil
}

// liveErrors takes reports with the newest first.
func liveErrors(active *policy.View, checks []*drift.Report) (found []liveError) {
	p := active.Policy
	i := slices.IndexFunc(checks, func(r *drift.Report) bool { return r.QuestionID == p.QuestionID && r.ModelServed == p.ModelServed })
	if i < 0 || checks[i].CreatedAt.Before(policy.Activated(active.Events)) {
		return nil
	}
	figures := checks[i].Stats
	if proof := readError(figures, "proof", "in a proven violation"); proof.N > 0 {
		return []liveError{proof}
	}
	for _, rule := range []string{"accept", "block", "select"} {
		counted := rule + "s"
		if p.Target != nil && p.Target.Metric == "miss_rate" {
			counted = "bad cases"
		}
		found = append(found, readError(figures, rule, counted))
		if p.Metrics == nil || len(p.Metrics.Tune.Segments) == 0 {
			continue
		}
		// The target holds for each segment, and the total could hide one that misses it.
		var segments []liveError
		for n := 1; n <= len(p.Metrics.Tune.Segments); n++ {
			segments = append(segments, readError(figures, fmt.Sprintf("segment_%d_%s", n, rule), fmt.Sprintf("%s in segment %d, the worst", counted, n)))
		}
		found = append(found, slices.MaxFunc(segments, func(a, b liveError) int {
			return cmp.Or(cmp.Compare(a.Low, b.Low), cmp.Compare(a.High, b.High))
		}))
	}
	return slices.DeleteFunc(found, func(e liveError) bool { return e.N == 0 })
}

// readError returns the zero liveError if a report has no such count.
func readError(figures drift.Figures, prefix, of string) liveError {
	n, _ := figures[prefix+"_n"].(float64)
	wrong, _ := figures[prefix+"_wrong"].(float64)
	if n == 0 {
		return liveError{}
	}
	low, high := stats.ClopperPearson(int(wrong), int(n), 0.95)
	return liveError{of, int(n), wrong / n, low, high}
}
