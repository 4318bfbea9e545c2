package drift

import (
	"context"
	"fmt"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/store"
)

const (
	calibrationDays = 7
	calibrationGap  = 0.05
	leastCalibrated = 500
	// mostCalibrated items measure the error to a tenth of the gap.
	mostCalibrated = 20_000
)

func checkCalibration(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	if g.Active == nil {
		return nil
	}
	spec := g.Spec
	spec.WindowDays, spec.MaxItems, spec.Pool = calibrationDays, mostCalibrated, false
	_, known := g.Active.baseline()
	items, err := sample.LoadAfter(ctx, st, spec, known)
	if err != nil {
		return err
	}
	r.Stats, r.Thresholds = Figures{}, Figures{"difference": calibrationGap, "min_n": leastCalibrated}
	for i, part := range parts(g.Active.Policy, items.All()) {
		m, err := calibrate.Measure(part, g.Active.Fit)
		if err != nil {
			return err
		}
		// The fit's own figure is of a tenth of the labels, and may be low by luck.
		stat, before := statOf(i), max(g.Active.ECE, g.Active.Learned.part(i).ECE)
		r.Stats[stat("n")], r.Stats[stat("fit_ece")] = m.N, before
		if i == 0 && r.tooFew(m.N, leastCalibrated, "new labelled items in 7 mature days") {
			return nil
		}
		if m.N < leastCalibrated {
			continue
		}
		r.Stats[stat("ece")] = m.ECEEqualMass
		if rose := m.ECEEqualMass >= before+calibrationGap; i == 0 || rose && !r.Triggered {
			r.Triggered = rose
			r.say("The calibration error%s is %.3f on %d labelled items of the last 7 mature days, against the fit's %.3f.", inPart(i), m.ECEEqualMass, m.N, before)
		}
	}
	r.Windows, r.Unsafe = &Windows{g.Active.Grounds.Window, items.Window}, r.Triggered
	return nil
}

// statOf names the figures of the ith of parts.
func statOf(part int) func(name string) string {
	return func(name string) string {
		if part == 0 {
			return name
		}
		return fmt.Sprintf("segment_%d_%s", part, name)
	}
}

// inPart names a segment by its number, since a summary must not hold a tag's value.
func inPart(part int) string {
	if part == 0 {
		return ""
	}
	return fmt.Sprint(" in segment ", part)
}
