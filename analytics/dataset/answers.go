package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// AnswerSettings say how to read a file of past answers. Only Name is required.
type AnswerSettings struct {
	Settings
	Name     string         // of the question
	Question *wire.Question // or its family; nil to make one from the file
	Family   *wire.Question // of a Question that has its options, if those vary
	Type     wire.Type      // of a question that is made from the file
	Model    string         // of every row; empty if the file names it

	PColumn    string // of one probability, or of a list or a reply
	PickColumn string
	Prefix     string // of the names of the options' columns
	Answer     string // which of a reply's, if not that with the Name
	Logits     bool

	ModelColumn, SessionColumn, TraceColumn, CostColumn, LatencyColumn string
	TagColumns                                                         []string
}

// An Answer is a row of a file of past answers. Only its Probabilities and Model are never zero.
type Answer struct {
	Line          int
	Probabilities []float64 // in the question's order
	Label         wire.Label
	Time          time.Time
	Ref           string
	Model         string

	Session, TraceID   string
	CostUSD, LatencyMS row.Optional[float64]
	Tags               []row.Tag // in the order of their keys
}

// Answers is a file of past answers. It is for one goroutine.
type Answers struct {
	*file
	Question *wire.Question // that the rows answer
	Family   *wire.Question // of that, if its options vary
	Models   []string       // that answered, in order

	set     AnswerSettings
	form    *form
	places  []int // among the form's values, of the question's probabilities
	labels  labeler
	details details
	readers []detail // those that have a column
	ref     int
	score   score
}

// OpenAnswers copies r and works out how to read it. The caller closes the result.
func OpenAnswers(ctx context.Context, r io.Reader, s AnswerSettings) (*Answers, error) {
	f, err := open(r, s.Settings, "p", "ts", s.PColumn, s.PickColumn)
	if err != nil {
		return nil, err
	}
	a := &Answers{file: f, set: s, Family: s.Family}
	if err := a.layOut(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return a, nil
}

func (a *Answers) layOut(ctx context.Context) (err error) {
	if q := a.set.Question; q != nil && a.set.Type != "" && a.set.Type != q.Type() {
		return fmt.Errorf("%q is a %s question; leave out %s", a.set.Name, q.Type(), a.name("type"))
	}
	if len(a.Options) == 1 || len(distinct(a.Options)) < len(a.Options) || slices.Contains(a.Options, "") {
		return fmt.Errorf("%s must list two or more different names", a.name("options"))
	}
	// No other column becomes the time or the reference by itself, since those tell one import's rows from another's.
	a.times = timeline{check: a.past, remedy: "remove the row"}
	if err := a.findTimes(ctx, "ts"); err != nil {
		return err
	}
	if a.ref, err = a.choose("ref-column", a.RefColumn, "external_ref"); err != nil {
		return err
	}
	if a.ref >= 0 {
		if err := a.useAsIDs(ctx, "the reference", a.ref); err != nil {
			return err
		}
	}
	if err := a.chooseDetails(); err != nil {
		return err
	}
	others := len(a.reading.Columns)
	truth, err := a.findTruth(ctx, a.knownAnswers(), a.labelMayBePick())
	if err != nil {
		return err
	}
	if a.form, err = a.findForm(ctx, truth.words()); err != nil {
		return err
	}
	if err := a.bind(truth); err != nil {
		return err
	}
	a.reading.Columns = slices.Concat(a.reading.Columns[others:], a.reading.Columns[:others])
	return a.findDetails(ctx)
}

// listed returns the question if it is known and has a list of options or levels.
func (a *Answers) listed() *wire.Question {
	if q := a.set.Question; q != nil && q.Type() != wire.Noul && !q.IsFamily() {
		return q
	}
	return nil
}

// knownAnswers returns the names of the options or levels, if the settings tell them.
func (a *Answers) knownAnswers() []string {
	if q := a.listed(); q != nil && len(a.Options) == 0 {
		return namings(q)[0]
	}
	return a.Options
}

// clockSlack is how far ahead of the gateway a record's time may be.
const clockSlack = 5 * time.Minute

func (a *Answers) past(t time.Time) error {
	if time.Until(t) > clockSlack {
		return errors.New("is in the future; correct it, or say its zone with " + a.name("timezone"))
	}
	return nil
}

// Each passes over the file. An Answer and its slices are valid until visit returns.
// If the file has bad rows, Each fails at its end, unless the settings say to skip them.
func (a *Answers) Each(ctx context.Context, visit func(*Answer) error) error {
	out := Answer{Probabilities: make([]float64, a.Question.Len())}
	values := make([]float64, max(len(a.form.keys), 1))
	a.score = newScore(a.Question)
	err := a.scan(ctx, func(row sheet.Row) error {
		var errs [5]error
		out.Line = row.Line
		errs[0] = a.readProbabilities(row, values, out.Probabilities)
		out.Label, errs[1] = a.labels.read(row)
		out.Time, errs[2] = a.times.read(row)
		out.Ref, errs[3] = a.reference(row, a.ref)
		errs[4] = a.readDetails(row, &out)
		if errors.Is(errs[0], errLeftOut) {
			a.reading.Refusals++
		}
		return cmp.Or(errs[:]...)
	}, func() error {
		if out.Label.IsZero() {
			a.reading.Unlabeled++
		} else {
			a.score.add(out.Probabilities, out.Label)
		}
		return visit(&out)
	})
	if err == nil && a.reading.Rows == 0 {
		return errors.New("the model refused every row")
	}
	return err
}

// Reading says how the file is read, and what the last pass found.
func (a *Answers) Reading() Reading {
	r := a.file.Reading()
	if a.score.n == 0 {
		return r
	}
	r.Accuracy = new(a.score.accuracy())
	if a.score.isGuessing() {
		remedy := a.name("label-column") + " or " + a.name("options")
		if a.Question.Type() == wire.Noul {
			remedy = a.name("positive")
		}
		r.Doubts = append(slices.Clip(r.Doubts),
			"As this file was read, the model is no better than guessing. That usually means that the labels are reversed or out of order; see "+remedy+".")
	}
	return r
}
