package imports

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/decision"
)

// spellings are the references with accents that decisions have. One is stored as it was
// sent, and a file may encode the same accent in the other way, as a Mac does.
type spellings struct {
	seed   maphash.Seed
	stored map[uint64]bool
}

// formsOf returns a row's reference and its other Unicode normal forms, or nil if it has no others.
// One such as 7.0 comes as it is written, since earlier releases stored it so.
func formsOf(row *dataset.Outcome) []string {
	if row.Float != "" {
		return []string{row.Float}
	}
	ref := row.Ref
	composed, decomposed := norm.NFC.String(ref), norm.NFD.String(ref)
	if composed == ref && decomposed == ref {
		return nil
	}
	if decomposed == ref {
		return []string{ref, composed}
	}
	return slices.Compact([]string{ref, composed, decomposed})
}

// of returns the first form of a row's reference that a decision has, or else the reference.
func (s spellings) of(row *dataset.Outcome) string {
	for _, form := range formsOf(row) {
		if s.stored[maphash.String(s.seed, form)] {
			return form
		}
	}
	return row.Ref
}

// findSpellings asks the gateway, by dry runs.
func (f *outcomeFile) findSpellings(ctx context.Context) error {
	probes := sender{run: &run{gateway: f.im.Gateway, dryRun: true}, now: time.Now().UTC(), answered: func(o *outcome, got decision.Result) {
		if len(got.DecisionIDs) > 0 {
			f.spellings.stored[maphash.String(f.spellings.seed, o.Ref)] = true
		}
	}}
	return probes.finish(ctx, f.Each(ctx, func(row *dataset.Outcome) error {
		probe := outcome{Outcome: *row, question: f.question, source: f.source}
		for _, probe.Ref = range formsOf(row) {
			if err := probes.add(ctx, probe); err != nil {
				return err
			}
		}
		return nil
	}))
}
