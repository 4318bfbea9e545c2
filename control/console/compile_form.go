package console

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// metricNames say what a target bounds.
var metricNames = map[string]string{
	"error_budget": "automated decisions that are wrong",
	"false_pass":   "accepted cases that are bad",
	"miss_rate":    "bad cases that are accepted",
}

// The form's fields for numbers and text. Shares are in percent.
var (
	alphaField      = input(asNumber, "alpha", "To at most (%)", "")
	confidenceField = input(asNumber, "confidence", "With confidence (%)", "")
	tagField        = input(asText, "tag", "That tag", "Such as tenant.")
	capField        = input(asNumber, "cap", "Escalate at most (%)", "Empty: no limit.")
	escalationField = input(asNumber, "escalation", "Cost of an escalation", "All costs are in one unit, such as dollars.")
	wrongFields     = map[gate.Action]field{
		gate.Accept: input(asNumber, "wrong-accept", "Cost of a wrong accept", ""),
		gate.Block:  input(asNumber, "wrong-block", "Cost of a wrong block", ""),
		gate.Select: input(asNumber, "wrong-select", "Cost of a wrong pick", ""),
	}
	targetNames = []string{"tried", "kind", "metric", "alpha", "confidence", "by", "tag", "since", "cascade", "cap", "escalation", "wrong-accept", "wrong-block", "wrong-select"}
)

// A compileForm is a target: a limit on errors, or the lowest cost.
type compileForm struct {
	Kind                        string
	Metrics                     []string
	Metric, By, Since           string // By is "all", "tag" or "option"
	Cascade                     string // "against", "joint" or empty
	OffersOption, OffersCascade bool
	Alpha, Confidence, Tag, Cap field
	Costs                       []field
	Actions                     []field // those that the question has yet to be given
}

// Priced reports whether any cost is filled in.
func (f compileForm) Priced() bool {
	return slices.ContainsFunc(f.Costs, func(f field) bool { return f.Value != "" })
}

// pricedActions are those that a question's policy can take.
func pricedActions(q question.View) []gate.Action {
	switch {
	case q.Type != wire.Choice:
		return []gate.Action{gate.Accept, gate.Block}
	case len(q.Settings.Actions.BlockOptions) > 0:
		return []gate.Action{gate.Select, gate.Block}
	}
	return []gate.Action{gate.Select}
}

// entriesOf returns what the fields show of a target, which may be nil.
func entriesOf(t *gate.Target) map[string]string {
	number := func(n float64) string { return strconv.FormatFloat(n, 'g', 10, 64) }
	entries := map[string]string{"kind": "risk", "metric": "error_budget", "alpha": "5", "confidence": "95", "by": "all"}
	if t == nil {
		return entries
	}
	entries["kind"] = t.Kind
	if t.Kind == "risk" {
		entries["metric"], entries["alpha"], entries["confidence"] = t.Metric, number(100*t.Alpha), number(100*(1-t.Delta))
	}
	if t.By != nil {
		entries["by"], entries["tag"] = "option", t.By.Tag
	}
	if entries["tag"] != "" {
		entries["by"] = "tag"
	}
	if t.Joint {
		entries["cascade"] = "joint"
	} else if t.Against != "" {
		entries["cascade"] = "against"
	}
	if t.MaxEscalation != nil {
		entries["cap"] = number(100 * *t.MaxEscalation)
	}
	if t.Costs != nil {
		entries["escalation"] = number(t.Costs.Escalation)
		for action, cost := range t.Costs.Wrong {
			entries[wrongFields[action].Pointer] = number(cost)
		}
	}
	return entries
}

