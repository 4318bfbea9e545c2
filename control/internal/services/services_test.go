package services_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/sink/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestOnlyAnOutageIsBlamedOnTheDatabase(t *testing.T) {
	d := chtest.DB(t)
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for name, c := range map[string]struct {
		err           error
		status, lines int
	}{
		"a problem":       {fmt.Errorf("secret: %w", problem.NotFound.Errorf("no such thing")), 404, 0},
		"a bug":           {errors.New("secret"), 500, 1},
		"a wrong query":   {d.Exec(t.Context(), "SELECT secret FROM decisions"), 500, 1},
		"a missing table": {d.Exec(t.Context(), "SELECT 1 FROM secret"), 503, 1},
		"no answer":       {d.Ping(late), 503, 1},
	} {
		core, logs := observer.New(zap.WarnLevel)
		p := (&services.Services{Log: zap.New(core)}).Explain(c.err, "/route")
		if p.Status != c.status || logs.Len() != c.lines || strings.Contains(p.Detail, "secret") {
			t.Errorf("%s: got %d %q and %d lines of log, want %d and %d", name, p.Status, p.Detail, logs.Len(), c.status, c.lines)
		}
	}
}
