package evaluator

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/importer"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/policy/phrase"
)

// A Report says how each model did.
type Report struct {
	Question   string           `json:"question"` // as other commands take it
	QuestionID string           `json:"question_id"`
	Examples   int              `json:"examples"`
	Labeled    int              `json:"labeled"`
	Duplicates int              `json:"duplicates"` // which are not among the examples
	Alpha      float64          `json:"alpha"`
	Models     []*Model         `json:"models"`
	Agreements []Agreement      `json:"agreements"`
	Reading    *dataset.Reading `json:"reading"` // nil with no file
	Batch      *batch.Batch     `json:"batch"`   // nil if nothing was added
	Warnings   []string         `json:"warnings"`
	DryRun     bool             `json:"dry_run"`

	unit           string // of the file's places
	needsHighMeans bool
}

// A Model is the figures of one. A nil one is not known.
type Model struct {
	Requested string `json:"model_requested"`
	Upstream  string `json:"upstream"`
	Served    string `json:"model_served"`

	Answers  int    `json:"answers"`
	Refusals int    `json:"refusals"` // among those; the figures on labels leave them out, as a sample does
	Paid     int    `json:"paid"`     // calls that this run made and got an answer to
	Missing  int    `json:"missing"`
	Failure  string `json:"failure,omitempty"`

	Accuracy       *float64 `json:"accuracy"`
	ECE            *float64 `json:"ece"`
	LogLoss        *float64 `json:"log_loss"`
	LatencyP50MS   *float64 `json:"latency_ms_p50"`
	LatencyP95MS   *float64 `json:"latency_ms_p95"`
	CostPer1000USD *float64 `json:"cost_usd_per_1000"`
	Automated      *float64 `json:"automated"`
	Uncertified    string   `json:"uncertified,omitempty"` // why nothing is automated

	answers []*eval.Answer // by example
}

func (m *Model) label() string {
	if m.Requested == "" {
		return display.Text(cmp.Or(m.Served, "the upstream "+m.Upstream))
	}
	return display.Text(m.Requested)
}

// An Agreement is the share of some pairs of answers that have the same likeliest one.
type Agreement struct {
	Models [2]string `json:"models"`
	Pairs  int       `json:"pairs"`
	Share  float64   `json:"share"`
}

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s, %s with a label.", display.Text(r.Question), english.Plural(r.Examples, "example", ""), humanize.Comma(int64(r.Labeled)))
	if b := r.Batch; b != nil {
		fmt.Fprintf(&out, " The batch is %s (%s).", display.Text(b.Name), b.ID)
	}
	out.WriteString("\n")
	if r.Reading != nil {
		importer.PrintReading(&out, *r.Reading, nil)
	}
	if r.DryRun {
		for _, m := range r.Models {
			fmt.Fprintf(&out, "To ask %s: %s. Stored already: %s.\n", m.label(), english.Plural(m.Missing, "call", ""), english.Plural(m.Answers, "answer", ""))
		}
	} else {
		r.printTable(&out)
		r.printNotes(&out)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&out, "Warning:", display.Text(warning))
	}
	r.printNext(&out)
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) printTable(out io.Writer) {
	number := func(format string) func(float64) string {
		return func(v float64) string { return fmt.Sprintf(format, v) }
	}
	cell := func(v *float64, spell func(float64) string) string {
		if v == nil {
			return "-"
		}
		return spell(*v)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMODEL\tANSWERS\tASKED NOW\tACCURACY\tCALIBRATION ERROR\tP50 MS\tP95 MS\tUSD PER 1,000\tAUTOMATED AT %s\n", r.alpha())
	for _, m := range r.Models {
		fmt.Fprintln(table, strings.Join([]string{
			cmp.Or(display.Text(m.Served), m.label()), humanize.Comma(int64(m.Answers)), humanize.Comma(int64(m.Paid)),
			cell(m.Accuracy, phrase.Percent), cell(m.ECE, number("%.3f")), cell(m.LatencyP50MS, number("%.1f")), cell(m.LatencyP95MS, number("%.1f")),
			cell(m.CostPer1000USD, number("%.4f")), cell(m.Automated, phrase.Percent),
		}, "\t"))
	}
	fmt.Fprintln(table)
	table.Flush()
}

func (r *Report) printNotes(out io.Writer) {
	say := func(format string, args ...any) { fmt.Fprintln(out, display.Text(fmt.Sprintf(format, args...))) }
	for _, a := range r.Agreements {
		say("%s and %s agree on %s of %s.", a.Models[0], a.Models[1], phrase.Percent(a.Share), english.Plural(a.Pairs, "example", ""))
	}
	for _, m := range r.Models {
		if m.Failure != "" && m.Missing > 0 {
			say("%s failed: %s", m.label(), m.Failure)
		}
		if m.Refusals > 0 {
			say("%s refused %s, which the figures leave out.", m.label(), english.Plural(m.Refusals, "example", ""))
		}
		if m.Uncertified != "" {
			say("%s certifies nothing at %s. %s", m.label(), r.alpha(), m.Uncertified)
		}
	}
}

func (r *Report) printNext(out io.Writer) {
	if r.DryRun {
		fmt.Fprintln(out, "This was a dry run: no model was asked, and nothing was stored.")
		return
	}
	var shown []string
	for _, m := range r.Models {
		if m.Automated != nil && m.Uncertified == "" && m.Missing == 0 && !slices.Contains(shown, m.Served) {
			shown = append(shown, m.Served)
			fmt.Fprintf(out, "Next: trimset compile %s --model %s --alpha %s --activate\n", display.ShellWord(r.Question), display.ShellWord(m.Served), r.alpha())
		}
	}
	if len(shown) > 0 && r.needsHighMeans {
		fmt.Fprintln(out, "Add --high-means block if yes is the bad answer, or --high-means accept if it is the good one.")
	}
}

func (r *Report) alpha() string { return strconv.FormatFloat(100*r.Alpha, 'g', 10, 64) + "%" }
