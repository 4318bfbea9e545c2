package sample_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A case has one of these many equally likely risks, between 0 and 1. It is
// fraud with the chance risk³, and the model answers risk².
const risks = 1000

var identity = gate.Calibration{Method: gate.Identity}

// An experiment says in SQL how a policy and its users treat a case, from its
// risk, whether it is fraud, whether it is audited, its age in days and luck,
// an even draw from [0, 1).
type experiment struct {
	cases, days            int
	auditFraction          float64
	verdict, taken, labels string
	rule                   *sample.DefaultRule
	metric                 string
	alpha                  float64
}

func TestTheGuaranteeHoldsWhenOnlyEscalationsAndAuditsGetLabels(t *testing.T) {
	experiment{
		cases: 3000, days: 30, auditFraction: 0.4, metric: "miss_rate", alpha: 0.1,
		verdict: "multiIf(audited, 'ESCALATE', risk < 0.7, 'ACCEPT', risk > 0.98, 'BLOCK', 'ESCALATE')",
		taken:   "said",
		labels:  "said = 'ESCALATE' AND age > 3 * luck",
	}.run(t)
}

// Reviewers block most of the fraud that they see, so it never charges back.
func TestTheGuaranteeHoldsWhenChargebacksComeLateAndNeverForABlockedCase(t *testing.T) {
	experiment{
		cases: 4000, days: 210, auditFraction: 0.5, metric: "false_pass", alpha: 0.06,
		rule:    &sample.DefaultRule{AfterDays: 120, Label: wire.BoolLabel(false)},
		verdict: "multiIf(audited, 'ESCALATE', risk < 0.4, 'ACCEPT', risk > 0.9, 'BLOCK', 'ESCALATE')",
		taken:   "multiIf(said != 'ESCALATE', said, luck < if(fraud, 0.7, 0.01), 'BLOCK', 'ACCEPT')",
		labels:  "fraud AND taken != 'BLOCK' AND age >= 120",
	}.run(t)
}

func (e experiment) run(t *testing.T) {
	t.Helper()
	seeds := min(trial.Runs(6), 200) // each takes several queries
	const delta, seedsPerInsert = 0.05, 100
	d, projects := chtest.DB(t), make([]uuid.UUID, seeds)
	for seed := range projects {
		projects[seed] = uuid.MustParse(fmt.Sprintf("%032x", seed+1))
	}
	for some := range slices.Chunk(projects, seedsPerInsert) {
		e.generate(t, d, some)
	}

	n, compiled, violated := float64(seeds), 0.0, 0.0
	for seed, project := range projects {
		spec := newSpec(project)
		spec.Seed, spec.DefaultRule = uint64(seed), e.rule
		s := load(t, d, spec)
		fit, err := calibrate.Fit(s.Splits, false)
		must(t, err)
		in := compile.Input{Question: yesOrNo, Items: s.All(), Calibration: identity, Fit: fit.Calibration, Actions: compile.Actions{HighMeans: "block"}}
		result, err := compile.Compile(t.Context(), in, gate.Target{Kind: "risk", Metric: e.metric, Alpha: e.alpha, Delta: delta})
		if err != nil {
			continue
		}
		compiled++
		if e.trueRisk(result.Rules) > e.alpha {
			violated++
		}
	}
	t.Logf("%v runs, %v compiled, %v over alpha %v", n, compiled, violated, e.alpha)
	// This allows three standard errors of sampling.
	if compiled < 0.8*n || violated > n*delta+3*math.Sqrt(n*delta*(1-delta)) {
		t.Error("too few compiled, or too many are over alpha")
	}

	naive := newSpec(projects[0])
	naive.Labels, naive.DefaultRule = sample.RandomLabels, e.rule
	if _, err := sample.Load(t.Context(), store.New(d), naive); !errors.As(err, new(*sample.BiasError)) {
		t.Errorf("taking all the labelled decisions for a random sample gave %v", err)
	}
}

// generate stores each project's traffic, which its id seeds.
func (e experiment) generate(t *testing.T, d *db.DB, projects []uuid.UUID) {
	t.Helper()
	var rows scene
	for _, project := range projects {
		rows.ask(project, yesOrNo)
	}
	rows.store(t, d)
	traffic := fmt.Sprintf(`(
		SELECT toUUID(arrayJoin($1)) AS project, reinterpretAsUUID(sipHash128(project, number)) AS id,
			(sipHash64(id, 'risk') %% %[1]d + 0.5) / %[1]d AS risk,
			sipHash64(id, 'fraud') / exp2(64) < pow(risk, 3) AS fraud,
			sipHash64(id, 'audit') / exp2(64) < %[2]v AS audited,
			sipHash64(id, 'age') / exp2(64) * %[3]d AS age,
			sipHash64(id, 'luck') / exp2(64) AS luck,
			%[4]s AS said, %[5]s AS taken
		FROM numbers(%[6]d))`, risks, e.auditFraction, e.days, e.verdict, e.taken, e.cases)
	must(t, d.Exec(t.Context(), `
		INSERT INTO decision_rows (project_id, ts, decision_id, question_id, model_served, probabilities, verdict, action_taken, policy_version, audit)
		SELECT project, toDateTime(toUInt32($3 - age * 86400)), id, $2, 'm', [risk * risk], said, taken, 1, audited FROM `+traffic,
		projects, yesOrNo.ID(), now.Unix()))
	must(t, d.Exec(t.Context(), `
		INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json, source)
		SELECT project, toString(id), id, if(fraud, 'true', 'false'), 'downstream' FROM `+traffic+` WHERE `+e.labels, projects))
}

// trueRisk sums over all cases, so it is no estimate.
func (e experiment) trueRisk(rules []gate.Rule) float64 {
	policy := &gate.Policy{Type: wire.Noul, Rules: rules}
	var fraud, accepted, missed float64
	for i := range risks {
		risk := (float64(i) + 0.5) / risks
		fraud += risk * risk * risk
		if policy.Apply(yesOrNo, []float64{risk * risk}).Action == gate.Accept {
			accepted++
			missed += risk * risk * risk
		}
	}
	if e.metric == "miss_rate" {
		return missed / fraud
	}
	return missed / max(accepted, 1)
}
