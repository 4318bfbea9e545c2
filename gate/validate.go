package gate

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"trimset.dev/trimset/wire"
)

const (
	maxRules         = 2
	maxAuditFraction = 0.5
)

var questionID = regexp.MustCompile(`^q_[0-9a-f]{32}$`)

// Validate reports the first way in which p is not a well-formed policy. It
// looks neither at the fingerprint nor, as Fits does, at the question.
func (p *Policy) Validate() error {
	if err := p.checkDecides(); err != nil {
		return err
	}
	switch {
	case !questionID.MatchString(p.QuestionID):
		return fmt.Errorf("question_id %q is not q_ and 32 hex digits", p.QuestionID)
	case utf8.RuneCountInString(p.QuestionName) > wire.MaxNameLen:
		return fmt.Errorf("question_name has over %d characters", wire.MaxNameLen)
	case p.ModelServed == "" || utf8.RuneCountInString(p.ModelServed) > wire.MaxModelLen:
		return fmt.Errorf("model_served must have 1 to %d characters", wire.MaxModelLen)
	case len(p.OptionActions) > 0 && p.Type != wire.Choice:
		return errors.New("option_actions is for choice questions only")
	case p.Calibration.hasStrayFields():
		return fmt.Errorf("calibration: has a member that the method %s does not take", p.Calibration.Method)
	}
	if err := checkOptions(p.OptionActions); err != nil {
		return fmt.Errorf("option_actions: %w", err)
	}
	if err := p.eachRules(checkRulesForm); err != nil {
		return err
	}
	return p.checkEvidence()
}

func checkRulesForm(rules []Rule) error {
	for i := range rules {
		if err := rules[i].checkForm(); err != nil {
			return fmt.Errorf("rules[%d]: %w", i, err)
		}
	}
	if len(rules) == maxRules && rules[0].ID == rules[1].ID {
		return fmt.Errorf("rules: both have the id %q", rules[0].ID)
	}
	return nil
}

// checkDecides checks what a verdict depends on. Load asks no more than this,
// so that a policy from a newer server, with a new kind of target say, works.
func (p *Policy) checkDecides() error {
	switch {
	case p.Schema != PolicySchema:
		return fmt.Errorf("schema is %q, not %q", p.Schema, PolicySchema)
	case p.Type != wire.Noul && p.Type != wire.Choice && p.Type != wire.Score:
		return fmt.Errorf("type %q is not noul, choice or score", p.Type)
	case p.Version < 1 || p.Version > math.MaxInt32:
		return fmt.Errorf("version must be from 1 to %d", math.MaxInt32)
	case p.FallbackAction != Escalate:
		return errors.New("fallback_action must be ESCALATE")
	case !within(p.AuditFraction, 0, maxAuditFraction):
		return fmt.Errorf("audit_fraction must be from 0 to %g", maxAuditFraction)
	case p.Segments != nil && len(p.Rules) > 0:
		return errors.New("rules must be empty in a policy with segments")
	case p.OptionCount != nil && p.Type != wire.Choice:
		return errors.New("option_count is for choice questions only")
	}
	if c := p.OptionCount; c != nil && (c.Min < 1 || c.Max < c.Min || c.Max > wire.MaxOptions) {
		return fmt.Errorf("option_count must have 1 ≤ min ≤ max ≤ %d", wire.MaxOptions)
	}
	if err := p.Calibration.check(p.Type); err != nil {
		return fmt.Errorf("calibration: %w", err)
	}
	if len(p.SecondRules()) > 0 && (p.Segments != nil || p.Calibration.Method != Identity) {
		return errors.New("second: rules are for a policy with no segments and the identity map")
	}
	if p.Segments != nil {
		if err := p.Segments.checkDecides(); err != nil {
			return fmt.Errorf("segments: %w", err)
		}
	}
	return p.eachRules(p.checkRulesDecide)
}

func (p *Policy) checkRulesDecide(rules []Rule) error {
	if len(rules) > maxRules {
		return fmt.Errorf("rules: at most %d are allowed", maxRules)
	}
	for i := range rules {
		if err := rules[i].checkDecides(p.Type); err != nil {
			return fmt.Errorf("rules[%d]: %w", i, err)
		}
	}
	return nil
}

