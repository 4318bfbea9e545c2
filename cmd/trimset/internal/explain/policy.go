package explain

import (
	"cmp"
	"fmt"
	"io"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
)

// Policy prints a policy view: its rules, their trade-off and their guarantee.
func Policy(w io.Writer, document []byte) error { return write(w, document, page.policy) }

// Refit prints the view of the policy that a refit made, or why it made none.
func Refit(w io.Writer, document []byte) error {
	type refit struct {
		policy.View
		Unchanged *struct{ Detail string }
	}
	return write(w, document, func(p page, r *refit) {
		if r.Unchanged != nil {
			p.say("No new policy. %s", r.Unchanged.Detail)
			return
		}
		p.policy(&r.View)
	})
}

// PolicyFields prints every field of a policy view, but for those that would
// mislead: the status that a guarantee has since lost, and figures on no cases.
func PolicyFields(w io.Writer, document []byte) error {
	var fields map[string]any
	var v policy.View
	if err := cmp.Or(json.Unmarshal(document, &fields), json.Unmarshal(document, &v)); err != nil {
		return fmt.Errorf("read the gateway's reply: %w", err)
	}
	members, _ := fields["policy"].(map[string]any)
	if guarantee, ok := members["guarantee"].(map[string]any); ok && lapsed(&v.Policy.Guarantee, v.GuaranteeStatus) {
		delete(guarantee, "status")
		delete(members, "guarantee")
		members["lapsed_guarantee"] = guarantee
	}
	if metrics, ok := members["metrics"].(map[string]any); ok && v.Policy.Metrics.Eval.N == 0 {
		delete(metrics, "eval")
	}
	document, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return display.Fields(w, document)
}

func lapsed(g *gate.Guarantee, now gate.GuaranteeStatus) bool {
	return g.Status == gate.Certified && now != gate.Certified
}

func (p page) policy(v *policy.View) {
	p.say("Policy %s, version %d for %s, is %s.", v.Policy.PolicyID, v.Policy.Version, v.Policy.ModelServed, stateInWords(v.State))
	if v.State == policy.Active && !v.Deciding {
		p.row("While it is suspended it decides nothing, and every call gets the default action.")
	}
	p.row()
	for _, sentence := range phrase.Rules(v.Policy) {
		p.row(sentence)
	}
	p.metrics(v.Policy)
	p.row()
	if v.GuaranteeStatus == gate.Suspended {
		p.row("Suspended, by a check or a withdrawn batch. `trimset alerts list` says why.")
	}
	p.guarantee(&v.Policy.Guarantee, v.GuaranteeStatus)
	for _, warning := range v.Warnings {
		p.say("Warning: %s", warning)
	}
	switch v.State {
	case policy.Draft:
		p.row()
		p.row("To put it in force, compile with --activate, or give its id to `trimset policies submit`, `approve` and `activate`.")
	case policy.Proposed:
		p.row()
		p.row("To put it in force, give its id to `trimset policies approve` and `activate`.")
	}
}

func stateInWords(state policy.State) string {
	if state == policy.Draft {
		return "a draft"
	}
	return string(state)
}

// compare prints a column for each of the metrics, under the headings after the first.
func (p page) compare(headings []string, all ...*gate.Metrics) {
	p.row()
	p.row(headings...)
	for _, measure := range phrase.Measures(all...) {
		cells := []string{measure.Name}
		for _, m := range all {
			cells = append(cells, measure.Of(m))
		}
		p.row(cells...)
	}
}

func (p page) metrics(policy *gate.Policy) {
	switch m := policy.Metrics; {
	case m == nil:
	case m.Eval.N == 0:
		p.compare([]string{"BEFORE AUDITS", fmt.Sprintf("ON ITS %d CASES", m.Tune.N)}, &m.Tune)
	default:
		p.compare([]string{"BEFORE AUDITS", fmt.Sprintf("%d TUNING CASES", m.Tune.N), fmt.Sprintf("%d HELD OUT", m.Eval.N)}, &m.Tune, &m.Eval)
	}
	if table := phrase.BySegment(policy); table != nil {
		p.row()
		p.headings(table[0]...)
		for _, cells := range table[1:] {
			p.row(cells...)
		}
	}
}

func (p page) guarantee(g *gate.Guarantee, now gate.GuaranteeStatus) {
	switch {
	case lapsed(g, now):
		p.row("No guarantee: the one that it was compiled with no longer holds.")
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
