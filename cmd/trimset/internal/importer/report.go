package importer

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
)

// A Report says what became of a file's rows.
type Report struct {
	DryRun     bool `json:"dry_run"`
	Rows       int  `json:"rows"`
	Matched    int  `json:"matched"`
	Held       int  `json:"held"`
	Duplicates int  `json:"duplicates"` // of an earlier import or an earlier row
	Rejected   int  `json:"rejected"`
	Undated    int  `json:"undated"` // rows that were given the time of the import

	Unmatched []Unmatched `json:"unmatched"`
	Unlisted  int         `json:"unlisted"` // unmatched rows past MaxListed

	Unlabeled int             `json:"unlabeled"` // rows that were passed over, and are not among Rows
	Warnings  []string        `json:"warnings"`
	Reading   dataset.Reading `json:"reading"`

	Batch *batch.Batch `json:"batch"` // nil if nothing was added

	unit string // what a Line counts
}

// Unmatched is a row that labels no decision.
type Unmatched struct {
	Line      int    `json:"line"`
	Reference string `json:"reference"` // or the decision id
	Status    string `json:"status"`
	Message   string `json:"message,omitempty"` // why it was rejected
}

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Unmatched) > 0 {
		fmt.Fprintln(out, "These rows matched no decision:\n"+strings.ToUpper(r.unit)+"\tREFERENCE\tSTATUS")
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
	printReading(out, r.Reading, r.Warnings)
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
