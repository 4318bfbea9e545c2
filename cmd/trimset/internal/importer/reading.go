package importer

import (
	"fmt"
	"io"
	"strings"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// PrintReading says how a file was read.
func PrintReading(w io.Writer, r dataset.Reading, warnings []string) {
	fmt.Fprintf(w, "Read as %s:\n", r.Format)
	for _, use := range r.Columns {
		fmt.Fprintf(w, "  %s: %s\n", quoted(use.Names), display.Text(use.As))
	}
	if len(r.PassedOver) > 0 {
		fmt.Fprintf(w, "  %s: passed over\n", quoted(r.PassedOver))
	}
	if r.Accuracy != nil {
		fmt.Fprintf(w, "Accuracy: the model's likeliest answer is the label in %.1f%% of %s.\n", 100**r.Accuracy, rows(r.Rows-r.Unlabeled))
	}
	if r.Refusals > 0 {
		fmt.Fprintf(w, "Left out as refusals, which no sample counts: %s.\n", rows(r.Refusals))
	}
	if r.BadRows > 0 {
		fmt.Fprintf(w, "Left out as bad: %s.\n", rows(r.BadRows))
	}
	for _, fault := range r.Faults {
		fmt.Fprintln(w, " ", display.Text(fault.Message))
	}
	if more := r.BadRows - len(r.Faults); more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
	for _, warning := range warnings {
		fmt.Fprintln(w, "Warning:", display.Text(warning))
	}
}

func quoted(names []string) string {
	const most = 20
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		list = append(list, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(list, ", ")
}
