package importer

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/analytics/dataset"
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
	Model      string    `json:"model_served"` // the first of Models
	Models     []string  `json:"models"`
	Rows       int       `json:"rows"`
	Stored     int       `json:"stored"`
	Duplicates int       `json:"duplicates"`
	Labels     int       `json:"labels"` // new or corrected
	Unlabeled  int       `json:"unlabeled"`
	Warnings   []string  `json:"warnings"`

	Reading dataset.Reading `json:"reading"`
	Batch   *batch.Batch    `json:"batch"` // nil if nothing was added

	withheld int    // duplicates that a deletion covers
	flags    string // says which ones compile still needs
}

func newSummary(o Answers, f *answerFile) *Summary {
	read := f.Reading()
	return &Summary{
		DryRun: o.DryRun, Question: o.Question, QuestionID: f.Question.ID(), Type: f.Question.Type(), Model: f.Models[0], Models: f.Models,
		Rows: read.Rows, Unlabeled: read.Unlabeled, Warnings: append([]string{}, read.Doubts...), Reading: read,
	}
}

func rows(n int) string { return english.Plural(n, "row", "") }

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Summary) warnOfFile(f *answerFile, c *census, allowedTags []string) {
	if f.made {
		s.warn("There was no question %q, so one was made from the file. Live calls will not match it unless they ask exactly that. "+
			"When one arrives under this name, an alert gives the command that attaches these rows to it. "+
			"Or import with --definition FILE, which holds the question as your requests have it.", s.Question)
	}
	if s.Reading.BadRows > 0 {
		s.warn("A guarantee assumes that the rows which were left out are like the others.")
	}
	for _, key := range slices.Sorted(maps.Keys(c.tagKeys)) {
		if allowedTags != nil && !slices.Contains(allowedTags, key) {
			s.warn("The tag %q was not stored, since the project's tag_allowlist lacks it.", key)
		}
	}
	if s.withheld > 0 {
		s.warn("The gateway did not take %s as new: a deletion covers their time, reference or session.", rows(s.withheld))
	}
}

// warnOfQuestion says what the question's settings mean for a compile.
func (s *Summary) warnOfQuestion(ctx context.Context, api *client.Client, q *wire.Question, c *census) error {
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
	s.flags = missingFlags(named)
	if old, reach := c.from(settings.WindowDays); old > 0 && !settings.Pool {
		s.warn("The question's window_days is %d, and the file has %s older than that, which will not count. "+
			"If traffic is still like theirs, run: trimset questions set %s window_days=%d", settings.WindowDays, rows(old), shellWord(s.Question), reach)
	}
	if s.Unlabeled > 0 && (settings.Labels == nil || *settings.Labels != "random") {
		s.warn("A row with no label counts as wrong when a rule fires on it. If the labelled rows are a random sample, run: trimset questions set %s labels=random", shellWord(s.Question))
	}
	return nil
}

// Print writes the summary for people.
func (s *Summary) Print(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s stored, %s already imported. %s stored, %s with no label.%s\n",
		rows(s.Rows), humanize.Comma(int64(s.Stored)), humanize.Comma(int64(s.Duplicates)), english.Plural(s.Labels, "label", ""), rows(s.Unlabeled), mention(s.Batch))
	printReading(&out, s.Reading, s.Warnings)
	if s.DryRun {
		fmt.Fprintln(&out, "This was a dry run: nothing was stored.")
	} else {
		out.WriteString(nextStep(s.Question, s.Models, s.flags))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// missingFlags returns a line on those that a compile of q needs, since its settings lack them, or "".
func missingFlags(q *client.Question) string {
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
		fmt.Fprintf(&out, "Next: trimset compile %s --model %s --alpha 2%%\n", shellWord(question), shellWord(model))
	}
	return out.String() + flags
}

// shellWord returns text in a form that is safe to paste as one argument.
func shellWord(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(display.Text(text), "'", `'\''`) + "'"
}
