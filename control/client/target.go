package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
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

// Actions says which answers are good and which are bad.
type Actions struct {
	HighMeans        string   `json:"high_means"         enum:",block,accept" default:"" help:"Yes or no: block if yes is the bad answer, accept if it is the good one. Saved with the question." placeholder:"block|accept"`
	AcceptBelowLevel *int     `json:"accept_below_level" help:"Score: the levels below K are good. Levels count from 0. Saved with the question." placeholder:"K"`
	BlockFromLevel   *int     `json:"block_from_level"   help:"Score: the levels from K up are bad. Saved with the question." placeholder:"K"`
	BlockOption      []string `json:"-"                  help:"Choice: block instead of selecting this option. Repeatable. Saved with the question." placeholder:"OPTION" sep:"none"`
}

// save stores the actions that were given in q's settings.
func (a *Actions) save(ctx context.Context, c *Client, q *Question) error {
	switch saved := q.Settings.Actions; {
	case q.Definition.Type() == wire.Noul && cmp.Or(a.HighMeans, saved.HighMeans) == "":
		return errors.New(`add --high-means block if yes is the bad answer ("Is it fraud?"), or --high-means accept if it is the good one ("Is it safe?")`)
	case a.HighMeans != "" && saved.HighMeans != "" && a.HighMeans != saved.HighMeans:
		return fmt.Errorf("the question's high_means is %s, and %s would swap accept and block; if you mean that, first run trimset questions set QUESTION actions.high_means=%[2]s", saved.HighMeans, a.HighMeans)
	case q.Definition.Type() == wire.Score && cmp.Or(a.AcceptBelowLevel, saved.AcceptBelowLevel) == nil:
		return fmt.Errorf("add --accept-below-level and --block-from-level, each from 1 to %d; levels count from 0, and high ones are bad", q.Definition.Len()-1)
	}
	patch := map[string]any{}
	if a.HighMeans != "" {
		patch["high_means"] = a.HighMeans
	}
	if a.AcceptBelowLevel != nil {
		patch["accept_below_level"] = a.AcceptBelowLevel
	}
	if a.BlockFromLevel != nil {
		patch["block_from_level"] = a.BlockFromLevel
	}
	if len(a.BlockOption) > 0 {
		patch["block_options"] = options(q.Definition, a.BlockOption)
	}
	if len(patch) == 0 {
		return nil
	}
	_, err := Patch[json.RawMessage](ctx, c, q.path(), map[string]any{"settings": map[string]any{"actions": patch}})
	return err
}

// Costs prices what a policy can do, in any one unit.
type Costs struct {
	CostEscalation *float64           `help:"What it costs to escalate a case." placeholder:"COST"`
	CostWrong      map[string]float64 `help:"What a wrong ACCEPT, BLOCK, SELECT or SELECT:<option> costs. Repeatable." placeholder:"ACTION=COST" mapsep:"none"`
}

func (c *Costs) given() bool { return c.CostEscalation != nil || len(c.CostWrong) > 0 }

func (c *Costs) document() (costs *gate.Costs, err error) {
	if c.given() {
		if c.CostEscalation == nil || len(c.CostWrong) == 0 {
			return nil, errors.New("give both --cost-escalation and --cost-wrong, as in --cost-escalation 2 --cost-wrong ACCEPT=80 --cost-wrong BLOCK=10")
		}
		costs = &gate.Costs{Escalation: *c.CostEscalation, Wrong: map[gate.Action]float64{}}
		for name, cost := range c.CostWrong {
			verb, _, _ := strings.Cut(name, ":")
			costs.Wrong[gate.Action(strings.ToUpper(verb)+name[len(verb):])] = cost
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
	case costs != nil:
		target = gate.Target{Kind: "cost", Costs: costs}
	case saved != nil:
		target = *saved
	default:
		return nil, errors.New("say how many errors to allow, as in --alpha 2%, or give --cost-escalation and --cost-wrong")
	}
	if target.Kind == "cost" && (t.Delta != nil || t.Metric != "") {
		return nil, errors.New("--delta and --metric need --alpha")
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
