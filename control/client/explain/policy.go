package explain

import (
	"cmp"
	"fmt"
	"io"

	"trimset.dev/trimset/control/phrase"
	"trimset.dev/trimset/gate"
)

type view struct {
	Policy   gate.Policy
	State    string
	Warnings []string
	Status   gate.GuaranteeStatus `json:"guarantee_status"`
}

// Policy prints a policy view: its rules, their trade-off and their guarantee.
func Policy(w io.Writer, document []byte) error {
	return write(w, document, func(p page, v *view) {
		policy := &v.Policy
		p.say("Policy %s, version %d for %s, is %s.", policy.PolicyID, policy.Version, policy.ModelServed, standing(v.State))
		p.row()
		for _, sentence := range phrase.Rules(policy) {
			p.row(sentence)
		}
		if m := policy.Metrics; m != nil {
			p.compare("BEFORE AUDITS", fmt.Sprintf("%d TUNING CASES", m.Tune.N), fmt.Sprintf("%d HELD OUT", m.Eval.N), &m.Tune, &m.Eval)
		}
		p.row()
		if v.Status == gate.Suspended {
			p.row("Suspended: a check found that the following no longer holds. `trimset drift list --triggered` says why.")
		}
		p.guarantee(&policy.Guarantee)
		for _, warning := range v.Warnings {
			p.say("Warning: %s", warning)
		}
		if v.State == "draft" {
			p.row()
			p.row("To put it in force, compile with --activate, or give its id to `trimset policies submit`, `approve` and `activate`.")
		}
	})
}

type diff struct {
	Against string
	Rules   []struct {
		ID            string
		Before, After *gate.Rule
	}
	Metrics      struct{ Before, After *gate.SplitMetrics }
	Guarantee    struct{ Before, After *gate.Guarantee }
	LabelSources []struct {
		Source string
		KeyID  string `json:"key_id"`
		Share  float64
	} `json:"label_sources"`
}

// Diff prints a policy beside the one that it would replace.
func Diff(w io.Writer, document []byte) error {
	return write(w, document, func(p page, d *diff) {
		if d.Against == "" {
			p.row("No policy is active, so there is none before this one.")
		} else {
			p.say("Before is policy %s.", d.Against)
		}
		for _, side := range []struct {
			name string
			*gate.Guarantee
		}{{"before", d.Guarantee.Before}, {"after", d.Guarantee.After}} {
			if side.Guarantee != nil {
				p.say("Guarantee %s: %s", side.name, cmp.Or(side.Statement, "none."))
			}
		}
		p.row()
		p.row("RULE", "BEFORE", "AFTER")
		for _, rule := range d.Rules {
			p.row(rule.ID, phrase.Condition(rule.Before), phrase.Condition(rule.After))
		}
		if before, after := tuning(d.Metrics.Before), tuning(d.Metrics.After); before != nil || after != nil {
			p.compare("ON ITS TUNING CASES", "BEFORE", "AFTER", before, after)
		}
		if len(d.LabelSources) > 0 {
			p.row()
			p.row("LABELS FROM", "KEY_ID", "SHARE")
		}
		for _, from := range d.LabelSources {
			p.row(from.Source, from.KeyID, phrase.Percent(from.Share))
		}
	})
}

func tuning(m *gate.SplitMetrics) *gate.Metrics {
	if m == nil {
		return nil
	}
	return &m.Tune
}

func standing(state string) string {
	if state == "draft" {
		return "a draft"
	}
	return state
}

func (p page) compare(title, left, right string, a, b *gate.Metrics) {
	p.row()
	p.row(title, left, right)
	for _, m := range phrase.Measures(a, b) {
		p.row(m.Name, m.Of(a), m.Of(b))
	}
}

func (p page) guarantee(g *gate.Guarantee) {
	switch {
	case g.Status == gate.Certified:
		p.say("Certified: %s", g.Statement)
		for _, assumption := range g.Assumptions {
			p.say("Assumes: %s", assumption)
		}
	case g.Reason == "cost_target":
		p.row("No guarantee: the thresholds were chosen by cost alone. Add --alpha for one.")
	case g.Reason == "manual":
		p.row("No guarantee: the policy was written by hand.")
	default:
		p.say("No guarantee (%s): %s", g.Reason, g.Detail)
	}
}
