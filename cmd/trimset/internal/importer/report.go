package importer

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch/imports"
)

// A Report says what became of a file of late labels.
type Report struct{ imports.Report }

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Unmatched) > 0 {
		fmt.Fprintln(out, "These rows matched no decision:\n"+strings.ToUpper(r.Unit)+"\tREFERENCE\tSTATUS")
	}
	for _, row := range r.Unmatched {
		if row.Message != "" {
			row.Status += ": " + row.Message
		}
		fmt.Fprintf(out, "%d\t%s\t%s\n", row.Line, display.Text(row.Reference), display.Text(row.Status))
	}
	if r.Unlisted > 0 {
		fmt.Fprintf(out, "%d more matched none. Raise --limit to list them.\n", r.Unlisted)
	}
	fmt.Fprintf(out, "%s: %d matched, %d held for a decision to arrive, %d already imported, %d rejected.%s\n",
		english.Plural(r.Rows, "row", ""), r.Matched, r.Held, r.Duplicates, r.Rejected, mention(r.Batch))
	PrintReading(out, r.Reading, r.Warnings)
	if r.Unlabeled > 0 {
		fmt.Fprintf(out, "Passed over for having no label: %s.\n", rows(r.Unlabeled))
	}
	if r.Undated > 0 && r.Matched+r.Held > 0 {
		fmt.Fprintln(out, "The labels are dated now. --time-column or --observed-at gives them another time.")
	}
	if r.DryRun {
		fmt.Fprintln(out, "This was a dry run: nothing was stored.")
	}
	return out.Flush()
}
