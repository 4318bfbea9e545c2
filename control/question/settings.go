package question

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// DefaultAuditFraction is the share of a question's decisions that is audited unless a setting or a policy says otherwise.
const DefaultAuditFraction = 0.02

const (
	maxSettingsBytes = 32 << 10
	maxDays          = 3650
	maxCount         = 1_000_000_000
)

// Settings are the choices made for one question. A nil pointer is unset.
type Settings struct {
	DefaultAction    gate.Action     `json:"default_action"`
	OnSuspend        *gate.OnSuspend `json:"on_suspend"`
	OptionsVary      bool            `json:"options_vary"`
	Target           *gate.Target    `json:"target"`
	AuditFraction    float64         `json:"audit_fraction"`
	LabelHorizonDays int             `json:"label_horizon_days"`
	WindowDays       int             `json:"window_days"`
	Labels           *string         `json:"labels"`
	Pool             bool            `json:"pool"`
	AutoActivate     bool            `json:"auto_activate"`
	DefaultRule      *DefaultRule    `json:"default_rule"`
	Actions          Actions         `json:"actions"`
	Review           Review          `json:"review"`
	Shadow           Shadow          `json:"shadow"`
	Cascade          Cascade         `json:"cascade"`
	Drift            Drift           `json:"drift"`
}

// A DefaultRule labels a decision that has had no outcome for AfterDays.
type DefaultRule struct {
	AfterDays int        `json:"after_days"`
	Label     wire.Label `json:"label"`
}

// Actions says which answers are good and which are bad.
type Actions struct {
	HighMeans        *string      `json:"high_means"`
	BlockOptions     []wire.Label `json:"block_options"`
	BlockFromLevel   *int         `json:"block_from_level"`
	AcceptBelowLevel *int         `json:"accept_below_level"`
}

// Review says which decisions people label.
type Review struct {
	QueueEscalated bool    `json:"queue_escalated"`
	QueueAudit     bool    `json:"queue_audit"`
	DeadlineDays   int     `json:"deadline_days"`
	CapacityPerDay *int    `json:"capacity_per_day"`
	LinkTemplate   *string `json:"link_template"`
}

// Shadow names a candidate model, and how many calls it may be sent.
type Shadow struct {
	Model    *string `json:"model"`
	Upstream *string `json:"upstream"`
	Share    float64 `json:"share"`
	Audits   bool    `json:"audits"`
	DailyCap *int    `json:"daily_cap"`
}

// Cascade names the second model, which is asked what the first model's policy escalates.
type Cascade struct {
	Model    *string `json:"model"`
	Upstream *string `json:"upstream"`
}

// Drift holds the thresholds of the check on probabilities.
type Drift struct {
	PSI    float64 `json:"psi"`
	PValue float64 `json:"p_value"`
	MinN   int     `json:"min_n"`
}

// LabelWaitDays is how long a decision's label may take to come, by an outcome or by the default rule.
func (s *Settings) LabelWaitDays() int {
	if s.DefaultRule == nil {
		return s.LabelHorizonDays
	}
	return max(s.LabelHorizonDays, s.DefaultRule.AfterDays)
}

func defaults(q *wire.Question) Settings {
	return Settings{
		DefaultAction: gate.Escalate,
		AuditFraction: DefaultAuditFraction,
		OptionsVary:   q.IsFamily(),
		WindowDays:    90,
		Review:        Review{QueueAudit: true, DeadlineDays: 3},
		Shadow:        Shadow{Share: 0.1},
		Drift:         Drift{PSI: 0.2, PValue: 0.01, MinN: 500},
	}
}

func (s *Settings) validate(q *wire.Question) error {
	return cmp.Or(
		validateDefaultAction(s.DefaultAction, q),
		strict.Optional(s.OnSuspend, func(v gate.OnSuspend) error {
			return strict.OneOf("/settings/on_suspend", v, gate.OnSuspendKeep, gate.OnSuspendDefault)
		}),
		strict.Optional(s.Target, validateTarget),
		strict.Range("/settings/audit_fraction", s.AuditFraction, 0, 0.5),
		strict.Range("/settings/label_horizon_days", s.LabelHorizonDays, 0, maxDays),
		strict.Range("/settings/window_days", s.WindowDays, 1, maxDays),
		strict.Optional(s.Labels, func(v string) error { return strict.OneOf("/settings/labels", v, "all", "random") }),
		strict.Optional(s.DefaultRule, func(r DefaultRule) error {
			return cmp.Or(
				strict.Range("/settings/default_rule/after_days", r.AfterDays, 1, maxDays),
				validateLabel("/settings/default_rule/label", r.Label, q),
			)
		}),
		s.Actions.Validate(q),
		strict.Range("/settings/review/deadline_days", s.Review.DeadlineDays, 1, maxDays),
		validateCount("/settings/review/capacity_per_day", s.Review.CapacityPerDay),
		strict.Optional(s.Review.LinkTemplate, validateLink),
		strict.Optional(s.Shadow.Model, func(v string) error { return strict.Line("/settings/shadow/model", v, 1, wire.MaxModelLen) }),
		strict.Range("/settings/shadow/share", s.Shadow.Share, 0, 1),
		validateCount("/settings/shadow/daily_cap", s.Shadow.DailyCap),
		strict.Optional(s.Cascade.Model, func(v string) error { return strict.Line("/settings/cascade/model", v, 1, wire.MaxModelLen) }),
		strict.Range("/settings/drift/psi", s.Drift.PSI, 0, 100),
		strict.Range("/settings/drift/p_value", s.Drift.PValue, leastPValue, 1),
		validateCount("/settings/drift/min_n", &s.Drift.MinN),
	)
}

