package injson

import (
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestStableCharactersAreSo(t *testing.T) {
	// After 30 marks, anything that could be one more has a joiner put before it.
	marks := "x" + strings.Repeat("\u0300", 30)
	for _, span := range stableRanges {
		for r := span[0]; r <= span[1]; r++ {
			text := string(r)
			if !isStable(r) || !norm.NFC.PropertiesString(text).BoundaryBefore() || norm.NFC.String(marks+text) != marks+text {
				t.Errorf("%U is not stable", r)
			}
		}
	}
}
