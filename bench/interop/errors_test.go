package interop

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"trimset.dev/trimset/bench/mock"
)

func (s *scene) testErrors(t *testing.T) {
	ask := func(o order) order {
		o.Call, o.State = "ask", o.State+"?"
		return o
	}
	otherKey := standIn(mock.Settings{Key: "another key"})

	t.Run("unknown key", func(t *testing.T) {
		s.expectError(t, ask(order{proxyKey: "unknown"}), 401, "trimset: the key is unknown or revoked", 0)
	})
	t.Run("broken reply", func(t *testing.T) {
		s.expectError(t, ask(order{fault: breakOff}), 502, "trimset: the model could not be reached", s.attempts)
	})
	t.Run("slow model", func(t *testing.T) {
		s.configure(t, `{"upstream": {"timeout_ms": 300}}`, `{"upstream": {"timeout_ms": 60000}}`)
		s.expectError(t, ask(order{fault: hang}), 504, "trimset: the model did not answer", anyCalls)
	})
	t.Run("large request", func(t *testing.T) {
		s.configure(t, `{"proxy_max_body_mb": 1}`, `{"proxy_max_body_mb": 8}`)
		noise := make([]byte, 3<<19) // too much for the limit even when compressed
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		s.expectError(t, ask(order{State: hex.EncodeToString(noise)}), 413, "trimset: the request is larger", 0)
	})
	t.Run("the model's own", func(t *testing.T) {
		s.expectError(t, ask(order{fault: otherKey}), 401, "missing or invalid Bearer key", 1)
	})
	if s.models != "" {
		t.Run("listing models", func(t *testing.T) {
			s.expectError(t, order{Call: "models", proxyKey: "unknown"}, 401, "trimset: the key is unknown or revoked", 0)
			s.expectError(t, order{Call: "models", fault: otherKey}, 401, "missing or invalid Bearer key", 1)
		})
	}
	if s.callsMore {
		t.Run("another route", func(t *testing.T) {
			s.expectError(t, order{Call: "unrelayed"}, 404, "trimset: this route is not relayed", 0)
		})
	}
}

// anyCalls is for a timeout, which on a busy machine can come before the model is reached.
const anyCalls = -1

func (s *scene) expectError(t *testing.T, o order, status int, message string, calls int) {
	t.Helper()
	out := s.send(t, o)
	if out.Error == nil {
		t.Fatalf("the client gave %v and no error", out.Result)
	}
	// Some clients put the status first. One that cannot read the body quotes it.
	said := strings.TrimLeft(out.Error.Message, "0123456789 ")
	if want := s.errorType(status); out.Error.Type != want || out.Error.Status != status || !strings.HasPrefix(said, message) {
		t.Errorf("the client's error is %+v, not a %s with %d and %q", *out.Error, want, status, message)
	}
	if calls != anyCalls && len(out.calls) != calls {
		t.Errorf("the model got %d calls, not %d", len(out.calls), calls)
	}
}
