package gate_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// certified returns a valid policy with every optional member of its type.
func certified() *gate.Policy {
	p := policy(spam, accept, block)
	p.QuestionName, p.AuditFraction, p.FitID = "<spam> & ham", 0.02, new(uuid.New())
	p.Calibration = gate.Calibration{Method: gate.Platt, A: -1e-7}
	p.Target = &gate.Target{
		Kind: "risk", Metric: "false_pass", Alpha: 0.02, Delta: 0.05, MaxEscalation: new(0.0),
		Costs: &gate.Costs{Escalation: 1, Wrong: map[gate.Action]float64{gate.Accept: 40, gate.Select: 0}},
	}
	p.Guarantee = gate.Guarantee{
		Status: gate.Certified, Method: "ltt-binomial/1", Statement: "At most 2% are wrong.", Alpha: 0.02, Delta: 0.05,
		Assumptions: []string{"Traffic stays the same."}, N: map[string]int{"accept": 400},
		Window: &gate.Window{From: p.CreatedAt.Add(-time.Hour), To: p.CreatedAt, N: new(700)},
	}
	metrics := gate.Metrics{
		N: 700, MissRate: new(0.0), ExpectedCostPer1000: new(1e21),
		Rules: map[string]gate.RuleMetrics{"accept": {Fired: 400, Rate: new(0.0), CI95: []float64{0, 0.01}}},
	}
	p.Metrics = &gate.SplitMetrics{Tune: metrics, Eval: metrics}
	return p
}

