package drift

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

const (
	failedShare = 0.05
	leastFailed = 20
)

// CheckUpstreams returns a report for each upstream that a project called in the last hour, by name.
func CheckUpstreams(ctx context.Context, st *store.Store, project uuid.UUID, now time.Time) (map[string]*Report, error) {
	upstreams, err := st.UpstreamCalls(ctx, project, now.Add(-time.Hour))
	if err != nil {
		return nil, err
	}
	reports := make(map[string]*Report, len(upstreams))
	for _, u := range upstreams {
		r, share := newReport(UpstreamErrors, now), float64(u.Failed)/float64(u.Calls)
		r.Stats = Figures{"upstream": u.Name, "calls": u.Calls, "failed": u.Failed, "share": share}
		r.Thresholds = Figures{"share": failedShare, "min_failed": leastFailed}
		r.Triggered = share >= failedShare && u.Failed >= leastFailed
		r.say("%d of %d calls to the upstream %q failed in the last hour (%.1f%%).", u.Failed, u.Calls, u.Name, 100*share)
		reports[u.Name] = r
	}
	return reports, nil
}
