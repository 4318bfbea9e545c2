package sink

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/spool"
)

const (
	// A forecast compares the spool with what it was forecastLooks looks ago.
	lookInterval  = 3 * time.Second
	forecastLooks = 10
)

// Forecast keeps Stats.TimeLeft up to date, and logs it, until ctx ends. It does not touch the database.
func (s *Sink) Forecast(ctx context.Context) {
	tick := time.NewTicker(lookInterval)
	defer tick.Stop()
	var looks []spool.Level
	var logged time.Time
	for {
		now := s.spool.Level()
		if looks = append(looks, now); len(looks) > forecastLooks {
			left := timeLeft(looks[0], now, forecastLooks*lookInterval)
			looks = looks[1:]
			s.timeLeft.Store(int64(left))
			if left > 0 && time.Since(logged) > logInterval {
				logged = time.Now()
				s.log.Warn("the spool grows faster than it drains", zap.Duration("time_left", left), zap.String("room", humanize.IBytes(uint64(now.Room))))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// timeLeft returns when the spool will be full at the pace of a span, or 0 if it
// is not filling. A spool that keeps up also grows between two batches, so
// growth counts only if some of what waited at the start waits still.
func timeLeft(then, now spool.Level, span time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour
	grown := now.Pending - then.Pending
	if grown <= 0 || now.Freed-then.Freed >= then.Pending {
		return 0
	}
	left := time.Duration(min(float64(now.Room)/float64(grown)*float64(span), float64(longest)))
	return max(left.Round(time.Second), time.Second)
}
