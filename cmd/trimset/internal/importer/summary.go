package importer

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// A Summary says what became of a file of past answers.
type Summary struct{ imports.Summary }

func rows(n int) string { return english.Plural(n, "row", "") }

// mention returns the sentence that ends a line of counts, if there is a batch.
func mention(b *batch.Batch) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf(" The batch is %s (%s).", display.Text(b.Name), b.ID)
}

// Print writes the summary for people.
func (s *Summary) Print(w io.Writer) error {
	var out strings.Builder
	var withheld string
	if s.Withheld > 0 {
		withheld = ", " + humanize.Comma(int64(s.Withheld)) + " kept out by a deletion"
	}
	fmt.Fprintf(&out, "%s: %s stored, %s already imported%s. %s stored, %s with no label.%s\n",
		rows(s.Rows), humanize.Comma(int64(s.Stored)), humanize.Comma(int64(s.Duplicates)), withheld,
		english.Plural(s.Labels, "label", ""), rows(s.Unlabeled), mention(s.Batch))
	PrintReading(&out, s.Reading, s.Warnings)
	if s.DryRun {
		fmt.Fprintln(&out, "This was a dry run: nothing was stored.")
	} else {
		out.WriteString(nextStep(s.Question, s.Models, missingFlags(s.Known)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// missingFlags returns a line on those that a compile of q needs, since its settings lack them, or "".
func missingFlags(q *question.View) string {
	if q == nil {
		return ""
	}
	switch t, actions := q.Definition.Type(), q.Settings.Actions; {
	case t == wire.Noul && actions.HighMeans == nil:
		return "Add --high-means block if yes is the bad answer, or --high-means accept if it is the good one.\n"
	case t == wire.Score && actions.AcceptBelowLevel == nil:
		return "Add --accept-below-level and --block-from-level, counting levels from 0.\n"
	}
	return ""
}

// nextStep returns the commands that compile each model's answers to a question, and then flags.
func nextStep(question string, models []string, flags string) string {
	var out strings.Builder
	for _, model := range models {
		fmt.Fprintf(&out, "Next: trimset compile %s --model %s --alpha 2%%\n", display.ShellWord(question), display.ShellWord(model))
	}
	return out.String() + flags
}
