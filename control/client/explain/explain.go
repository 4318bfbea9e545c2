// Package explain prints fits, simulations and policies in plain words. Each
// function takes the API's document, and no text in it can steer a terminal.
package explain

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/client/display"
	"trimset.dev/trimset/gate"
)

// A page lines up the cells of neighbouring rows.
type page struct{ table *tabwriter.Writer }

// write decodes a document and gives it to fill.
func write[T any](w io.Writer, document []byte, fill func(page, *T)) error {
	var value T
	if err := json.Unmarshal(document, &value); err != nil {
		return fmt.Errorf("read the gateway's reply: %w", err)
	}
	var out bytes.Buffer
	p := page{tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)}
	fill(p, &value)
	if err := p.table.Flush(); err != nil {
		return err
	}
	_, err := out.WriteTo(w)
	return err
}

func (p page) say(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = display.Text(cell)
	}
	fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

// percent keeps a small share from reading as none.
func percent(share float64) string {
	if share > 0 && share < 0.001 {
		return strconv.FormatFloat(100*share, 'g', 2, 64) + "%"
	}
	if share > 0 && share < 0.1 {
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// threshold shows four digits of a value's distance from the nearer end, where
// thresholds crowd.
func threshold(t float64) string {
	decimals := 4
	for gap := min(t, 1-t); gap > 0 && gap < 0.01 && decimals < 16; gap *= 10 {
		decimals++
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(t, 'f', decimals, 64), "0"), ".")
}

// condition says when a rule fires.
func condition(r *gate.Rule) string {
	if r == nil {
		return "-"
	}
	scalar := "P(yes)"
	if level, ok := r.Scalar.Level(); ok {
		scalar = fmt.Sprintf("P(level ≥ %d)", level)
	} else if r.Scalar == gate.ScalarTop {
		scalar = "P(top option)"
	}
	op := " ≥ "
	if r.Op == gate.Below {
		op = " < "
	}
	parts := []string{scalar + op + threshold(r.Threshold)}
	for _, own := range r.PerOption {
		parts = append(parts, threshold(own.Threshold)+" for "+own.Value.JSON())
	}
	return strings.Join(parts, ", or ")
}

// wrong gives a rule's errors.
func wrong(m gate.RuleMetrics) string {
	if m.Rate == nil {
		return "-"
	}
	text := fmt.Sprintf("%s of %d", percent(*m.Rate), m.Fired)
	if m.Unlabeled > 0 {
		text += fmt.Sprintf(" (%d with no label)", m.Unlabeled)
	}
	return text
}

// A measure is a column or a row of a table of metrics.
type measure struct {
	name string
	read func(*gate.Metrics) string
}

// of takes nil for a hand-written policy, which has no metrics.
func (m measure) of(metrics *gate.Metrics) string {
	if metrics == nil {
		return "-"
	}
	return m.read(metrics)
}

// measures returns those that apply to any of the metrics.
func measures(all ...*gate.Metrics) []measure {
	list := []measure{
		{"automated", func(m *gate.Metrics) string { return percent(m.Automated) }},
		{"escalated", func(m *gate.Metrics) string { return percent(m.Escalated) }},
	}
	optional := func(name string, read func(*gate.Metrics) string) {
		if m := (measure{name, read}); slices.ContainsFunc(all, func(one *gate.Metrics) bool { return m.of(one) != "-" }) {
			list = append(list, m)
		}
	}
	for _, id := range []string{"accept", "block", "select"} {
		optional("wrong "+id+"s", func(m *gate.Metrics) string { return wrong(m.Rules[id]) })
	}
	optional("bad cases accepted", func(m *gate.Metrics) string {
		if m.MissRate == nil {
			return "-"
		}
		return percent(*m.MissRate)
	})
	optional("cost per 1000", func(m *gate.Metrics) string {
		if m.ExpectedCostPer1000 == nil {
			return "-"
		}
		return fmt.Sprintf("%.2f", *m.ExpectedCostPer1000)
	})
	return list
}
