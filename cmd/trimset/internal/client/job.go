package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/job"
)

type jobView[T any] struct {
	ID     int64  `json:"job_id"`
	Kind   string `json:"kind"`
	Status string `json:"status"`
	Result T      `json:"result"`
	Error  string `json:"error"`
}

// RunJob posts body to a route that starts a job, waits for the job, and
// returns its result. It waits through a restart of the gateway. Ending ctx
// ends the wait, but not the job.
func RunJob[T any](ctx context.Context, c *Client, path string, body any) (result T, err error) {
	defer c.Progress.Clear()
	j, err := Post[jobView[T]](ctx, c, path, body)
	if err != nil {
		return result, err
	}
	started, id := time.Now(), j.ID
	path = Admin("jobs", strconv.FormatInt(id, 10))
	for pause := firstPause; j.Status == "queued" || j.Status == "running"; pause = min(pause+pause/3, longestPause) {
		c.Progress.Show("Job %d (%s) is %s, %v", j.ID, j.Kind, j.Status, time.Since(started).Round(time.Second))
		job.Sleep(ctx, pause)
		if j, err = Retry(ctx, func() (jobView[T], error) { return Get[jobView[T]](ctx, c, path) }); err != nil {
			return result, fmt.Errorf("stopped waiting for job %d, which goes on; see it with `trimset jobs show %[1]d`, "+
				"or end it with `trimset jobs cancel %[1]d`: %w", id, err)
		}
	}
	if j.Status != "succeeded" {
		return result, fmt.Errorf("job %d failed: %s", j.ID, display.Text(j.Error))
	}
	return j.Result, nil
}

const (
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	patience     = time.Minute
)

// Retry repeats a call for up to a minute while the gateway answers 503 or
// cannot be reached. The call must be harmless to repeat.
func Retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	deadline := time.Now().Add(patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		value, err := call()
		refusal, refused := errors.AsType[*ProblemError](err)
		_, unreached := errors.AsType[*net.OpError](err)
		passing := unreached || refused && refusal.Status == http.StatusServiceUnavailable
		if !passing || time.Now().After(deadline) || !job.Sleep(ctx, pause) {
			return value, err
		}
	}
}
