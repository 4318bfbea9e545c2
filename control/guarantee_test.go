package control_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func TestCertifiedIsTrue(t *testing.T) {
	t.Parallel()
	inProjects(t, map[string]func(gateway){
		"repeats":              func(g gateway) { wrongCasesComeBack(g, pair("Which?"), picks(1, 10_000, 0.7, 1, steep)) },
		"repeats of real ones": func(g gateway) { q, answers := realAnswers(g.t); wrongCasesComeBack(g, q, answers) },
		"past the sample":      aRuleStopsWhereItsSampleDoes, "family": aFamilyKeepsToItsLists, "settings": settingsMeanOneThing,
		"segments": eachSegmentHasItsOwnBound, "late tags": untaggedHistoryVouchesForNoTenant, "shadow": aCandidateIsCompiledBeforeTheSwitch,
	})
}

// realAnswers returns a classifier's on CIFAR-10, or skips the test.
func realAnswers(tb testing.TB) (*wire.Question, []answered) {
	tb.Helper()
	text, err := os.ReadFile("../../shared/data/cifar10-vgg.csv")
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("the real answers are not beside this checkout")
	}
	rows, errRows := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err := errors.Join(err, errRows); err != nil {
		tb.Fatal(err)
	}
	answers := make([]answered, len(rows)-1)
	for i, row := range rows[1:] {
		answers[i].label = row[0]
		for _, cell := range row[1:] {
			p, err := strconv.ParseFloat(cell, 64)
			if err != nil {
				tb.Fatal(err)
			}
			answers[i].p = append(answers[i].p, p)
		}
	}
	return parsed(`{"instructions":"What is it?","options":["` + strings.Join(rows[0][1:], `","`) + `"]}`), answers
}

// steep is wrong in under 3% of the cases from 0.7 up, which with their repeats are 10% of the decisions.
func steep(top float64) float64 { return 3 * math.Pow(1-top, 2.8) }

// The traffic is the population, in which each wrong case comes four times.
func wrongCasesComeBack(g gateway, q *wire.Question, population []answered) {
	times := func(a answered) int {
		if top, _ := q.Top(a.p); top.String() != a.label {
			return 4
		}
		return 1
	}
	random := rand.New(rand.NewPCG(2, 2))
	var traffic []answered
	for i := range 3000 {
		a := population[random.IntN(len(population))]
		a.members = []any{"external_ref", fmt.Sprint("case-", i)}
		traffic = append(traffic, slices.Repeat([]answered{a}, times(a))...)
	}
	g.send(q, "thing", 0, traffic)
	view := g.compiled("thing", target(0.04), noAudit).is(200, "guarantee_status=certified", fmt.Sprint("policy.metrics.tune.n=", len(traffic)))
	g.activate(view)
	var automated, wrong float64
	for _, a := range population {
		if verdict := g.verdict("thing", q, a.p...); strings.HasPrefix(verdict, "SELECT") {
			automated += float64(times(a))
			if times(a) > 1 {
				wrong += float64(times(a))
			}
		}
	}
	if automated < 500 || wrong/automated > 0.04 {
		g.t.Errorf("%v of the %v decisions that it automates are wrong, want at most 4%% of many", wrong, automated)
	}
}

func aRuleStopsWhereItsSampleDoes(g gateway) {
	decisions := make([]answered, 1000)
	for i := range decisions {
		decisions[i] = answered{p: []float64{0.3 * float64(i+1) / 1000}, label: false}
	}
	g.send(fraudQuestion, "fraud", 0, decisions)
	g.set("fraud", `"actions":{"high_means":"block"}`)
	g.activate(g.compiled("fraud", target(0.02), noAudit).is(200, "policy.calibration.method=identity", "policy.metrics.eval.n=0").
		says("policy.guarantee.statement", "P(yes) is at most 0.3"))
	for p, want := range map[float64]string{0.29: "ACCEPT v1", 0.31: "ESCALATE v1", 0.999: "ESCALATE v1"} {
		equal(g.t, fmt.Sprint("the verdict at ", p), g.verdict("fraud", fraudQuestion, p), want)
	}
}

