package strict

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"trimset.dev/trimset/control/internal/problem"
)

// Range checks that the member at a pointer lies in [lo, hi].
func Range[N int | float64](at string, v, lo, hi N) error {
	if v < lo || v > hi {
		return problem.At(at, "must be from %v to %v", lo, hi)
	}
	return nil
}

// OneOf checks that the member at a pointer is among the allowed words.
func OneOf[S ~string](at string, v S, allowed ...S) error {
	if !slices.Contains(allowed, v) {
		return problem.At(at, "must be one of %q", allowed)
	}
	return nil
}

// Line checks that the member at a pointer is one line of lo to hi characters.
func Line(at, v string, lo, hi int) error {
	if n := utf8.RuneCountInString(v); n < lo || n > hi {
		return problem.At(at, "must have %d to %d characters", lo, hi)
	}
	if strings.ContainsFunc(v, unicode.IsControl) {
		return problem.At(at, "must not hold control characters")
	}
	return nil
}

// Optional checks the member that v points to, if there is one.
func Optional[T any](v *T, check func(T) error) error {
	if v == nil {
		return nil
	}
	return check(*v)
}