func (c *Calibration) hasStrayFields() bool {
	return c.Method != Temperature && c.Temperature != 0 ||
		c.Method != Platt && (c.A != 0 || c.B != 0) ||
		c.Method != Isotonic && len(c.X)+len(c.Y) > 0
}

func (r *Rule) checkDecides(t wire.Type) error {
	level, isTail := r.Scalar.Level()
	switch {
	case r.Action != Accept && r.Action != Block && r.Action != Select:
		return fmt.Errorf("action %q is not ACCEPT, BLOCK or SELECT", r.Action)
	case r.Op != Below && r.Op != AtLeast:
		return fmt.Errorf("op %q is not lt or ge", r.Op)
	case r.Scalar != ScalarP && r.Scalar != ScalarTop && (!isTail || level >= wire.MaxLevels):
		return errScalar
	case (r.Scalar == ScalarP) != (t == wire.Noul), isTail && t != wire.Score:
		return fmt.Errorf("a %s question has no scalar %s", t, r.Scalar)
	case t != wire.Choice && (r.Action == Select || len(r.PerOption) > 0):
		return errors.New("SELECT and per_option are for choice questions only")
	}
	return nil
}

func (r *Rule) checkForm() error {
	if id := strings.ToLower(string(r.Action)); r.ID != id {
		return fmt.Errorf("the id of a rule that gives %s must be %q", r.Action, id)
	}
	if !r.takes(r.Threshold) {
		return errors.New("threshold must be from 0 to 1")
	}
	for _, o := range r.PerOption {
		if !r.takes(o.Threshold) {
			return fmt.Errorf("per_option: the threshold for %s must be from 0 to 1", o.Value.JSON())
		}
	}
	if err := checkOptions(r.options()); err != nil {
		return fmt.Errorf("per_option: %w", err)
	}
	return nil
}

// takes reports whether r may have a threshold. Every scalar is below Never, so
// it would mean "always" to a rule that fires below.
func (r *Rule) takes(threshold float64) bool {
	return within(threshold, 0, 1) || threshold == Never && len(r.PerOption) > 0 && r.Op == AtLeast
}

func (r *Rule) options() []wire.Label {
	options := make([]wire.Label, len(r.PerOption))
	for i, o := range r.PerOption {
		options[i] = o.Value
	}
	return options
}

func checkOptions(options []wire.Label) error {
	if len(options) > wire.MaxOptions {
		return fmt.Errorf("at most %d options are allowed", wire.MaxOptions)
	}
	for i, option := range options {
		if _, isLevel := option.Level(); isLevel || option.IsZero() {
			return errors.New("an option must be a string or a boolean")
		}
		if slices.Contains(options[:i], option) {
			return fmt.Errorf("%s is listed twice", option.JSON())
		}
	}
	return nil
}

func (p *Policy) checkEvidence() error {
	if err := p.Guarantee.check(); err != nil {
		return fmt.Errorf("guarantee: %w", err)
	}
	if p.Guarantee.Reason != "manual" && (p.FitID == nil || p.Target == nil || p.Metrics == nil) {
		return errors.New("only a manual policy may lack fit_id, target or metrics")
	}
	if p.Target == nil {
		return nil
	}
	if err := p.Target.Validate(); err != nil {
		return fmt.Errorf("target: %w", err)
	}
	switch by := p.Target.By; {
	case p.Target.InCascade() != (p.Second != nil), !p.Target.Joint && len(p.SecondRules()) > 0:
		return errors.New("second is for a target with against or joint, and has rules only for a joint one")
	case p.Segments != nil && (by == nil || by.Tag != p.Segments.Tag):
		return errors.New("target: by must name the tag of the segments")
	case p.Target.byOption() && p.Type != wire.Choice:
		return errors.New(`target: by "option" is for choice questions only`)
	}
	return nil
}

func (g *Guarantee) check() error {
	switch g.Status {
	case Certified:
		if g.Method != "ltt-binomial/1" {
			return fmt.Errorf("method %q is not ltt-binomial/1", g.Method)
		}
		if g.Procedure != "" && g.Procedure != "multi-start" && g.Procedure != "series" {
			return fmt.Errorf("procedure %q is not multi-start or series", g.Procedure)
		}
		if g.Statement == "" || len(g.Assumptions) == 0 || len(g.N) == 0 || g.Window == nil || g.Reason != "" {
			return errors.New("a certified one has a statement, assumptions, n and a window, and no reason")
		}
		return checkRisk(g.Alpha, g.Delta)
	case NoGuarantee:
		if g.Procedure != "" {
			return errors.New("only a certified one has a procedure")
		}
		if g.Reason != "cost_target" && g.Reason != "adaptive_under_shift" && g.Reason != "manual" {
			return fmt.Errorf("reason %q is not cost_target, adaptive_under_shift or manual", g.Reason)
		}
		return nil
	default:
		return fmt.Errorf("status %q is not certified or none", g.Status)
	}
}