// files returns a question whose options are n files of a repository, and a sure answer to it.
func files(repository, n int) (*wire.Question, []float64) {
	options := make([]string, n)
	for i := range options {
		options[i] = fmt.Sprintf(`"repo%d/%d.py"`, repository, i)
	}
	p := slices.Repeat([]float64{0.01 / float64(max(n-1, 1))}, n)
	p[0] = 1 - p[0]*float64(n-1)
	return parsed(`{"instructions":"Which file?","options":[` + strings.Join(options, ",") + `]}`), p
}

func aFamilyKeepsToItsLists(g gateway) {
	work := func(repository, age int, labeled bool) {
		for _, n := range []int{3, 7} {
			q, p := files(repository, n)
			one := answered{p: p, members: []any{"ts", daysAgo(age)}}
			if labeled {
				one.label = q.Label(0).String()
			}
			g.send(q, "file", 10*repository+n, slices.Repeat([]answered{one}, 300))
		}
	}
	work(1, 2, true)
	g.set("file", `"options_vary":true`)
	view := g.compiled("file", target(0.02), noAudit).is(200, "policy.option_count.min=3", "policy.option_count.max=7")
	g.activate(view)
	for n, want := range map[int]string{1: "ESCALATE out_of_range", 5: "SELECT:repo9/0.py v1", 200: "ESCALATE out_of_range"} {
		q, p := files(9, n)
		equal(g.t, fmt.Sprint("the verdict on a list of ", n), g.verdict("file", q, p...), want)
	}
	work(2, 0, false)
	g.expectTriggered("file")[drift.ProbabilityDrift].is(200, "windows.current.n=600", "stats.mix_psi=absent")
	g.call("GET policies/"+view.get("policy.policy_id"), "").is(200, "guarantee_status=certified")
	g.call("PATCH questions/file", `{"settings":{"options_vary":false}}`).is(409).says("detail", "retire it first")
}

func settingsMeanOneThing(g gateway) {
	g.teach(fraudQuestion, "fraud", 1, 500)
	g.teach(toolQuestion, "tool", 1, 500)
	g.call("POST questions/tool/compile", zev(target(1e-300))).is(422).says("detail", "alpha")
	g.call("PATCH questions/tool", `{"settings":{`+target(1e-300)+`}}`).is(422).says("detail", "alpha")

	for _, c := range []struct {
		patch    string
		fraction float64
	}{{`{}`, 0.02}, {`{"audit_fraction":0}`, 0}, {`{"audit_fraction":null}`, 0.02}, {`{"audit_fraction":0.0}`, 0}} {
		g.call("PATCH questions/tool", `{"settings":`+c.patch+`}`).is(200, fmt.Sprint("settings.audit_fraction=", c.fraction), "settings.on_suspend=null")
		equal(g.t, "the share audited with no policy", g.project().AuditFractions[toolQuestion.ID()], c.fraction)
	}
	equal(g.t, "the share audited of any other question", g.project().DefaultAuditFraction, 0.02)
	tool := g.compiled("tool", budget).is(200, "policy.audit_fraction=0")
	g.activate(tool)
	g.set("fraud", `"actions":{"high_means":"block"}`)
	fraud, draft := g.compiled("fraud", budget), g.compiled("fraud", budget).get("policy.policy_id")
	g.activate(fraud)

	for _, c := range []struct{ name, settings string }{
		{"fraud", `{"actions":{"high_means":"accept"}}`},
		{"fraud", `null`},
		{"tool", `{"options_vary":true}`},
		{"tool", `{"actions":{"block_options":["true"]}}`},
	} {
		g.call("PATCH questions/"+c.name, `{"settings":`+c.settings+`}`).is(409, problem("illegal-transition")).says("detail", "retire it first")
	}
	g.set("fraud", `"actions":{"high_means":"block"}`, `"window_days":30`)
	g.move(tool.get("policy.policy_id"), "retire").is(200)
	g.set("tool", `"options_vary":true`)
	g.move(fraud.get("policy.policy_id"), "retire").is(200)
	g.set("fraud", `"actions":{"high_means":"accept"}`)

	// What was compiled the other way round does not come back.
	g.call("POST questions/fraud/rollback", zev(`"reason":"why not"`)).is(409).says("detail", "actions have changed")
	g.move(draft, "submit").is(200)
	g.move(draft, "approve").is(200)
	g.move(draft, "activate").is(409).says("detail", "actions have changed")
}

