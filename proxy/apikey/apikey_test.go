package apikey_test

import (
	"regexp"
	"strings"
	"testing"

	"trimset.dev/trimset/proxy/apikey"
)

func TestKeysNameTheirScope(t *testing.T) {
	for scope, prefix := range map[apikey.Scope]string{apikey.Proxy: "tsp_", apikey.Ingest: "tsi_", apikey.Review: "tsr_", apikey.Read: "tsq_", apikey.Admin: "tsa_"} {
		shape := regexp.MustCompile("^" + prefix + "[0-9A-Za-z]{32}$")
		seen := make(map[string]bool)
		for range 500 {
			key := apikey.New(scope)
			if got, ok := apikey.ScopeOf([]byte(key)); !shape.MatchString(key) || !ok || got != scope || seen[key] {
				t.Fatalf("a new %s key is %s, read as %q", scope, key, got)
			}
			seen[key] = true
		}
	}
}

func TestOtherTextIsNoKey(t *testing.T) {
	secret := strings.Repeat("a", 31)
	for _, text := range []string{"", "tsp_", "tsp_" + secret, "tsp_aa" + secret, "tsx_a" + secret, "TSP_a" + secret, "tsp_@" + secret, "tsp_[" + secret, "tsp_:" + secret} {
		if scope, ok := apikey.ScopeOf([]byte(text)); ok {
			t.Errorf("%q passed as a %s key", text, scope)
		}
	}
}