// newCompileForm starts from the last request, or else from a policy's target or the question's.
func newCompileForm(v *pageRequest, q question.View, shown *policy.View) (compileForm, error) {
	target := q.Settings.Target
	if shown != nil {
		target = cmp.Or(shown.Policy.Target, target)
	}
	usual := entriesOf(target)
	entry := func(name string) string {
		switch {
		case v.Refused("compile"):
			return v.field(name)
		case v.Query("tried") != "" && v.Query("tried") == v.Query("kind"):
			return v.Query(name) // which may have been emptied
		}
		return cmp.Or(v.Query(name), usual[name])
	}
	filled := func(f field) field {
		f.Value = entry(f.Pointer)
		return f
	}
	f := compileForm{
		Kind: entry("kind"), Metrics: []string{"error_budget"}, Metric: entry("metric"), By: entry("by"), Since: entry("since"),
		Cascade: entry("cascade"), OffersCascade: q.Settings.Cascade.Model != nil,
		Alpha: filled(alphaField), Confidence: filled(confidenceField), Tag: filled(tagField), Cap: filled(capField), Costs: []field{filled(escalationField)},
	}
	for _, action := range pricedActions(q) {
		f.Costs = append(f.Costs, filled(wrongFields[action]))
	}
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

// compileQuery gives the form's fields as changes to an address, which keeps them while the job runs.
func compileQuery(value func(name string) string) (changes []string) {
	for _, name := range targetNames {
		changes = append(changes, name, value(name))
	}
	for _, f := range slices.Concat(actionFields(wire.Noul), actionFields(wire.Score)) {
		changes = append(changes, f.Pointer, value(f.Pointer))
	}
	return changes
}

// readTarget returns the form's target. The error joins the faults of all its fields.
func readTarget(v *pageRequest, q question.View) (*gate.Target, error) {
	t := &gate.Target{Kind: "cost"}
	var errAlpha, errConfidence, errBy, errCosts, errCap error
	if v.field("kind") != "cost" {
		var alpha, confidence float64
		alpha, errAlpha = v.number(alphaField, "above 0 and below 100%", func(n float64) bool { return n > 0 && n < 100 })
		confidence, errConfidence = v.number(confidenceField, "from 50 to below 100%", func(n float64) bool { return n >= 50 && n < 100 })
		t.Kind, t.Metric, t.Alpha, t.Delta = "risk", v.field("metric"), shareOf(alpha), shareOf(100-confidence)
		t.By, errBy = readBy(v.field("by"), v.field("tag"))
		t.Joint = v.field("cascade") == "joint"
		if v.field("cascade") == "against" {
			t.Against = gate.AgainstCascade
		}
	}
	t.Costs, errCosts = readCosts(v, pricedActions(q), t.Kind == "cost")
	if v.field(capField.Pointer) != "" {
		var most float64
		most, errCap = v.number(capField, "from 0 to 100%", func(n float64) bool { return n >= 0 && n <= 100 })
		t.MaxEscalation = new(shareOf(most))
	}
	var errJoint error
	if t.Joint && (t.By != nil || t.Costs != nil || t.MaxEscalation != nil) {
		errJoint = fault("cascade", "In the cascade, certify", "takes no segments, costs or limit on escalations for both models together")
	}
	return t, errors.Join(errAlpha, errConfidence, errBy, errCosts, errCap, errJoint)
}

// readCosts wants all of them or, unless they are required, none.
func readCosts(v *pageRequest, actions []gate.Action, required bool) (costs *gate.Costs, faults error) {
	given := func(a gate.Action) bool { return v.field(wrongFields[a].Pointer) != "" }
	if !required && v.field(escalationField.Pointer) == "" && !slices.ContainsFunc(actions, given) {
		return nil, nil
	}
	read := func(f field) float64 {
		cost, err := v.number(f, "of 0 or more", func(n float64) bool { return n >= 0 })
		faults = errors.Join(faults, err)
		return cost
	}
	costs = &gate.Costs{Escalation: read(escalationField), Wrong: map[gate.Action]float64{}}
	for _, action := range actions {
		costs.Wrong[action] = read(wrongFields[action])
	}
	return costs, faults
}

func readBy(by, tag string) (*gate.By, error) {
	switch {
	case by != "tag" && tag != "":
		return nil, fault(tagField.Pointer, tagField.Label, "must be empty, unless the limit is to hold for each value of a tag")
	case by == "tag" && !row.IsTagKey(tag):
		return nil, fault(tagField.Pointer, tagField.Label, "must name one, in 1 to %d letters, digits, dots, dashes or underscores", wire.MaxTagKeyLen)
	case by == "tag", by == "option":
		return &gate.By{Tag: tag}, nil
	}
	return nil, nil
}

func (v *pageRequest) number(f field, bounds string, within func(float64) bool) (float64, error) {
	n, err := parseNumber(f.Label, v.field(f.Pointer))
	if err != nil || !within(n) {
		return 0, fault(f.Pointer, f.Label, "must be a number %s", bounds)
	}
	return n, nil
}

// shareOf rounds, since dividing by 100 would leave a tail of digits in the policy.
func shareOf(percent float64) float64 {
	share, _ := strconv.ParseFloat(strconv.FormatFloat(percent/100, 'g', 10, 64), 64)
	return share
}
