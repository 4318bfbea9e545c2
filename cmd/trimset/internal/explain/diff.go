package explain

import (
	"cmp"
	"fmt"
	"io"

	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
)

// Diff prints a policy beside the one that it would replace.
func Diff(w io.Writer, document []byte) error {
	return write(w, document, func(p page, d *policy.Diff) {
		if d.Against == nil {
			p.row("No policy is active, so there is none before this one.")
		} else {
			p.say("Before is policy %s.", d.Against)
		}
		p.promise("before", d.Guarantee.Before, d.Status.Before)
		p.promise("after", d.Guarantee.After, d.Status.After)
		p.row()
		p.row("RULE", "BEFORE", "AFTER")
		for _, rule := range d.Rules {
			name := rule.ID
			if rule.Stage == 2 {
				name += " for the second model"
			}
			if s := rule.Segment; s != nil {
				name += " for " + phrase.TagValue(s.Tag, s.Value)
				if s.Number > 0 {
					name += fmt.Sprintf(" (segment %d)", s.Number)
				}
			}
			p.row(name, phrase.Condition(rule.Before), phrase.Condition(rule.After))
		}
		if before, after := tuning(d.Metrics.Before), tuning(d.Metrics.After); before != nil || after != nil {
			p.compare([]string{"EACH ON ITS OWN CASES", "BEFORE", "AFTER"}, before, after)
		}
		if len(d.LabelSources) > 0 {
			p.row()
			p.row("LABELS FROM", "KEY_ID", "SHARE")
		}
		for _, from := range d.LabelSources {
			p.row(from.Source, from.KeyID.String(), phrase.Percent(from.Share))
		}
	})
}

func (p page) promise(side string, g *gate.Guarantee, now *gate.GuaranteeStatus) {
	switch {
	case g == nil || now == nil:
	case lapsed(g, *now):
		p.say("Guarantee %s: it no longer holds.", side)
	default:
		p.say("Guarantee %s: %s", side, cmp.Or(g.Statement, "none."))
	}
}

func tuning(m *gate.SplitMetrics) *gate.Metrics {
	if m == nil {
		return nil
	}
	return &m.Tune
}
