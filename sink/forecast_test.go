package sink

import (
	"testing"
	"time"

	"trimset.dev/trimset/sink/spool"
)

func TestTimeLeft(t *testing.T) {
	then := spool.Level{Pending: 1000, Freed: 5000}
	for name, c := range map[string]struct {
		now  spool.Level
		want time.Duration
	}{
		"nothing drains":             {spool.Level{Pending: 4000, Freed: 5000, Room: 60_000}, 10 * time.Minute},
		"too little drains":          {spool.Level{Pending: 2000, Freed: 5900, Room: 60_000}, 30 * time.Minute},
		"it is nearly full":          {spool.Level{Pending: 4000, Freed: 5000, Room: 1}, time.Second},
		"it has room for ages":       {spool.Level{Pending: 1001, Freed: 5000, Room: 1 << 62}, 365 * 24 * time.Hour},
		"a large batch is gathering": {spool.Level{Pending: 9000, Freed: 6000, Room: 60_000}, 0},
		"it catches up":              {spool.Level{Pending: 900, Freed: 5500, Room: 60_000}, 0},
		"no calls come":              {spool.Level{Pending: 1000, Freed: 5000, Room: 60_000}, 0},
	} {
		if got := timeLeft(then, c.now, 30*time.Second); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