// Validate reports the first way in which t is not a well-formed target.
func (t *Target) Validate() error {
	if t.MaxEscalation != nil && !within(*t.MaxEscalation, 0, 1) {
		return errors.New("max_escalation must be from 0 to 1")
	}
	if t.Costs != nil {
		if err := t.Costs.check(); err != nil {
			return fmt.Errorf("costs: %w", err)
		}
	}
	if err := t.checkCascade(); err != nil {
		return err
	}
	switch t.Kind {
	case "risk":
		if t.Metric != "false_pass" && t.Metric != "miss_rate" && t.Metric != "error_budget" {
			return fmt.Errorf("metric %q is not false_pass, miss_rate or error_budget", t.Metric)
		}
		if t.By != nil && !t.byOption() {
			if err := checkTagKey(t.By.Tag); err != nil {
				return fmt.Errorf("by: %w", err)
			}
		}
		return checkRisk(t.Alpha, t.Delta)
	case "cost":
		if t.Costs == nil || t.Metric != "" || t.Alpha != 0 || t.Delta != 0 || t.By != nil {
			return errors.New("a cost target has costs, and no metric, alpha, delta or by")
		}
		return nil
	default:
		return fmt.Errorf("kind %q is not risk or cost", t.Kind)
	}
}

func (t *Target) byOption() bool { return t != nil && t.By != nil && t.By.Tag == "" }

func (c *Costs) check() error {
	if !within(c.Escalation, 0, math.MaxFloat64) {
		return errors.New("escalation must be 0 or more")
	}
	if len(c.Wrong) == 0 {
		return errors.New("wrong must price at least one action")
	}
	for action, cost := range c.Wrong {
		if _, err := ParseAction(string(action)); err != nil && action != Select {
			return fmt.Errorf("wrong: %w", err)
		}
		if !within(cost, 0, math.MaxFloat64) {
			return fmt.Errorf("wrong: %q must cost 0 or more", action)
		}
	}
	return nil
}

func checkRisk(alpha, delta float64) error {
	if alpha > 0 && alpha < 1 && delta > 0 && delta < 1 {
		return nil
	}
	return errors.New("alpha and delta must be above 0 and below 1")
}

// Fits reports why a valid policy cannot decide q: it is for another type, or
// names an option or a level that q lacks. A family has every option, and so
// takes OptionActions, but no threshold per option. Only a family takes an
// OptionCount.
func (p *Policy) Fits(q *wire.Question) error {
	if p.Type != q.Type() {
		return fmt.Errorf("the policy is for a %s question, and this one is a %s", p.Type, q.Type())
	}
	if p.OptionCount != nil && !q.IsFamily() {
		return errors.New("option_count is only for a question whose options vary")
	}
	if err := hasOptions(q, p.OptionActions); err != nil && !q.IsFamily() {
		return fmt.Errorf("option_actions: %w", err)
	}
	return p.eachRules(func(rules []Rule) error { return checkRulesFit(rules, q) })
}

func checkRulesFit(rules []Rule, q *wire.Question) error {
	for i := range rules {
		r := &rules[i]
		if level, isTail := r.Scalar.Level(); isTail && level >= q.Len() {
			return fmt.Errorf("rules[%d]: the question's levels are 0 to %d, without %d", i, q.Len()-1, level)
		}
		if q.IsFamily() && len(r.PerOption) > 0 {
			return fmt.Errorf("rules[%d]: a question whose options vary takes no per_option", i)
		}
		if err := hasOptions(q, r.options()); err != nil {
			return fmt.Errorf("rules[%d]: per_option: %w", i, err)
		}
	}
	return nil
}

func hasOptions(q *wire.Question, options []wire.Label) error {
	for _, option := range options {
		if q.Index(option) < 0 {
			return fmt.Errorf("the question has no option %s", option.JSON())
		}
	}
	return nil
}
