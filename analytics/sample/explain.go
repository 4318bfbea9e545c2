package sample

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"trimset.dev/trimset/sink/store"
)

// assumptions names the sample, and lists what the user vouches for by the way it was chosen.
func (p *plan) assumptions(ruled bool) []string {
	const imported = "imported decisions, which must be a random sample of the traffic, not chosen by their answers or labels."
	since := p.design.From.Format(time.DateOnly + " 15:04 UTC")
	live := fmt.Sprintf("live decisions since %s, each drawn with a chance of %.3g%%", since, 100*p.design.Rate)
	if p.Labels == RandomLabels {
		live = fmt.Sprintf("labelled decisions since %s, which must be a random sample of all decisions", since)
	}
	if p.Second.Labels {
		live = "live decisions since " + since
	}
	var list []string
	switch p.design.Source {
	case Imports:
		list = append(list, "The sample is the "+imported)
	case Live:
		list = append(list, "The sample is the "+live+".")
	case Pooled:
		list = append(list, "The sample is the "+live+", and the "+imported)
	case Shadow:
		list = append(list, "The sample is the model's shadow answers to the "+live+". The calls that it was sent stand for all calls.")
	}
	if p.Second.Model != "" {
		list = append(list, "The cases that both models answered stand for all of those.")
	}
	if p.Pool && len(p.imports) > 0 {
		list = append(list, "The imports, whatever their age, come from the same traffic as the live decisions (pool: true).")
	}
	if ruled {
		list = append(list, fmt.Sprintf("A decision that was not blocked and has no outcome after %d days has the label %s.",
			p.DefaultRule.AfterDays, p.DefaultRule.Label.JSON()))
	}
	return list
}

// omissions counts the decisions that were left out, by cause.
type omissions struct {
	young, old, oldImports, gated float64
	imports, live                 float64 // that would count, but not at the sample's rate
}

// omissions counts all of the group's decisions, whatever their age and kind.
func (p *plan) omissions(ctx context.Context) (o omissions, err error) {
	q := p.base
	q.From, q.Kinds = time.Time{}, append(slices.Clone(q.Kinds), store.Gated)
	strata, err := p.store.Strata(ctx, q)
	for _, s := range strata {
		left, window := float64(s.N)*(1-p.shares[s.ID]), p.window()
		isImport, isAudit := s.Kind == store.DatedImport || s.Kind == store.UndatedImport, s.Kind == store.Audit || s.Kind == store.Marked
		if isAudit {
			window = p.auditWindow()
		}
		switch {
		case s.Band.Before(window.from) && isImport:
			o.oldImports += left
		case s.Band.Before(window.from):
			o.old += left
		case !s.Band.Before(window.to) && s.Kind != store.UndatedImport:
			o.young += left
		case isImport:
			o.imports += left
		case s.Kind == store.Gated && p.Labels == "":
			o.gated += left
		case s.Kind != store.Ungated || p.whole[s.ID] || p.Labels != "":
			o.live += left
		}
	}
	return o, err
}

// Advice says why decisions were left out and the ways out, if any were.
func (s *Sample) Advice(ctx context.Context) (string, error) {
	p := s.plan
	o, err := p.omissions(ctx)
	var sentences []string
	say := func(n float64, format string, more ...any) {
		if n >= 0.5 {
			sentences = append(sentences, fmt.Sprintf(format, append([]any{n}, more...)...))
		}
	}
	say(o.gated, "Decisions made under a policy count only if audited, which leaves out %.0f.")
	say(p.unlabeled.all, "Of the %.0f decisions made with no policy, %.0f have a label, and %d%% must for them to count.", p.unlabeled.labeled, leastLabeledPercent)
	if sentences != nil {
		sentences = append(sentences, "Raise audit_fraction and label the audit sample, or import labelled answers. "+
			"Or set labels to "+AllLabels+" if every decision gets a label, or to "+RandomLabels+" if the labelled ones are a random sample.")
	}
	say(o.young, "Waiting for labels leaves out the newest %.0f: see label_horizon_days, default_rule.after_days and, for audits, review.deadline_days.")
	if p.Since.IsZero() {
		say(o.old, "The window of %[2]d days leaves out the oldest %.0[1]f: raise window_days to count them.", p.WindowDays)
		say(o.oldImports, "The window of %[2]d days leaves out %.0[1]f imported rows with older dates: raise window_days, "+
			"or set pool to true, if they still stand for the traffic.", p.WindowDays)
	} else {
		say(o.old+o.oldImports, "Starting at %[2]s leaves out the oldest %.0[1]f.", p.Start().Format(time.RFC3339))
	}
	if p.design.Source == Imports {
		say(o.live, "The sample is the imports, which leaves out %.0f live decisions: set pool to true to join them.")
	} else {
		say(o.imports, "The sample is live decisions, which leaves out %.0f imported rows: set pool to true to join them.")
		say(o.live, "A sample is drawn at one rate, here %.3[2]g%%, which leaves out about %.0[1]f that were drawn at another.", 100*p.design.Rate)
	}
	if p.Labels == RandomLabels {
		say(p.items-float64(*s.Window.N), "Only labelled decisions count, which leaves out %.0f.")
	}
	if p.Second.Model != "" {
		sentences = append(sentences, p.pairAdvice())
	}
	return strings.Join(sentences, " "), err
}