func validateDefaultAction(action gate.Action, q *wire.Question) error {
	const at = "/settings/default_action"
	if _, err := gate.ParseAction(string(action)); err != nil {
		return problem.At(at, "must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>")
	}
	if !strings.HasPrefix(string(action), "SELECT:") || q.IsFamily() {
		return nil
	}
	if q.Type() == wire.Choice {
		for i := range q.Len() {
			if q.Selection(i) == string(action) {
				return nil
			}
		}
	}
	return problem.At(at, "selects an option that the question does not have")
}

func validateTarget(t gate.Target) error {
	if err := cmp.Or(t.Validate(), compile.CheckRisk(t)); err != nil {
		return problem.At("/settings/target", "is not valid: %v", err)
	}
	return nil
}

func validateLabel(at string, label wire.Label, q *wire.Question) error {
	_, isBool := label.Bool()
	_, isLevel := label.Level()
	switch {
	case label.IsZero():
		return problem.At(at, "is required")
	case q.Type() == wire.Noul && isBool, q.IsFamily() && !isLevel, q.Index(label) >= 0:
		return nil
	}
	return problem.At(at, "is not an answer that this %s question can have", q.Type())
}

func validateCount(at string, n *int) error {
	return strict.Optional(n, func(n int) error { return strict.Range(at, n, 1, maxCount) })
}

// leastPValue is above the smallest that 999 permutations can give, so that the check can trigger.
const leastPValue = 0.002

func validateLink(template string) error {
	const at = "/settings/review/link_template"
	u, err := url.Parse(template)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return problem.At(at, "must be an http or https URL, with {external_ref} in its path or query")
	}
	if strings.ContainsAny(strings.ReplaceAll(template, "{external_ref}", ""), "{}") {
		return problem.At(at, "has one placeholder, {external_ref}; write other braces as %%7B and %%7D")
	}
	return strict.Line(at, template, 1, 2000)
}

var (
	typeWords = map[wire.Type]string{wire.Noul: "yes-or-no", wire.Choice: "choice", wire.Score: "score"}
	actionsOf = map[wire.Type]string{
		wire.Noul:   "high_means",
		wire.Choice: "block_options",
		wire.Score:  "accept_below_level and block_from_level, with its levels listed from best to worst",
	}
)

// Validate returns a problem unless the actions suit q.
func (a *Actions) Validate(q *wire.Question) error {
	const at = "/settings/actions/"
	for _, member := range []struct {
		name string
		set  bool
		only wire.Type
	}{
		{"high_means", a.HighMeans != nil, wire.Noul},
		{"block_options", len(a.BlockOptions) > 0, wire.Choice},
		{"block_from_level", a.BlockFromLevel != nil, wire.Score},
		{"accept_below_level", a.AcceptBelowLevel != nil, wire.Score},
	} {
		if member.set && q.Type() != member.only {
			return problem.At(at+member.name, "is for %s questions only, and this one takes %s", typeWords[member.only], actionsOf[q.Type()])
		}
	}
	for i, option := range a.BlockOptions {
		if err := validateLabel(at+"block_options/"+strconv.Itoa(i), option, q); err != nil {
			return err
		}
	}
	highest := q.Len() - 1
	return cmp.Or(
		strict.Optional(a.HighMeans, func(v string) error { return strict.OneOf(at+"high_means", v, "block", "accept") }),
		strict.Optional(a.BlockFromLevel, func(k int) error { return strict.Range(at+"block_from_level", k, 1, highest) }),
		strict.Optional(a.AcceptBelowLevel, func(k int) error {
			return strict.Range(at+"accept_below_level", k, 1, *cmp.Or(a.BlockFromLevel, &highest))
		}),
	)
}
