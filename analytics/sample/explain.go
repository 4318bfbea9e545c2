package sample

import (
	"fmt"
	"strings"
)

// assumptions returns what the user vouches for by the way the sample was chosen.
func assumptions(s Spec, it *items) (list []string) {
	if it.imported {
		list = append(list, "The imported decisions are a random sample of the traffic, not chosen by their answers or labels.")
	}
	if s.Labels == randomLabeled {
		list = append(list, "The labelled decisions are a random sample of all decisions.")
	}
	if it.ruled {
		list = append(list, fmt.Sprintf("A decision that was not blocked and has no outcome after %d days has the label %s.",
			s.DefaultRule.AfterDays, s.DefaultRule.Label.JSON()))
	}
	return list
}

// omissions counts the decisions that were left out, by cause.
type omissions struct {
	young, old, gated uint64
	noPolicy          coverage
	rest              uint64 // repeats of a reference and, if only labelled decisions count, those with no label
}

func (o omissions) advice(s Spec) string {
	var sentences []string
	say := func(n uint64, format string, more ...any) {
		if n > 0 {
			sentences = append(sentences, fmt.Sprintf(format, append([]any{n}, more...)...))
		}
	}
	say(o.gated, "Decisions made under a policy count only if audited, which leaves out %d.")
	say(o.noPolicy.all, "Of the %d decisions made with no policy, %d have a label, and %d%% must for them to count.", o.noPolicy.labeled, leastLabeledPercent)
	if sentences != nil {
		sentences = append(sentences, "Raise audit_fraction and label the audit sample, or import labelled answers. "+
			"Or set labels to "+allLabeled+" if every decision gets a label, or to "+randomLabeled+" if the labelled ones are a random sample.")
	}
	say(o.young, "Waiting for labels leaves out the newest %d: see label_horizon_days, default_rule.after_days and, for audits, review.deadline_days.")
	say(o.old, "The window of %[2]d days leaves out the oldest %[1]d: raise window_days to count them.", s.WindowDays)
	if s.Labels == randomLabeled {
		say(o.rest, "Only labelled decisions count, and only the first of an external_ref, which leaves out %d.")
	} else {
		say(o.rest, "Only the first decision of an external_ref counts, which leaves out %d.")
	}
	return strings.Join(sentences, " ")
}
