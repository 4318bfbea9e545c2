package importer

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/control/client/display"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/sheet"
)

// Outcomes says how to import a file of late labels. Only Question and Source
// are required.
type Outcomes struct {
	Question string // a name or an id
	Source   string

	IDColumn, RefColumn, LabelColumn, TimeColumn string // empty for the members' names in outcome/1

	Label      string    // of every row
	ObservedAt time.Time // of a row that has no time
	DateOrder  sheet.Order
	Zone       *time.Location

	DryRun    bool
	MaxListed uint // of Report.Unmatched
	Progress  *display.Progress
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
	defer o.Progress.Clear()
	f, err := o.prepare(ctx, api)
	if err != nil {
		return nil, err
	}
	if f.file, err = keep(r); err != nil {
		return nil, err
	}
	defer f.Close()
	found, err := f.check(ctx)
	if err != nil {
		return nil, unsent(err)
	}

	s := sender{api: api, options: o, labels: found.labels, now: time.Now().UTC(), report: Report{DryRun: o.DryRun, Unmatched: []Unmatched{}}}
	err = f.each(ctx, func(r *row) error {
		o.Progress.Show("Sending row %d of %d", s.report.Rows+1, found.rows)
		if s.report.Rows++; int(found.first[r.subject()].line) != r.line {
			s.report.Duplicates++
			return nil
		}
		return s.add(ctx, r)
	})
	if err == nil {
		err = s.flush(ctx)
	}
	if err != nil {
		return nil, interrupted(err)
	}
	return &s.report, nil
}

func (o Outcomes) prepare(ctx context.Context, api *client.Client) (*outcomeFile, error) {
	question, err := lookUp(ctx, api, o.Question)
	if err != nil {
		return nil, err
	}
	f := &outcomeFile{Outcomes: o, times: timeline{
		Dates: sheet.Dates{Order: o.DateOrder, Zone: o.Zone}, check: observable,
		required: o.TimeColumn != "", remedy: "give such rows one with --observed-at",
	}}
	if f.labels, err = sheet.NewLabels(question.Definition); err != nil {
		return nil, err
	}
	if o.Label != "" {
		if f.given, err = f.labels.Parse(o.Label); err != nil {
			return nil, fmt.Errorf("--label: %w", err)
		}
	}
	if err := observable(o.ObservedAt); err != nil && !o.ObservedAt.IsZero() {
		return nil, fmt.Errorf("--observed-at %w", err)
	}
	return f, nil
}

// A survey is what the sending of a row has to know of the others.
type survey struct {
	rows   int
	first  map[subject]mention
	labels []wire.Label // that an earlier import may have given
}

type mention struct{ line, label uint32 }

// check reads the file twice, since the last row may say how to read the
// date of the first.
func (f *outcomeFile) check(ctx context.Context) (survey, error) {
	s := survey{labels: f.labels.All()}
	err := f.each(ctx, func(r *row) error {
		f.Progress.Show("Checking line %d", r.line)
		s.rows++
		return nil
	})
	if err != nil {
		return s, err
	}
	var conflicts faults
	s.first = make(map[subject]mention, s.rows)
	family := len(s.labels) == 0
	err = f.each(ctx, func(r *row) error {
		f.Progress.Show("Comparing line %d", r.line)
		if family && len(s.labels) < wire.MaxOptions && !slices.Contains(s.labels, r.Label) {
			s.labels = append(s.labels, r.Label)
		}
		about, label := r.subject(), checksum(r.Label)
		if earlier, ok := s.first[about]; !ok {
			s.first[about] = mention{uint32(r.line), label}
		} else if earlier.label != label {
			conflicts.add(r.line, fmt.Errorf("lines %d and %d give %.40q different labels, and neither is dated later; remove one", earlier.line, r.line, r.target()))
		}
		return nil
	})
	return s, cmp.Or(err, conflicts.err())
}

func checksum(l wire.Label) uint32 { return crc32.ChecksumIEEE([]byte(l.JSON())) }
