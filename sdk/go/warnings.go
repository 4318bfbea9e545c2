package trimset

import (
	"log/slog"
	"sync"
)

const maxRemembered = 100

// A onceLogger is for trouble that would otherwise be logged on every call.
type onceLogger struct {
	log *slog.Logger

	mu    sync.Mutex
	given map[[2]string]bool
}

func newOnceLogger(log *slog.Logger) *onceLogger {
	return &onceLogger{log: log, given: map[[2]string]bool{}}
}

func (l *onceLogger) warn(message, key, value string) {
	warning := [2]string{message, value}
	l.mu.Lock()
	fresh := !l.given[warning] && len(l.given) < maxRemembered
	if fresh {
		l.given[warning] = true
	}
	l.mu.Unlock()
	if fresh {
		l.log.Warn(message, key, value)
	}
}
