package importer

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/cmd/trimset/internal/display"
)

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Unmatched) > 0 {
		fmt.Fprintln(out, "These rows matched no decision:\nLINE\tREFERENCE\tSTATUS")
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
	if r.Undated > 0 && r.Matched+r.Held > 0 {
		fmt.Fprintln(out, "The labels are dated now. --time-column or --observed-at gives them another time.")
	}
	if r.DryRun {
		fmt.Fprintln(out, "This was a dry run: nothing was stored.")
	}
	return out.Flush()
}
