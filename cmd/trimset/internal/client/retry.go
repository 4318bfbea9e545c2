package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"trimset.dev/trimset/control/job"
)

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
