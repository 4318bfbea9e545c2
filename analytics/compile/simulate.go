package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	gridSize = 50
	// maxVerdicts keeps a simulation of given candidates to a few seconds. Past it
	// the items are thinned, and each row's n says how many were used.
	maxVerdicts = 40_000_000
)

// A Row is what one list of rules does to the items.
type Row struct {
	Rules   []gate.Rule  `json:"rules"`
	Metrics gate.Metrics `json:"metrics"`
}

// Simulate measures each candidate on in.Items, or with none a grid from strict
// to loose. Picking the best-looking row carries no guarantee.
func Simulate(ctx context.Context, in Input, candidates [][]gate.Rule, costs *gate.Costs) ([]Row, error) {
	if err := checkCosts(costs); err != nil {
		return nil, err
	}
	if candidates == nil {
		return grid(ctx, in, costs)
	}
	policies := make([]gate.Policy, len(candidates))
	for i, rules := range candidates {
		policies[i] = gate.Policy{Type: in.Question.Type(), Rules: rules, OptionActions: in.Actions.BlockOptions}
		if err := check(policies[i], in.Question); err != nil {
			return nil, fmt.Errorf("candidate %d: %w", i, err)
		}
	}
	items := calibrate(decidable(in.Items), in.Calibration)
	rows := make([]Row, len(policies))
	for i := range policies {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		whole, _ := tallyOf(&policies[i], in.Question, items, 1+len(policies)*items.Len()/maxVerdicts)
		rows[i] = Row{Rules: candidates[i], Metrics: whole.metrics(in.Question.Type(), costs)}
	}
	return rows, nil
}

// RulesAt returns the rules that a question's actions give: the one that fires
// below a threshold at low, and the one that fires from a threshold at high.
func RulesAt(q *wire.Question, a Actions, low, high float64) ([]gate.Rule, error) {
	rules := templates(q, a, gate.Target{Metric: errorBudget})
	for i, rule := range rules {
		rules[i].Threshold = high
		if rule.Op == gate.Below {
			rules[i].Threshold = low
		}
	}
	if len(rules) == 1 && low != high {
		return nil, errors.New("this question has one rule, so it takes one threshold")
	}
	return rules, CheckActions(q, a)
}

// check holds a candidate to what a hand-written policy with its rules must meet.
func check(p gate.Policy, q *wire.Question) error {
	p.Schema, p.PolicyID, p.Version, p.CreatedAt = gate.PolicySchema, uuid.Max, 1, time.Now().UTC()
	p.QuestionID, p.ModelServed, p.FallbackAction = q.ID(), "any", gate.Escalate
	p.Calibration, p.Guarantee = gate.Calibration{Method: gate.Identity}, gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"}
	return cmp.Or(p.Seal(), p.Validate(), p.Fits(q))
}

// grid loosens the rules together, each over the answers that lean its way, so
// that they do not overlap.
func grid(ctx context.Context, in Input, costs *gate.Costs) ([]Row, error) {
	if err := CheckActions(in.Question, in.Actions); err != nil {
		return nil, err
	}
	s, err := newStudy(ctx, in, gate.Target{Metric: errorBudget})
	if err != nil {
		return nil, err
	}
	curves := s.divide(nil)[0].curves
	reach := make([]int, len(curves))
	for i, c := range curves {
		leaning := sort.Search(len(c.ends), func(i int) bool {
			return len(curves) > 1 && (c.cut(i).threshold > 0.5) == (c.rule.Op == gate.Below)
		})
		if leaning > 0 {
			reach[i] = int(c.ends[leaning-1])
		}
	}

	rows := []Row{}
	var previous choice
	for step := 1; step <= gridSize; step++ {
		var next choice
		t := tally{n: s.items.Len(), bad: int(curves[0].bad)}
		for i, c := range curves {
			if reach[i] > 0 {
				next[i] = c.cut(c.firing((step*reach[i] + gridSize - 1) / gridSize))
				t.add(c.rule, next[i].counts)
			}
		}
		if next != previous { // ties repeat a row
			rows = append(rows, Row{Rules: next.rules(), Metrics: t.metrics(in.Question.Type(), costs)})
		}
		previous = next
	}
	return rows, nil
}
