package proxy

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"trimset.dev/trimset/proxy/upstream"
)

func FuzzWildcards(f *testing.F) {
	for _, pattern := range []string{"", "*", "a", "a*", "*a", "a*a", "a**b*a", "*ab*ab"} {
		for _, text := range []string{"", "a", "aa", "ab", "aba", "abab"} {
			f.Add(pattern, text)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		plain, err := regexp.Compile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `\z`)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if got := matchWildcards(pattern, text); got != plain.MatchString(text) {
			t.Errorf("%q against %q gave %v", text, pattern, got)
		}
	})
}

// A path that is taken must mean the same to a server that decodes and cleans it.
func FuzzTakenPaths(f *testing.F) {
	for _, seed := range []string{"/", "/a/b/c", "/a/../c", "/a/%2e/c", "/a/b?/c", "/client/v4/accounts/1/ai/run/@cf/cloudflare/m"} {
		f.Add(seed)
	}
	config := upstream.Config{Paths: []string{"/a/*/c", "/b/*"}}
	f.Fuzz(func(t *testing.T, target string) {
		if !config.Takes(target) {
			return
		}
		if u, err := url.ParseRequestURI(target); err != nil || path.Clean(u.Path) != target {
			t.Errorf("%q is taken, and reads as %v, %v", target, u, err)
		}
	})
}
