package proxy

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/row"
)

// upstreamCounts counts each project's calls and failures until they are
// recorded.
type upstreamCounts struct {
	counts sync.Map // by route, a *count
}

type route struct {
	project  uuid.UUID
	upstream string
}

type count struct{ calls, failed atomic.Uint32 }

// failedStatus tells a model's failure from a caller's mistake.
func failedStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// countCall counts the call. A pooled call mostly serves the same project as
// before, and then skips the map.
func (c *call) countCall(failed bool) {
	if r := (route{c.project.ID, c.model.Name}); c.count == nil || c.route != r {
		found, ok := c.upstreamCounts.counts.Load(r)
		if !ok {
			found, _ = c.upstreamCounts.counts.LoadOrStore(r, new(count))
		}
		c.route, c.count = r, found.(*count)
	}
	c.count.calls.Add(1)
	if failed {
		c.count.failed.Add(1)
	}
}

func (u *upstreamCounts) record(recorder Recorder) {
	u.counts.Range(func(key, value any) bool {
		r, n := key.(route), value.(*count)
		failed, calls := n.failed.Swap(0), n.calls.Swap(0)
		if calls > 0 || failed > 0 {
			recorder.RecordCount(&row.Count{Project: r.project, ID: uuid.New(), Time: time.Now(), Upstream: r.upstream, Calls: calls, Failed: failed})
		}
		return true
	})
}
