package console

import (
	"testing"
	"time"
)

func TestACookieOpensOnlyUnchangedInTimeAndUnderItsSecret(t *testing.T) {
	c, now := &Console{Secret: "one"}, time.Now()
	cookie := c.seal([]byte("the key"), now.Add(time.Hour))
	if key := c.unseal(cookie, now); string(key) != "the key" {
		t.Errorf("it holds %q", key)
	}
	for name, key := range map[string][]byte{
		"expired":        c.unseal(cookie, now.Add(time.Hour)),
		"cut short":      c.unseal(cookie[:len(cookie)-2], now),
		"empty":          c.unseal("", now),
		"another secret": (&Console{Secret: "two"}).unseal(cookie, now),
	} {
		if key != nil {
			t.Errorf("%s: it gave %q", name, key)
		}
	}
}
