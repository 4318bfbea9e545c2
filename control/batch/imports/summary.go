package imports

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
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
	Withheld   int       `json:"withheld"` // since a deletion covers them
	Labels     int       `json:"labels"`   // new or corrected
	Unlabeled  int       `json:"unlabeled"`
	Warnings   []string  `json:"warnings"`

	Reading dataset.Reading `json:"reading"`
	Batch   *batch.Batch    `json:"batch"` // nil if nothing was added

	Known *question.View `json:"-"` // the question, unless the project still lacks it
}

func newSummary(name string, f *answerFile) *Summary {
	read := f.Reading()
	return &Summary{
		DryRun: f.im.DryRun, Question: name, QuestionID: f.Question.ID(), Type: f.Question.Type(), Model: f.Models[0], Models: f.Models,
		Rows: read.Rows, Unlabeled: read.Unlabeled, Warnings: append([]string{}, read.Doubts...), Reading: read,
	}
}

func rows(n int) string { return english.Plural(n, "row", "") }

func (s *Summary) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Summary) warnOfFile(f *answerFile, c *census, privacy project.Privacy) {
	if f.made {
		s.warn("There was no question %q, so the import makes one from the file. Live calls will not match it unless they ask exactly that. "+
			"When one arrives under this name, an alert gives the command that attaches these rows to it. "+
			"Or import with %s, which holds the question as your requests have it.", s.Question, f.im.Names.Of("definition"))
	}
	if doubt := f.shared.doubt(f.im); doubt != "" && !c.dated() {
		s.warn("%s", doubt)
	}
	if s.Reading.BadRows > 0 {
		s.warn("A guarantee assumes that the rows which were left out are like the others.")
	}
	for _, key := range slices.Sorted(maps.Keys(c.tagKeys)) {
		if !privacy.Stores(key) {
			s.warn("The tag %q was not stored, since the project's %s lacks it.", key, f.im.Names.Of("tag_allowlist"))
		}
	}
	if s.Withheld > 0 {
		s.warn("The gateway did not take %s as new: a deletion covers their time, reference or session.", rows(s.Withheld))
	}
}

// warnOfQuestion says what the question's settings mean for a compile.
func (s *Summary) warnOfQuestion(ctx context.Context, im *Importer, q *wire.Question, c *census) error {
	named, err := im.Gateway.Question(ctx, s.Question)
	if err == nil && named.Definition.ID() != q.ID() && named.Definition.ID() != q.FamilyID() {
		s.warn("The name %q means another question, so refer to this one by its id.", s.Question)
		s.Question = q.ID()
		named, err = im.Gateway.Question(ctx, s.Question)
	}
	if isUnknown(err) && s.Stored == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("the rows were sent, but reading their question failed: %w", err)
	}
	settings := named.Settings
	s.Known = named
	if live := named.LiveModels(); len(live) > 0 && !slices.ContainsFunc(s.Models, func(m string) bool { return slices.Contains(live, m) }) {
		s.warn("No live call has been answered by %.100q, and a policy gates only its own model. These have: %.100q.", s.Models, live)
	}
	if old, reach := c.from(settings.WindowDays); old > 0 && !settings.Pool {
		s.warn("The question's %s is %d, and the file has %s older than that, which will not count. "+
			"If traffic is still like theirs, %s",
			im.Names.Of("window_days"), settings.WindowDays, rows(old), im.HowToSet(s.Question, "window_days", strconv.Itoa(reach)))
	}
	if s.Unlabeled > 0 && (settings.Labels == nil || *settings.Labels != "random") {
		s.warn("A row with no label counts as wrong when a rule fires on it. If the labelled rows are a random sample, %s", im.HowToSet(s.Question, "labels", "random"))
	}
	return nil
}