func TestPolicySurvivesJSON(t *testing.T) {
	routing, tail := policy(desk, selectAt), block
	routing.OptionActions = []wire.Label{wire.BoolLabel(true), wire.StringLabel("true")}
	routing.Rules[0].PerOption = []gate.OptionThreshold{{Value: wire.StringLabel("legal")}}
	tail.Scalar = gate.Tail(2)
	segmented := certified()
	segmented.Rules, segmented.Segments, segmented.Target.By = nil, byTenant().Segments, &gate.By{Tag: "tenant"}
	segmented.Guarantee.Procedure, segmented.Metrics.Eval = "series", gate.Metrics{}
	segmented.Metrics.Tune.Segments = []gate.SegmentMetrics{{Value: wire.StringLabel("café"), N: 400}, {N: 300}}
	for q, p := range map[*wire.Question]*gate.Policy{spam: certified(), reworded: segmented, desk: routing, urgency: policy(urgency, tail), tools: policy(tools)} {
		must(0, p.Seal())
		var decoded gate.Policy
		must(0, json.Unmarshal(must(json.Marshal(p)), &decoded))
		if !reflect.DeepEqual(&decoded, p) {
			t.Errorf("got  %+v\nwant %+v", decoded, *p)
		}
		must(0, decoded.Seal())
		if decoded.Fingerprint != p.Fingerprint || p.Validate() != nil || p.Fits(q) != nil {
			t.Errorf("%s became %s; Validate: %v; Fits: %v", p.Fingerprint, decoded.Fingerprint, p.Validate(), p.Fits(q))
		}
	}
	if text := must(json.Marshal(certified())); !bytes.Contains(text, []byte(`"b":0}`)) {
		t.Errorf("a zero coefficient is missing from %s", text)
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	type P = *gate.Policy
	points := func(x, y []float64) func(P) {
		return func(p P) { p.Calibration = gate.Calibration{Method: gate.Isotonic, X: x, Y: y} }
	}
	options := func(labels ...wire.Label) func(P) {
		return func(p P) { *p = *policy(desk, selectAt); p.OptionActions = labels }
	}
	segments := func(spoil func(*gate.Segments)) func(P) {
		return func(p P) { *p = *byTenant(); spoil(p.Segments) }
	}
	count := func(least, most int) func(P) {
		return func(p P) { *p = *policy(tools); p.OptionCount = &gate.OptionCount{Min: least, Max: most} }
	}
	for want, spoil := range map[string]func(P){
		"rules must be empty":            func(p P) { p.Segments = byTenant().Segments },
		"must name the tag":              func(p P) { p.Rules, p.Segments = nil, byTenant().Segments },
		"segments: tag":                  segments(func(s *gate.Segments) { s.Tag = "a b" }),
		"at most 100":                    segments(func(s *gate.Segments) { s.Values = make([]gate.Segment, 101) }),
		"1 to 768":                       segments(func(s *gate.Segments) { s.Values[1].Value = "" }),
		"NFC":                            segments(func(s *gate.Segments) { s.Values[0].Value = "e\u0301" }),
		"values[0]: rules[0]: threshold": segments(func(s *gate.Segments) { s.Values[0].Rules[0].Threshold = gate.Never }),
		"rest: rules: both":              segments(func(s *gate.Segments) { s.Rest = append(s.Rest, accept) }),
		"option_count is":                func(p P) { p.OptionCount = &gate.OptionCount{Min: 1, Max: 2} },
		"1 ≤ min":                        count(0, 2),
		"min ≤ max":                      count(3, 2),
		"max ≤ 255":                      count(3, 256),
		"the threshold for true": func(p P) {
			*p = *policy(desk, selectAt)
			p.Rules[0].Op, p.Rules[0].PerOption = gate.Below, []gate.OptionThreshold{{Value: wire.BoolLabel(true), Threshold: gate.Never}}
		},
		"by: tag":              func(p P) { p.Target.By = &gate.By{Tag: "é"} },
		`by "option"`:          func(p P) { p.Target.By = &gate.By{} },
		"delta or by":          func(p P) { p.Target = &gate.Target{Kind: "cost", Costs: p.Target.Costs, By: &gate.By{Tag: "a"}} },
		`procedure "walk"`:     func(p P) { p.Guarantee.Procedure = "walk" },
		"schema":               func(p P) { p.Schema = "policy/2" },
		"type":                 func(p P) { p.Type = "bool" },
		"version":              func(p P) { p.Version = 0 },
		"question_id":          func(p P) { p.QuestionID = "spam" },
		"question_name":        func(p P) { p.QuestionName = strings.Repeat("é", 129) },
		"model_served":         func(p P) { p.ModelServed = "" },
		"fallback_action":      func(p P) { p.FallbackAction = gate.Accept },
		"audit_fraction":       func(p P) { p.AuditFraction = 0.51 },
		"at most 2":            func(p P) { p.Rules = append(p.Rules, block) },
		"both have the id":     func(p P) { p.Rules[1] = accept },
		`must be "block"`:      func(p P) { p.Rules[1].ID = "deny" },
		`action "ESCALATE"`:    func(p P) { p.Rules[0].Action = gate.Escalate },
		"rules[1]: op":         func(p P) { p.Rules[1].Op = "gt" },
		"threshold":            func(p P) { p.Rules[0].Threshold = math.NaN() },
		"scalar must be":       func(p P) { p.Rules[0].Scalar = gate.Tail(-2) },
		"no scalar top":        func(p P) { p.Rules[0].Scalar = gate.ScalarTop },
		"no scalar p":          func(p P) { *p = *policy(urgency, accept) },
		"no scalar tail_ge(1)": func(p P) { *p = *policy(desk, selectAt); p.Rules[0].Scalar = gate.Tail(1) },
		"SELECT":               func(p P) { *p = *policy(urgency, selectAt) },
		"option_actions is":    func(p P) { p.OptionActions = []wire.Label{wire.BoolLabel(true)} },
		"listed twice":         options(wire.StringLabel("é"), wire.StringLabel("e\u0301")),
		"string or a boolean":  options(wire.LevelLabel(1)),
		`method ""`:            func(p P) { p.Calibration = gate.Calibration{} },
		"noul questions only":  func(p P) { p.Type = wire.Choice },
		"temperature":          func(p P) { p.Calibration = gate.Calibration{Method: gate.Temperature} },
		"finite":               func(p P) { p.Calibration.B = math.Inf(1) },
		"does not take":        func(p P) { p.Calibration.Temperature = 2 },
		"same length":          points([]float64{0, 1}, []float64{0}),
		"outside":              points([]float64{0, 2}, []float64{0, 1}),
		"x must rise":          points([]float64{0.5, 0.5}, []float64{0, 1}),
		"y must not fall":      points([]float64{0, 1}, []float64{1, 0}),
		"only a manual":        func(p P) { p.FitID = nil },
		"guarantee: status":    func(p P) { p.Guarantee.Status = gate.Suspended },
		"guarantee: reason":    func(p P) { p.Guarantee = gate.Guarantee{Status: gate.NoGuarantee} },
		"a certified one":      func(p P) { p.Guarantee.Window = nil },
		"target: alpha":        func(p P) { p.Target.Alpha = 0 },
		"target: metric":       func(p P) { p.Target.Metric = "recall" },
		"max_escalation":       func(p P) { p.Target.MaxEscalation = new(2.0) },
		"a cost target":        func(p P) { p.Target = &gate.Target{Kind: "cost"} },
		"cost 0 or more":       func(p P) { p.Target.Costs.Wrong[gate.Block] = -1 },
	} {
		p := certified()
		spoil(p)
		if err := p.Validate(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFits(t *testing.T) {
	tail, picky := block, selectAt
	tail.Scalar = gate.Tail(3)
	picky.PerOption = []gate.OptionThreshold{{Value: wire.BoolLabel(false)}}
	blocking := policy(desk, selectAt)
	blocking.OptionActions = []wire.Label{wire.StringLabel("hr")}
	counted, segmented := policy(desk), policy(urgency)
	counted.OptionCount = &gate.OptionCount{Min: 2, Max: 4}
	segmented.Segments = &gate.Segments{Tag: "tenant", Rest: []gate.Rule{tail}}
	for _, tt := range []struct {
		p    *gate.Policy
		q    *wire.Question
		want string
	}{
		{policy(spam, accept), desk, "for a noul question"},
		{policy(urgency, tail), urgency, "levels are 0 to 2"},
		{policy(desk, picky), desk, "no option false"},
		{policy(tools, picky), tools, "takes no per_option"},
		{blocking, desk, `no option "hr"`},
		{counted, desk, "option_count is only"},
		{segmented, urgency, "segments: rest: rules[0]"},
		{blocking, tools, "<nil>"},
	} {
		if err := tt.p.Fits(tt.q); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}