func eachSegmentHasItsOwnBound(g gateway) {
	q, byTenant := pair("Whose?"), `"by":{"tag":"tenant"}`
	tenant := func(name string, more ...any) []any { return append([]any{"tags", item{"tenant": name}}, more...) }
	g.send(q, "whose", 0, slices.Concat(
		picks(1, 1500, 0.9, 1, always(0.005), tenant("cafe\u0301", "ts", daysAgo(2))...),
		picks(2, 400, 0.9, 1, always(0.15), tenant("secret", "ts", daysAgo(2))...)))
	view := g.compiled("whose", target(0.05, byTenant), noAudit).is(200, "policy.rules.#=0", "policy.segments.values.#=2")
	const otherTag, anyTag = `{"privacy":{"tag_allowlist":["other"]}}`, `{"privacy":{"tag_allowlist":null}}`
	id := view.get("policy.policy_id")
	g.call("PATCH project", otherTag).is(200)
	g.move(id, "submit").is(200)
	g.move(id, "approve").is(200)
	g.move(id, "activate").is(409).says("detail", "tag_allowlist")
	g.call("PATCH project", anyTag).is(200)
	g.move(id, "activate").is(200)
	g.call("PATCH project", otherTag).is(422).says("detail", `must keep "tenant"`)
	for value, want := range map[string]gate.Action{"café": "SELECT:a", "secret": gate.Escalate, "new": gate.Escalate} {
		r := g.project().Gate.Decide(gate.Call{
			Question: q, Model: "zev-1", DecisionID: uuid.New(), Tags: map[string]string{"tenant": value}, Answer: wire.Answer{Probabilities: []float64{0.95, 0.05}},
		})
		equal(g.t, "the action for "+value, r.Action, want)
	}

	gated := tenant("café", "policy_version", 1, "verdict", "SELECT:a")
	g.send(q, "whose", 1, picks(3, 600, 0.97, 1, always(0.3), gated...))
	reports := g.expectTriggered("whose", drift.ProbabilityDrift, drift.PolicyViolation, drift.EscalationRate)
	reports[drift.PolicyViolation].says("stats.summary", "the select rule of segment 1")
	reports[drift.EscalationRate].is(200, "stats.segment_1_n=600", "stats.segment_1_escalated=0")
	equal(g.t, "the segment's drift is reported", reports[drift.ProbabilityDrift].get("stats.segment_1_psi") != "absent", true)
	equal(g.t, "an alert names a tenant", strings.Contains(fmt.Sprint(g.openAlerts()), "caf"), false)

	g.move(id, "retire").is(200)
	g.call("PATCH project", otherTag).is(200)
	g.call("POST questions/whose/compile", zev(target(0.05, byTenant))).is(422).says("detail", "tag_allowlist")
}

func untaggedHistoryVouchesForNoTenant(g gateway) {
	g.send(pair("Whose?"), "whose", 0, slices.Concat(
		picks(1, 500, 0.9, 1, always(0), "ts", daysAgo(3)),
		picks(2, 400, 0.9, 1, always(0), "tags", item{"tenant": "big"}, "ts", daysAgo(2)),
		picks(3, 15, 0.9, 1, always(0.4), "tags", item{"tenant": "tiny"}, "ts", daysAgo(2))))
	g.compiled("whose", target(0.05, `"by":{"tag":"tenant"}`)).
		is(200, "policy.segments.values.0.rules.#=1", "policy.segments.rest.#=0").says("warnings", "compile on the decisions since")
}

func aCandidateIsCompiledBeforeTheSwitch(g gateway) {
	q := pair("Which model?")
	primaries := picks(1, 600, 0.5, 0.6, always(0), "model_served", "zev-0")
	shadows := unlabeled(picks(2, 400, 0.9, 1, always(0)))
	for i, id := range g.send(q, "which", 0, primaries)[:len(shadows)] {
		shadows[i].members = []any{"role", "shadow", "shadow_of", id}
	}
	g.send(q, "which", 1, shadows)
	g.activate(g.compiled("which", target(0.02), noAudit).is(200, "guarantee_status=certified", "policy.metrics.tune.n=400").
		says("policy.guarantee.assumptions", "shadow answers"))
	equal(g.t, "the verdict after the switch", g.verdict("which", q, 0.95, 0.05), "SELECT:a v1")
	equal(g.t, "the verdict on what only the old model said", g.verdict("which", q, 0.55, 0.45), "ESCALATE v1")
}
