package explain

import (
	"fmt"
	"io"
	"strings"
	"time"

	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
)

// Fit prints a fit/1 document.
func Fit(w io.Writer, document []byte) error {
	return write(w, document, func(p page, f *policy.Fit) {
		n, window, raw, calibrated := f.Provenance.N, f.Provenance.Window, f.Metrics.Raw, f.Metrics.Calibrated
		p.say("Fit %s, of %s from %s to %s.", f.ID, f.ModelServed, window.From.Format(time.DateOnly), window.To.Format(time.DateOnly))
		p.say("%d decisions made it, %d are kept for simulations, and %d were held out to check it.", n.Fit, n.Tune, n.Eval)
		p.row(phrase.Calibration(f.Calibration))
		if raw.N == 0 {
			return
		}
		p.row()
		p.row("HELD OUT (LOWER IS BETTER)", "RAW", "CALIBRATED")
		p.row("gap between stated and real accuracy (ECE)", phrase.Percent(raw.ECEEqualMass), phrase.Percent(calibrated.ECEEqualMass))
		p.row("log loss", fmt.Sprintf("%.4f", raw.LogLoss), fmt.Sprintf("%.4f", calibrated.LogLoss))
		p.row("Brier score", fmt.Sprintf("%.4f", raw.Brier), fmt.Sprintf("%.4f", calibrated.Brier))
	})
}

// Simulation prints the trade-off in a reply of the simulate route.
func Simulation(w io.Writer, document []byte) error {
	return write(w, document, func(p page, s *policy.Simulation) {
		var all []*gate.Metrics
		for _, row := range s.Rows {
			all = append(all, &row.Metrics)
		}
		columns, cells := phrase.Measures(all...), []string{"RULES"}
		for _, column := range columns {
			cells = append(cells, column.Name)
		}
		p.headings(cells...)
		for _, row := range s.Rows {
			var rules []string
			for _, rule := range row.Rules {
				rules = append(rules, rule.ID+" "+phrase.Condition(&rule))
			}
			cells = append(cells[:0], strings.Join(rules, ", "))
			for _, column := range columns {
				cells = append(cells, column.Of(&row.Metrics))
			}
			p.row(cells...)
		}
		p.row()
		if s.FitID != nil {
			p.say("This is what each row would have done to the tuning cases of fit %s.", s.FitID)
			p.row("These thresholds are on that fit's calibrated probabilities. Those of `trimset compile --alpha` are on the model's own.")
		} else if len(all) > 0 {
			p.say("This is what each row would have done to the %d cases of the sample, by the model's own probabilities.", all[0].N)
		}
		p.row("The row that looks best is partly luck, so none is a guarantee. `trimset compile` certifies one.")
	})
}
