package upstream

import (
	"errors"
	"slices"
	"strings"

	"trimset.dev/trimset/wire/hosts"
)

const maxPaths, maxPathLen = 100, 256

var errPaths = errors.New("want up to 100 paths such as /models/*/decide, separated by commas: " +
	"each has up to 256 characters and does not begin with /p/, and a segment is * or letters, digits and -._~@:+=")

// Takes reports whether a decision may be sent to the upstream at path, which
// is as the caller wrote it. No other path may be, or a proxy key could spend
// the operator's key on the vendor's other APIs.
func (c *Config) Takes(path string) bool {
	matches := func(pattern string) bool { return MatchPath(pattern, path) }
	return slices.ContainsFunc(hosts.DecisionPaths, matches) || slices.ContainsFunc(c.Paths, matches)
}

// MatchPath reports whether path is pattern with a plain segment for each "*".
func MatchPath(pattern, path string) bool {
	for {
		want, patternRest, wantMore := strings.Cut(pattern, "/")
		got, pathRest, more := strings.Cut(path, "/")
		if wantMore != more || want == "*" && !isPlain(got) || want != "*" && want != got {
			return false
		}
		if !more {
			return true
		}
		pattern, path = patternRest, pathRest
	}
}

// isPlain reports whether every server reads segment as one, and as itself. An
// escape, a backslash, a ";" or dots alone could lead to another route.
func isPlain(segment string) bool {
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-._~@:+=", r)
	}
	return strings.Trim(segment, ".") != "" && !strings.ContainsFunc(segment, odd)
}

func parsePaths(value string) ([]string, error) {
	paths := list(value)
	if len(paths) == 0 || len(paths) > maxPaths || slices.ContainsFunc(paths, isBadPattern) {
		return nil, errPaths
	}
	return paths, nil
}

func isBadPattern(pattern string) bool {
	rest, rooted := strings.CutPrefix(pattern, "/")
	segments := strings.Split(strings.TrimSuffix(rest, "/"), "/")
	return !rooted || len(pattern) > maxPathLen || strings.HasPrefix(pattern, "/p/") ||
		slices.ContainsFunc(segments, func(segment string) bool { return segment != "*" && !isPlain(segment) })
}
