package console

import (
	"testing"
	"time"
)

func TestACookieOpensOnlyUnchangedInTimeAndUnderItsSecret(t *testing.T) {
	c, now := &Console{Secret: "one"}, time.Now()
	cookie, err := c.sealSession(session{Key: "the key", Until: now.Add(time.Hour)})
	if s, ok := c.openSession(cookie, now); err != nil || !ok || s.Key != "the key" {
		t.Errorf("it holds %v: %v", s, err)
	}
	for name, tried := range map[string]struct {
		secret, cookie string
		after          time.Duration
	}{
		"expired":        {"one", cookie, time.Hour},
		"cut short":      {"one", cookie[:len(cookie)-2], 0},
		"empty":          {"one", "", 0},
		"another secret": {"two", cookie, 0},
	} {
		if s, ok := (&Console{Secret: tried.secret}).openSession(tried.cookie, now.Add(tried.after)); ok {
			t.Errorf("%s: it gave %v", name, s)
		}
	}
}
