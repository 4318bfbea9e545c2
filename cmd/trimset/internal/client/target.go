package client

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"trimset.dev/trimset/gate"
)

// A Share is a flag that takes 0.02 or 2%.
type Share float64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Share) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	if percent {
		number += "e-2"
	}
	if value, err := strconv.ParseFloat(number, 64); err == nil && value >= 0 && value <= 1 {
		*s = Share(value)
		return nil
	}
	return fmt.Errorf("%q is not a share such as 0.02 or 2%%", text)
}

// Costs prices what a policy can do, in any one unit.
type Costs struct {
	CostEscalation *float64           `help:"What it costs to escalate a case." placeholder:"COST"`
	CostWrong      map[string]float64 `help:"What a wrong ACCEPT, BLOCK or SELECT costs. Repeatable." placeholder:"ACTION=COST" mapsep:"none"`
}

func (c *Costs) given() bool { return c.CostEscalation != nil || len(c.CostWrong) > 0 }

func (c *Costs) document() (costs *gate.Costs, err error) {
	if c.given() {
		if c.CostEscalation == nil || len(c.CostWrong) == 0 {
			return nil, errors.New("give both --cost-escalation and --cost-wrong, as in --cost-escalation 2 --cost-wrong ACCEPT=80 --cost-wrong BLOCK=10")
		}
		costs = &gate.Costs{Escalation: *c.CostEscalation, Wrong: map[gate.Action]float64{}}
		for name, cost := range c.CostWrong {
			costs.Wrong[gate.Action(strings.ToUpper(name))] = cost
		}
	}
	return costs, nil
}

// A Target says what a policy is to achieve.
type Target struct {
	Alpha         *Share `help:"The most errors to allow, such as 0.02 or 2%." placeholder:"SHARE"`
	Delta         *Share `help:"The chance that the guarantee fails. The default is 0.05." placeholder:"SHARE"`
	Metric        string `enum:",error_budget,false_pass,miss_rate" default:"" help:"What --alpha bounds: error_budget (each rule's errors, the default), false_pass (bad cases among the accepted) or miss_rate (accepted cases among the bad)." placeholder:"METRIC"`
	MaxEscalation *Share `help:"The most cases to escalate." placeholder:"SHARE"`
	ByTag         string `xor:"by" help:"Meet --alpha for each value of this tag, such as each tenant." placeholder:"KEY"`
	ByOption      bool   `xor:"by" help:"Choice: meet --alpha for each option."`
	Against       string `enum:",cascade" default:"" help:"Use no labels: bound how often the cascade's second model would answer otherwise." placeholder:"cascade"`
	Joint         bool   `help:"Certify both models of the cascade together."`
	Costs
}

// document starts from the target in the question's settings, if there is one,
// unless the flags make one of their own.
func (t *Target) document(saved *gate.Target) (*gate.Target, error) {
	costs, err := t.Costs.document()
	var target gate.Target
	switch {
	case err != nil:
		return nil, err
	case t.Alpha != nil:
		target = gate.Target{Kind: "risk", Metric: "error_budget", Alpha: float64(*t.Alpha), Delta: 0.05, Costs: costs}
		if saved != nil { // a promise to each segment is not dropped in passing
			target.By = saved.By
		}
	case costs != nil:
		target = gate.Target{Kind: "cost", Costs: costs}
	case saved != nil:
		target = *saved
	default:
		return nil, errors.New("say how many errors to allow, as in --alpha 2%, or give --cost-escalation and --cost-wrong")
	}
	segmented := t.ByTag != "" || t.ByOption
	if target.Kind == "cost" && (t.Delta != nil || t.Metric != "" || segmented) {
		return nil, errors.New("--delta, --metric, --by-tag and --by-option need --alpha")
	}
	if segmented {
		target.By = &gate.By{Tag: t.ByTag}
	}
	if t.Against != "" || t.Joint {
		target.Against, target.Joint = t.Against, t.Joint
	}
	target.Metric = cmp.Or(t.Metric, target.Metric)
	if t.Delta != nil {
		target.Delta = float64(*t.Delta)
	}
	if t.MaxEscalation != nil {
		target.MaxEscalation = (*float64)(t.MaxEscalation)
	}
	return &target, target.Validate()
}
