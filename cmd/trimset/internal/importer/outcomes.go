package importer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/control/batch"
)

// Outcomes says how to import a file of late labels, in the terms of the command line.
type Outcomes struct {
	Options
	Question    string        `required:"" help:"The question that the labels answer, by name or id."`
	RefColumn   string        `help:"The column of references, if not external_ref."`
	IDColumn    string        `help:"The column of decision ids, if not decision_id."`
	LabelColumn string        `xor:"label" help:"The column of labels, if not label."`
	TimeColumn  string        `help:"The column that says when each label became known, if not observed_at."`
	Label       string        `xor:"label" help:"The label of every row, for a file that lists only one kind."`
	Source      string        `enum:"downstream,human_review,rule" default:"downstream" help:"Where the labels come from: ${enum}."`
	ObservedAt  client.Moment `placeholder:"TIME" help:"The date or RFC 3339 time of rows that have none. The default is now."`
	DryRun      bool          `help:"Say what would match, and store nothing."`
	MaxListed   uint          `kong:"-"` // of Report.Unmatched
}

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

	Batch *batch.Batch `json:"batch"` // nil if nothing was added
}

// Unmatched is a row that labels no decision.
type Unmatched struct {
	Line      int    `json:"line"`
	Reference string `json:"reference"` // or the decision id
	Status    string `json:"status"`
	Message   string `json:"message,omitempty"` // why it was rejected
}

// Import sends the rows of r, which is CSV or JSON lines.
func (o Outcomes) Import(ctx context.Context, api *client.Client, r io.Reader) (*Report, error) {
	defer api.Progress.Clear()
	run, err := newRun(api, o.Name, o.DryRun)
	if err != nil {
		return nil, err
	}
	f, err := o.prepare(ctx, api)
	if err != nil {
		return nil, err
	}
	if f.file, err = keep(r); err != nil {
		return nil, err
	}
	defer f.Close()
	found, err := f.check(ctx, api.Progress)
	if err == nil {
		err = found.recall(ctx, api)
	}
	if err != nil {
		return nil, unsent(err)
	}

	s := sender{run: run, maxListed: o.MaxListed, now: time.Now().UTC(), report: Report{DryRun: o.DryRun, Unmatched: []Unmatched{}}}
	err = f.each(ctx, func(r *row) error {
		api.Progress.Show("Sending row %d of %d", s.report.Rows+1, found.rows)
		first := found.first[r.subject()]
		s.report.Rows++
		if int(first.line) != r.line {
			s.report.Duplicates++
			return nil
		}
		r.revision, r.stored = first.revision, first.stored
		return s.add(ctx, r)
	})
	if err == nil {
		err = s.flush(ctx)
	}
	if s.report.Batch, err = run.end(ctx, err); err != nil {
		return nil, err
	}
	return &s.report, nil
}

func (o Outcomes) prepare(ctx context.Context, api *client.Client) (*outcomeFile, error) {
	question, err := lookUp(ctx, api, o.Question)
	if err != nil {
		return nil, err
	}
	f := &outcomeFile{Outcomes: o, times: timeline{
		Dates: sheet.Dates{Order: o.DateOrder, Zone: o.zone}, check: observable,
		required: o.TimeColumn != "", remedy: "give such rows one with --observed-at",
	}}
	f.labels = sheet.NewLabels(question.Definition)
	if o.Label != "" {
		if f.given, err = f.labels.Parse(o.Label); err != nil {
			return nil, fmt.Errorf("--label: %w", err)
		}
	}
	if err := observable(o.ObservedAt.Time()); err != nil && !o.ObservedAt.Time().IsZero() {
		return nil, fmt.Errorf("--observed-at %w", err)
	}
	return f, nil
}

// A survey is what the sending of a row has to know of the others.
type survey struct {
	rows  int
	first map[subject]claim
}

// A claim is the first row that speaks of a subject.
type claim struct {
	line     uint32
	label    checksum
	revision int16
	stored   bool
}

// check reads the file twice, since the last row may say how to read the
// date of the first.
func (f *outcomeFile) check(ctx context.Context, progress *display.Progress) (survey, error) {
	var s survey
	err := f.each(ctx, func(r *row) error {
		progress.Show("Checking line %d", r.line)
		s.rows++
		return nil
	})
	if err != nil {
		return s, err
	}
	var conflicts faults
	s.first = make(map[subject]claim, s.rows)
	err = f.each(ctx, func(r *row) error {
		progress.Show("Comparing line %d", r.line)
		about, label := r.subject(), checksumOf(r.Label)
		if earlier, ok := s.first[about]; !ok {
			s.first[about] = claim{line: uint32(r.line), label: label}
		} else if earlier.label != label {
			conflicts.add(r.line, fmt.Errorf("lines %d and %d give %.40q different labels, and neither is dated later; remove one", earlier.line, r.line, r.target()))
		}
		return nil
	})
	return s, cmp.Or(err, conflicts.err())
}

// recall numbers the file's labels. Each repeats the latest that an import gave its subject, or else follows it.
func (s survey) recall(ctx context.Context, api *client.Client) error {
	subjects := slices.AppendSeq(make([]subject, 0, len(s.first)), maps.Keys(s.first))
	return latestRevisions(ctx, api, subjects, func(about subject, latest revision) {
		c := s.first[about]
		c.revision, c.stored = latest.number, latest.label == c.label
		if !c.stored {
			c.revision++
		}
		s.first[about] = c
	})
}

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
