package console

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// metricNames say what a target bounds.
var metricNames = map[string]string{
	"error_budget": "automated decisions that are wrong",
	"false_pass":   "accepted cases that are bad",
	"miss_rate":    "bad cases that are accepted",
}

// A compileForm is a risk target, in percent.
type compileForm struct {
	Metrics                   []string
	Metric, Alpha, Confidence string
	By, Tag                   string // By is "all", "tag" or "option"
	OffersOption              bool
	Since                     string
	Actions                   []field // those that the question has yet to be given
}

// newCompileForm starts from the last request, or else from a policy's target or the question's.
func newCompileForm(v *pageRequest, q question.View, shown *policy.View) (compileForm, error) {
	target := q.Settings.Target
	if shown != nil {
		target = cmp.Or(shown.Policy.Target, target)
	}
	if target == nil || target.Kind != "risk" {
		target = &gate.Target{Metric: "error_budget", Alpha: 0.05, Delta: 0.05}
	}
	inPercent := func(share float64) string { return strconv.FormatFloat(100*share, 'g', 10, 64) }
	last := func(name, usual string) string { return v.Typed(name, cmp.Or(v.Query(name), usual)) }
	f := compileForm{
		Metrics: []string{"error_budget"},
		Metric:  last("metric", target.Metric), Alpha: last("alpha", inPercent(target.Alpha)), Confidence: last("confidence", inPercent(1-target.Delta)),
	}
	var by, tag string
	if target.By != nil {
		by, tag = "option", target.By.Tag
	}
	if tag != "" {
		by = "tag"
	}
	if v.Query("by") != "" {
		tag = "" // The last request may have had none.
	}
	f.By, f.Tag, f.Since = cmp.Or(last("by", by), "all"), last("tag", tag), last("since", "")
	if q.Type == wire.Choice {
		f.OffersOption = !q.Settings.OptionsVary
		return f, nil
	}
	actions, err := fill(actionForm(q.Type), q)
	if err != nil {
		return f, err
	}
	f.Metrics = append(f.Metrics, "false_pass", "miss_rate")
	f.Actions = slices.DeleteFunc(actions[0].Fields, func(f field) bool { return f.Value != "" })
	return f, nil
}

func (c *Console) compile(v *pageRequest) (string, error) {
	alpha, errAlpha := parseNumber("At most", v.field("alpha"))
	confidence, errConfidence := parseNumber("Confidence", v.field("confidence"))
	by, errBy := parseBy(v.field("by"), v.field("tag"))
	since, errSince := parseInstant("since", v.field("since"))
	if err := cmp.Or(errAlpha, errConfidence, errBy, errSince); err != nil {
		return "", err
	}
	if alpha <= 0 || alpha >= 100 || confidence < 50 || confidence >= 100 {
		return "", problem.Invalid.Errorf("the error must be above 0 and below 100%%, and the confidence from 50 to below 100%%")
	}
	actions, err := c.actionChanges(v)
	if err != nil {
		return "", err
	}
	// Dividing by 100 would leave a tail of digits in the policy.
	shareOf := func(percent float64) float64 {
		share, _ := strconv.ParseFloat(strconv.FormatFloat(percent/100, 'g', 10, 64), 64)
		return share
	}
	j, err := c.Learn.StartCompile(v.ctx, v.Actor, v.param("q"), policy.CompileRequest{
		ModelServed: v.field("model"),
		Target:      &gate.Target{Kind: "risk", Metric: v.field("metric"), Alpha: shareOf(alpha), Delta: shareOf(100 - confidence), By: by},
		Since:       since,
		Actions:     actions,
	})
	if p, ok := errors.AsType[*problem.Error](err); ok {
		err = problem.Invalid.Errorf("%s", actionLabels.Replace(p.Detail))
	}
	return v.awaiting(j, compileQuery(v.field)...), err
}

// compileQuery gives the form's fields as changes to an address, which keeps them while the job runs.
func compileQuery(value func(name string) string) (changes []string) {
	for _, name := range []string{"metric", "alpha", "confidence", "by", "tag", "since"} {
		changes = append(changes, name, value(name))
	}
	return changes
}

func parseBy(by, tag string) (*gate.By, error) {
	switch {
	case (by == "tag") != (tag != ""):
		return nil, problem.Invalid.Errorf("give a tag when the limit is to hold for each of its values, and only then")
	case by == "tag", by == "option":
		return &gate.By{Tag: tag}, nil
	}
	return nil, nil
}

// actionLabels has a refusal name the fields of the form.
var actionLabels = func() *strings.Replacer {
	var pairs []string
	for _, f := range slices.Concat(actionFields(wire.Noul), actionFields(wire.Score)) {
		pairs = append(pairs, strings.Join(f.path()[1:], "."), "“"+f.Label+"”")
	}
	return strings.NewReplacer(pairs...)
}()

// actionChanges returns what the form says of the question's actions, which is saved only with a draft.
func (c *Console) actionChanges(v *pageRequest) (json.RawMessage, error) {
	q, err := c.Questions.Get(v.ctx, v.project(), v.param("q"))
	if err != nil {
		return nil, err
	}
	patch, err := c.questionChanges(v, q, actionForm(q.Type))
	if err != nil || patch.Settings == nil {
		return nil, err
	}
	var settings struct{ Actions json.RawMessage }
	err = json.Unmarshal(patch.Settings, &settings)
	return settings.Actions, err
}

func actionForm(t wire.Type) []fieldset { return []fieldset{{Fields: actionFields(t)}} }

type jobResult struct {
	PolicyID        string                   `json:"policy_id"`
	Infeasible      *struct{ Detail string } `json:"infeasible"`
	NotEnoughLabels *struct{ Detail string } `json:"not_enough_labels"`
}

// resultOf returns nil, and gives the page the reason, if the labels could not give what was asked for.
func resultOf(v *pageRequest, done *job.Job) *jobResult {
	var result jobResult
	_ = json.Unmarshal(*done.Result, &result) // Another kind of job has none of these members.
	if refusal := cmp.Or(result.Infeasible, result.NotEnoughLabels); refusal != nil {
		v.Problem = problem.Invalid.Errorf("%s", refusal.Detail)
		return nil
	}
	return &result
}
