package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Draft describes a hand-written policy in the terms of the command line.
// What it sets replaces the same member of the Document.
type Draft struct {
	Document map[string]any `kong:"-"` // the body of POST /policies, or part of it

	Question string `help:"The question's name or id." placeholder:"NAME"`
	Model    string `help:"The model, as its replies name it." placeholder:"MODEL"`

	AcceptBelow *float64 `help:"Accept when P(yes), or a score's tail, is below P." placeholder:"P"`
	AcceptFrom  *float64 `help:"Accept when it is P or more." placeholder:"P"`
	BlockFrom   *float64 `help:"Block when it is P or more." placeholder:"P"`
	BlockBelow  *float64 `help:"Block when it is below P." placeholder:"P"`
	AcceptLevel *int     `help:"Score: the accept rule reads the probability of level K or higher. Levels count from 0." placeholder:"K"`
	BlockLevel  *int     `help:"Score: the same for the block rule." placeholder:"K"`

	SelectFrom  *float64           `help:"Choice: select the top option when its probability is P or more." placeholder:"P"`
	OptionFrom  map[string]float64 `help:"Choice: another threshold for one option. Repeatable." placeholder:"OPTION=P" mapsep:"none"`
	BlockOption []string           `help:"Choice: block instead of selecting this option. Repeatable." placeholder:"OPTION" sep:"none"`

	Temperature   *float64 `help:"Calibrate with this temperature. Above 1 makes answers less sure." placeholder:"T"`
	AuditFraction *Share   `help:"The share of decisions to escalate for audit, up to 0.5. The default is the question's, or else 2%." placeholder:"SHARE"`
}

// Create stores the draft and returns its policy view.
func (d *Draft) Create(ctx context.Context, c *Client) (json.RawMessage, error) {
	body := map[string]any{}
	maps.Copy(body, d.Document)
	name, _ := body["question"].(string)
	model, _ := body["model_served"].(string)
	name, model = cmp.Or(d.Question, name), cmp.Or(d.Model, model)
	if name == "" || model == "" {
		return nil, errors.New("give --question and --model; `trimset questions list` shows both")
	}
	body["question"], body["model_served"] = name, model

	found, err := FindQuestion(ctx, c, name)
	if err != nil {
		return nil, err
	}
	q := found.Definition
	rules, err := d.rules(q)
	switch {
	case err != nil:
		return nil, err
	case len(rules) > 0:
		body["rules"] = rules
	case body["rules"] == nil:
		return nil, usage(q)
	}
	if len(d.BlockOption) > 0 {
		body["option_actions"] = options(q, d.BlockOption)
	}
	if d.Temperature != nil {
		body["calibration"] = gate.Calibration{Method: gate.Temperature, Temperature: *d.Temperature}
	}
	if d.AuditFraction != nil {
		body["audit_fraction"] = *d.AuditFraction
	}
	return Post[json.RawMessage](ctx, c, Admin("policies"), body)
}

func (d *Draft) rules(q *wire.Question) ([]gate.Rule, error) {
	sided := cmp.Or(d.AcceptBelow, d.AcceptFrom, d.BlockFrom, d.BlockBelow) != nil
	switch {
	case q.Type() == wire.Choice && sided,
		q.Type() != wire.Choice && d.SelectFrom != nil,
		q.Type() != wire.Score && cmp.Or(d.AcceptLevel, d.BlockLevel) != nil,
		len(d.OptionFrom) > 0 && d.SelectFrom == nil:
		return nil, usage(q)
	case d.SelectFrom != nil:
		rule := gate.Rule{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: *d.SelectFrom}
		for _, text := range slices.Sorted(maps.Keys(d.OptionFrom)) {
			rule.PerOption = append(rule.PerOption, gate.OptionThreshold{Value: option(q, text), Threshold: d.OptionFrom[text]})
		}
		return []gate.Rule{rule}, nil
	}

	var rules []gate.Rule
	for _, side := range []struct {
		id          string
		action      gate.Action
		below, from *float64
		level       *int
	}{
		{"accept", gate.Accept, d.AcceptBelow, d.AcceptFrom, d.AcceptLevel},
		{"block", gate.Block, d.BlockBelow, d.BlockFrom, d.BlockLevel},
	} {
		rule := gate.Rule{ID: side.id, Action: side.action, Scalar: gate.ScalarP}
		switch {
		case side.below != nil && side.from != nil:
			return nil, fmt.Errorf("give only one of --%[1]s-below and --%[1]s-from", side.id)
		case side.below != nil:
			rule.Op, rule.Threshold = gate.Below, *side.below
		case side.from != nil:
			rule.Op, rule.Threshold = gate.AtLeast, *side.from
		default:
			continue
		}
		if q.Type() == wire.Score {
			if side.level == nil || *side.level < 1 || *side.level >= q.Len() {
				return nil, fmt.Errorf("give --%s-level, from 1 to %d", side.id, q.Len()-1)
			}
			rule.Scalar = gate.Tail(*side.level)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func options(q *wire.Question, texts []string) []wire.Label {
	labels := make([]wire.Label, len(texts))
	for i, text := range texts {
		labels[i] = option(q, text)
	}
	return labels
}

// option reads text as a string, unless q has it only as a boolean.
func option(q *wire.Question, text string) wire.Label {
	label, boolean := wire.StringLabel(text), wire.BoolLabel(text == "true")
	if q.Index(label) < 0 && q.Index(boolean) >= 0 && boolean.String() == text {
		return boolean
	}
	return label
}

func usage(q *wire.Question) error {
	flags := map[wire.Type]string{
		wire.Noul:   "--accept-below and --block-from, or --accept-from and --block-below",
		wire.Choice: "--select-from",
		wire.Score:  "--accept-below with --accept-level, and --block-from with --block-level",
	}
	return fmt.Errorf("the rules for a %s question take %s", q.Type(), flags[q.Type()])
}

// Transition applies an action such as "approve" to a policy, and returns the
// policy view. The reason may be empty where none is needed.
func Transition(ctx context.Context, c *Client, policyID, action, reason string) (json.RawMessage, error) {
	return Post[json.RawMessage](ctx, c, Admin("policies", policyID, "transitions"), policy.Transition{Action: action, Reason: reason})
}

// Activate takes the draft that a policy view shows through submit, approve
// and activate, and returns its new view.
func Activate(ctx context.Context, c *Client, view json.RawMessage) (json.RawMessage, error) {
	var draft policy.View
	err := json.Unmarshal(view, &draft)
	if err != nil || draft.Policy == nil {
		return nil, c.foreign()
	}
	for _, action := range []string{"submit", "approve", "activate"} {
		if view, err = Transition(ctx, c, draft.Policy.PolicyID.String(), action, ""); err != nil {
			return nil, fmt.Errorf("%s policy %s: %w", action, draft.Policy.PolicyID, err)
		}
	}
	return view, nil
}
