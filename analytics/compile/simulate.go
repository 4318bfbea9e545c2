package compile

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"sort"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	gridSize = 50
	// maxVerdicts keeps a simulation of given candidates to a few seconds. Past it
	// the items are thinned, and each row's n says how many were used.
	maxVerdicts = 40_000_000
)

// A Row is what one list of rules does on the tuning split.
type Row struct {
	Rules   []gate.Rule  `json:"rules"`
	Metrics gate.Metrics `json:"metrics"`
}

// Simulate measures each candidate, or with none a grid from strict to loose.
// Picking the best-looking row carries no guarantee.
func Simulate(in Input, candidates [][]gate.Rule, costs *gate.Costs) ([]Row, error) {
	tune := calibrate(&in.Splits.Tune, in.Calibration)
	nested := candidates == nil
	if nested {
		if err := CheckActions(in.Question, in.Actions); err != nil {
			return nil, err
		}
		candidates = grid(&in, tune)
	}
	policies := make([]*gate.Policy, len(candidates))
	for i, rules := range candidates {
		policies[i] = &gate.Policy{Type: in.Question.Type(), Rules: rules, OptionActions: in.Actions.BlockOptions}
		if err := check(*policies[i], in.Question); err != nil {
			return nil, fmt.Errorf("candidate %d: %w", i, err)
		}
	}
	var runs []run
	if nested && len(policies) > 0 {
		runs = applyAll(policies, in.Question, tune, 1, costs)
	}
	for _, policy := range policies[len(runs):] {
		runs = append(runs, apply(policy, in.Question, tune, 1+len(policies)*tune.Len()/maxVerdicts, costs))
	}
	rows := make([]Row, len(policies))
	for i, policy := range policies {
		rows[i] = Row{Rules: policy.Rules, Metrics: runs[i].metrics(policy, costs)}
	}
	return rows, nil
}

// check holds a candidate to what a hand-written policy with its rules must meet.
func check(p gate.Policy, q *wire.Question) error {
	p.Schema, p.PolicyID, p.Version, p.CreatedAt = gate.PolicySchema, uuid.Max, 1, time.Now().UTC()
	p.QuestionID, p.ModelServed, p.FallbackAction = q.ID(), "any", gate.Escalate
	p.Calibration, p.Guarantee = gate.Calibration{Method: gate.Identity}, gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"}
	return cmp.Or(p.Seal(), p.Validate(), p.Fits(q))
}

// grid loosens the rules together, each over the answers that lean its way.
func grid(in *Input, tune *labeled.Set) (candidates [][]gate.Rule) {
	var curves []*curve
	var reach []int
	rules := templates(in.Question, in.Actions, gate.Target{Metric: errorBudget})
	for _, rule := range rules {
		c := newCurve(in, tune, rule, nil)
		leaning := sort.Search(len(c.cuts), func(i int) bool {
			return len(rules) > 1 && (c.cuts[i].threshold > 0.5) == (rule.Op == gate.Below)
		})
		if leaning > 0 {
			curves, reach = append(curves, c), append(reach, c.cuts[leaning-1].fired)
		}
	}
	for step := 1; step <= gridSize && len(curves) > 0; step++ {
		c := make(choice, len(curves))
		for i := range c {
			c[i] = curves[i].firing(int(math.Ceil(float64(step) / gridSize * float64(reach[i]))))
		}
		if next := c.rules(); len(candidates) == 0 || !reflect.DeepEqual(next, candidates[len(candidates)-1]) { // ties repeat a row
			candidates = append(candidates, next)
		}
	}
	return candidates
}
