package importer

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/wire"
)

// A Summary says what became of a file of past answers.
type Summary struct {
	DryRun     bool      `json:"dry_run"`
	Question   string    `json:"question"` // a name, or an id where the name means another
	QuestionID string    `json:"question_id"`
	Type       wire.Type `json:"type"`
	Model      string    `json:"model_served"`
	Rows       int       `json:"rows"`
	Stored     int       `json:"stored"`
	Duplicates int       `json:"duplicates"`
	Labels     int       `json:"labels"` // new or corrected
	Unlabeled  int       `json:"unlabeled"`
	Warnings   []string  `json:"warnings"`

	Batch *batch.Batch `json:"batch"` // nil if nothing was added

	withheld int    // duplicates that the gateway did not have
	flags    string // says which ones compile still needs
}

func rows(n int) string { return english.Plural(n, "row", "") }

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Summary) warnOfFile(f *answerFile, made bool) {
	if made {
		s.warn("There was no question %q, so one was made from the file. Live calls will not match it unless they ask exactly that. "+
			"To gate them, import with --definition FILE, which holds the question as your requests have it.", s.Question)
	}
	if len(f.ignored) > 0 {
		s.warn("These columns were not read: %.40q.", f.ignored[:min(len(f.ignored), 20)])
	}
	if s.withheld > 0 {
		s.warn("The gateway did not take %s as new: a deletion covers their time or reference, or they reached it twice.", rows(s.withheld))
	}
}

// warnOfQuestion says what the question's settings mean for a compile.
func (s *Summary) warnOfQuestion(ctx context.Context, api *client.Client, q *wire.Question, c census) error {
	named, err := lookUp(ctx, api, s.Question)
	if err == nil && named.Definition.ID() != q.ID() && named.Definition.ID() != q.FamilyID() {
		s.warn("The name %q means another question, so refer to this one by its id.", s.Question)
		s.Question = q.ID()
		named, err = lookUp(ctx, api, s.Question)
	}
	if isUnknown(err) && s.Stored == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("the rows were sent, but reading their question failed: %w", err)
	}
	settings := named.Settings
	switch {
	case q.Type() == wire.Noul && settings.Actions.HighMeans == nil:
		s.flags = "\nAdd --high-means block if yes is the bad answer, or --high-means accept if it is the good one."
	case q.Type() == wire.Score && settings.Actions.AcceptBelowLevel == nil:
		s.flags = "\nAdd --accept-below-level and --block-from-level, counting levels from 0."
	}
	if old, reach := c.from(settings.WindowDays); old > 0 && !settings.Pool {
		s.warn("The question's window_days is %d, and the file has %s older than that, which will not count. "+
			"If traffic is still like theirs, run: trimset questions set %s window_days=%d", settings.WindowDays, rows(old), shellWord(s.Question), reach)
	}
	if c.unlabeled > 0 && (settings.Labels == nil || *settings.Labels != "random") {
		s.warn("A row with no label counts as wrong when a rule fires on it. If the labelled rows are a random sample, run: trimset questions set %s labels=random", shellWord(s.Question))
	}
	return nil
}

// expiry is the error for rows that the gateway would not keep.
func (c census) expiry(retention int, first []int) error {
	old, reach := c.from(retention)
	var lines []string
	for _, line := range first {
		lines = append(lines, strconv.Itoa(line))
	}
	if old > len(lines) {
		lines = append(lines, fmt.Sprint(old-len(lines), " more"))
	}
	return fmt.Errorf("the project keeps decisions for %d days, which leaves out %s %s; remove those rows, or raise its setting retention_days to %d or more with PATCH /v1/admin/project",
		retention, english.PluralWord(old, "line", ""), english.WordSeries(lines, "and"), reach+1)
}

// Print writes the summary for people.
func (s *Summary) Print(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s stored, %s already imported. %s stored, %s with no label.%s\n",
		rows(s.Rows), humanize.Comma(int64(s.Stored)), humanize.Comma(int64(s.Duplicates)), english.Plural(s.Labels, "label", ""), rows(s.Unlabeled), mention(s.Batch))
	for _, warning := range s.Warnings {
		fmt.Fprintln(&out, "Warning:", display.Text(warning))
	}
	if s.DryRun {
		fmt.Fprintln(&out, "This was a dry run: nothing was stored.")
	} else {
		fmt.Fprintf(&out, "Next: trimset compile %s --model %s --alpha 2%%%s\n", shellWord(s.Question), shellWord(s.Model), s.flags)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// shellWord returns text in a form that is safe to paste as one argument.
func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(display.Text(text), "'", `'\''`) + "'"
}
