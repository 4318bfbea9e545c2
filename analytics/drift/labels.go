package drift

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

const (
	calibrationDays = 7
	calibrationGap  = 0.05
	leastCalibrated = 500
	// mostCalibrated items measure the error to a tenth of the gap.
	mostCalibrated = 20_000
)

func checkCalibration(ctx context.Context, d *db.DB, g *Group, r *Report) error {
	if g.Active == nil {
		return nil
	}
	spec := g.Spec
	spec.WindowDays, spec.MaxItems = calibrationDays, mostCalibrated
	_, end := g.Active.baseline()
	items, err := sample.LoadPast(ctx, d, spec, end)
	if err != nil {
		return err
	}
	m, err := calibrate.Measure(items.All(), g.Active.Policy.Calibration)
	if err != nil {
		return err
	}
	r.Stats = Figures{"n": m.N, "fit_ece": g.Active.ECE}
	r.Thresholds = Figures{"difference": calibrationGap, "min_n": leastCalibrated}
	if r.tooFew(m.N, leastCalibrated, "new labelled items in 7 mature days") {
		return nil
	}
	r.Windows = &Windows{g.Active.Tuned, items.Window}
	r.Stats["ece"] = m.ECEEqualMass
	r.Triggered = m.ECEEqualMass >= g.Active.ECE+calibrationGap
	r.say("The calibration error is %.3f on %d labelled items of the last 7 mature days, against the fit's %.3f.", m.ECEEqualMass, m.N, g.Active.ECE)
	return nil
}

// checkViolation counts from the activation each time. Its bound depends on the
// counts alone, so that is the same as feeding it each item once.
func checkViolation(ctx context.Context, d *db.DB, g *Group, r *Report) error {
	if g.Active == nil || g.Active.Policy.Guarantee.Status != gate.Certified {
		return nil
	}
	spec, promise := g.Spec, g.Active.Policy.Guarantee
	spec.WindowDays = 1 + int(g.Now.Sub(g.Active.Since)/day)
	items, err := sample.LoadPast(ctx, d, spec, sample.Cutoff{Through: g.Active.Since})
	if err != nil {
		return err
	}
	all := items.All()
	r.Stats, r.Thresholds = Figures{"n": all.Len()}, Figures{"alpha": promise.Alpha, "delta": promise.Delta}
	if all.Len() == 0 {
		r.say("No item of the sample has matured since the activation.")
		return nil
	}
	r.Windows = &Windows{g.Active.Tuned, span(g.Active.Since, items.Window.To, all.Len())}
	trials := compile.Trials(g.Active.Policy, g.Question, all)
	var findings []string
	for _, rule := range slices.Sorted(maps.Keys(trials)) {
		t := trials[rule]
		bound := shift.LowerBound(t.Wrong, t.N, promise.Delta/float64(len(trials)))
		r.Stats[rule+"_n"], r.Stats[rule+"_wrong"], r.Stats[rule+"_unlabeled"], r.Stats[rule+"_lower_bound"] = t.N, t.Wrong, t.Unlabeled, bound
		r.Triggered = r.Triggered || bound > promise.Alpha
		finding := fmt.Sprintf("the %s rule was wrong on %d of %d items", rule, t.Wrong, t.N)
		if t.Unlabeled > 0 {
			finding += fmt.Sprintf(" (%d of them only for want of a label)", t.Unlabeled)
		}
		findings = append(findings, fmt.Sprintf("%s, so its rate is at least %.2f%%", finding, 100*bound))
	}
	r.say("Since the activation %s. The guarantee allows %.4g%%.", strings.Join(findings, ", and "), 100*promise.Alpha)
	return nil
}
