package sample_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

func TestMain(m *testing.M) { chtest.MainReusing(m) }

func question(spec string) *wire.Question {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+spec+`}`))
	if err != nil {
		panic(err)
	}
	return asked[0].Question
}

var (
	yesOrNo = question(`{"type":"noul"}`)
	twoWays = question(`{"options":["a","é\"'/"]}`)
	oneOf4  = question(`{"options":["d","c","b","a"]}`)
	levels  = question(`{"type":"score","criteria":["0","1","2"]}`)

	// The database's own clock tells when an import was stored.
	now = time.Now().Truncate(time.Second)
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newSpec(project uuid.UUID) sample.Spec {
	return sample.Spec{
		Group: store.Group{Project: project, Question: yesOrNo, Model: "m"}, Now: now, WindowDays: 90, ReviewDeadlineDays: 3,
		Audits: sample.Audits{Fractions: []sample.Fraction{{Share: 0.02}}},
	}
}

func load(tb testing.TB, d *db.DB, s sample.Spec) *sample.Sample {
	tb.Helper()
	got, err := sample.Load(tb.Context(), store.New(d), s)
	must(tb, err)
	return got
}

// each visits a sample's items in order.
func each(s *sample.Sample, visit func(probabilities []float64, label int)) {
	for _, set := range []*labeled.Set{&s.Fit, &s.Tune, &s.Eval} {
		for i := range set.Len() {
			visit(set.At(i))
		}
	}
}

// A decision is by default a live answer of the model m to yesOrNo, made now with no policy.
type decision struct {
	want int // its class in the sample, or out

	age                              float64 // in days
	question                         *wire.Question
	model, ref, session              string
	verdict, taken                   string
	policy                           uint32
	audit, imported, shadow, refusal bool
	twice                            bool // stored twice
	candidate                        bool // the model m answered it too, as a shadow, and that is the answer which has its number

	label    string    // short for one downstream outcome
	outcomes []outcome // the last is observed last
	report   *report
}

const out = -9

type outcome struct {
	label, source string
	byRef         bool
}

type report struct {
	taken  string
	policy uint32
	audit  int8
}

var labelKey = uuid.MustParse("11111111-2222-4333-8444-555555555555")

// A scene gathers rows for a few large inserts.
type scene struct{ questions, decisions, outcomes, reports [][]any }

// ask adds the questions to a project.
func (s *scene) ask(project uuid.UUID, questions ...*wire.Question) {
	for _, q := range questions {
		s.questions = append(s.questions, []any{project, q.ID(), q.FamilyID(), string(q.Type()), q.Definition()})
	}
}

// add stores n in the first probability, as thousandths. Other answers sum to 0.9995.
func (s *scene) add(project uuid.UUID, n int, d decision) {
	id, q, ts := uuid.New(), cmp.Or(d.question, yesOrNo), now.Add(-time.Duration(d.age*24*float64(time.Hour)))
	probabilities := make([]float64, q.Len())
	probabilities[0] = float64(n) / 1000
	if q.Len() > 1 {
		probabilities[0], probabilities[1] = 0.9995*probabilities[0], 0.9995*(1-probabilities[0])
	}
	if d.refusal {
		probabilities = nil
	}
	format, requested, shadowOf := "systemone", "m", uuid.Nil
	if d.imported {
		format, requested = "direct", "import"
	}
	if d.shadow {
		shadowOf = uuid.New()
	}
	row := []any{project, ts, id, q.ID(), q.FamilyID(), format, requested, cmp.Or(d.model, "m"), probabilities, d.verdict, d.taken, d.policy, d.audit, d.ref, shadowOf, d.session}
	s.decisions = append(s.decisions, row)
	if d.twice {
		s.decisions = append(s.decisions, row)
	}
	if d.candidate {
		answer := slices.Clone(row)
		answer[2], answer[7], answer[12], answer[14], row[8] = uuid.New(), "m", false, id, []float64{0.9999}
		s.decisions = append(s.decisions, answer)
	}
	if d.label != "" {
		d.outcomes = []outcome{{label: d.label}}
	}
	for i, o := range d.outcomes {
		target, ref, asked := id, "", ""
		if o.byRef {
			target, ref, asked = uuid.Nil, d.ref, q.ID()
		}
		s.outcomes = append(s.outcomes, []any{project, uuid.NewString(), target, ref, asked, o.label, cmp.Or(o.source, "downstream"), ts.Add(time.Duration(i) * time.Second), labelKey})
	}
	if r := d.report; r != nil {
		s.reports = append(s.reports, []any{project, id, r.taken, r.policy, r.audit})
	}
}

func (s *scene) store(tb testing.TB, d *db.DB) {
	tb.Helper()
	for into, rows := range map[string][][]any{
		"question_rows (project_id, question_id, family_id, type, definition)":                                                    s.questions,
		"action_rows (project_id, decision_id, action_taken, policy_version, audit)":                                              s.reports,
		"outcome_rows (project_id, outcome_key, decision_id, external_ref, question_id, label_json, source, observed_at, key_id)": s.outcomes,
		"decision_rows (project_id, ts, decision_id, question_id, family_id, format, model_requested, model_served, probabilities, " +
			"verdict, action_taken, policy_version, audit, external_ref, shadow_of, session) SETTINGS optimize_on_insert = 0": s.decisions,
	} {
		if rows == nil {
			continue
		}
		batch, err := d.PrepareBatch(tb.Context(), "INSERT INTO "+into)
		must(tb, err)
		for _, row := range rows {
			must(tb, batch.Append(row...))
		}
		must(tb, batch.Send())
	}
}
