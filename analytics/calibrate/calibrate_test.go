package calibrate_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/control/api/contract/contracttest"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A model draws an answer and its true label.
type model struct {
	t    wire.Type
	draw func(*rand.Rand) ([]float64, int)
}

// yesNo is a model whose answer p comes true with chance truth(p).
func yesNo(answer func(*rand.Rand) float64, truth func(p float64) float64) model {
	return model{wire.Noul, func(r *rand.Rand) ([]float64, int) {
		p := answer(r)
		if r.Float64() < truth(p) {
			return []float64{p}, 1
		}
		return []float64{p}, 0
	}}
}

// tooSure is a model that cubes the true odds, among fewest to most classes.
func tooSure(t wire.Type, fewest, most int) model {
	return model{t, func(r *rand.Rand) ([]float64, int) {
		p := make([]float64, fewest+r.IntN(most-fewest+1))
		var label int
		var sum, soonest float64
		for i := range p {
			weight := math.Exp(r.NormFloat64())
			if wait := r.ExpFloat64() / weight; i == 0 || wait < soonest {
				label, soonest = i, wait
			}
			p[i] = weight * weight * weight
			sum += p[i]
		}
		for i := range p {
			p[i] /= sum
		}
		if t == wire.Noul {
			return p[1:], label
		}
		return p, label
	}}
}

func (m model) sample(seed uint64, n int) *labeled.Splits {
	r, s := rand.New(rand.NewPCG(seed, 0)), labeled.NewSplits(m.t)
	for range n {
		s.For(r.Float64()).Add(m.draw(r))
	}
	return s
}

// ece measures a map on fresh answers, without the package's own metrics.
func (m model) ece(c gate.Calibration) (sum float64) {
	const n = 100_000
	r := rand.New(rand.NewPCG(0, 1))
	var gaps [15]float64
	for range n {
		raw, label := m.draw(r)
		p, _ := c.Append(nil, m.t, raw)
		top := slices.Max(p)
		hit := label == slices.Index(p, top)
		if m.t == wire.Noul {
			hit = label == 1
		}
		gap := &gaps[min(int(top*15), 14)]
		*gap += top
		if hit {
			*gap--
		}
	}
	for _, gap := range gaps {
		sum += math.Abs(gap) / n
	}
	return sum
}

func fit(tb testing.TB, s *labeled.Splits, family bool) *calibrate.Result {
	tb.Helper()
	r, err := calibrate.Fit(s, family)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

var uniform = (*rand.Rand).Float64

func always(p float64) func(float64) float64 { return func(float64) float64 { return p } }

func step(low, high float64) func(float64) float64 {
	return func(p float64) float64 { return low + (high-low)*math.Round(p) }
}

func TestAMiscalibratedModelIsMended(t *testing.T) {
	for name, tt := range map[string]struct {
		model
		family  bool
		methods int
		want    gate.Method // or any, as Platt's maps include the temperatures
	}{
		"yes or no": {tooSure(wire.Noul, 2, 2), false, 4, ""},
		"biased":    {yesNo(uniform, func(p float64) float64 { return p / (p + 4*(1-p)) }), false, 4, gate.Platt},
		"a step":    {yesNo(uniform, step(0.05, 0.95)), false, 4, gate.Isotonic},
		"choice":    {tooSure(wire.Choice, 4, 4), false, 2, gate.Temperature},
		"score":     {tooSure(wire.Score, 5, 5), false, 2, gate.Temperature},
		"family":    {tooSure(wire.Choice, 1, 12), true, 2, gate.Temperature},
	} {
		r := fit(t, tt.sample(1, 10_000), tt.family)
		before, after := tt.ece(gate.Calibration{Method: gate.Identity}), tt.ece(r.Calibration)
		t.Logf("%s: ECE from %.3f to %.3f by %s", name, before, after, r.Calibration.Method)
		if before < 0.08 || after > 0.02 || r.Calibration.Method != cmp.Or(tt.want, r.Calibration.Method) || len(r.Selection.LogLoss) != tt.methods {
			t.Errorf("%s: want 0.08 or more brought to 0.02 or less by %q, of %d methods; tried %v", name, tt.want, tt.methods, r.Selection.LogLoss)
		}
		if m := r.Metrics; m.Calibrated.LogLoss >= m.Raw.LogLoss || math.Abs(m.Raw.ECEEqualWidth-before) > 0.04 {
			t.Errorf("%s: the metrics are %+v", name, m)
		}
	}
}

func TestAwkwardSamplesGiveAUsableMap(t *testing.T) {
	rounded := func(r *rand.Rand) float64 { return math.Round(min(1, r.Float64()/0.3)*100) / 100 }
	coin := func(r *rand.Rand) float64 { return float64(r.IntN(2)) }
	for name, m := range map[string]model{
		"mostly 1.00":  yesNo(rounded, func(p float64) float64 { return 0.99 * p }),
		"only 0 and 1": yesNo(coin, step(0.1, 0.9)),
		"perfect":      yesNo(coin, step(0, 1)),
		"one answer":   yesNo(func(*rand.Rand) float64 { return 1 }, always(0.5)),
		"separable":    yesNo(uniform, step(0, 1)),
		"backwards":    yesNo(uniform, step(1, 0)),
		"never yes":    yesNo(uniform, always(0)),
		"always yes":   yesNo(uniform, always(1)),
		"one option":   tooSure(wire.Choice, 1, 1),
		"sure choice":  {wire.Choice, func(r *rand.Rand) ([]float64, int) { return []float64{1, 0, 0}, r.IntN(2) }},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				s := m.sample(seed, calibrate.MinLabels<<(seed%5))
				r := fit(t, s, false)
				expectValid(t, m.t, r)
				if !reflect.DeepEqual(r, fit(t, s, false)) {
					t.Error("a second fit differs")
				}
				if m.t == wire.Noul {
					expectRising(t, r.Calibration)
				}
			}
		})
	}
}

func expectRising(t *testing.T, c gate.Calibration) {
	t.Helper()
	var mapped []float64
	for i := range 101 {
		mapped, _ = c.Append(mapped, wire.Noul, []float64{float64(i) / 100})
		// A sigmoid that is steep enough rounds to 0 and 1 at its ends.
		if i > 0 && mapped[i] <= mapped[i-1] && mapped[i] > 0 && mapped[i-1] < 1-1e-12 {
			t.Fatalf("%+v does not rise at %d/100", c, i)
		}
	}
}

// expectValid checks a result against the fit schema, and its map with the gate.
func expectValid(t *testing.T, typ wire.Type, r *calibrate.Result) {
	t.Helper()
	const id, at = "q_00000000000000000000000000000000", "2026-01-01T00:00:00Z"
	members, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := contracttest.Served()
	if err != nil {
		t.Fatal(err)
	}
	document := fmt.Appendf(nil, `{"schema":"fit/1","fit_id":%q,"question_id":%q,"model_served":"m","type":%q,"created_at":%[4]q,
		"provenance":{"window":{"from":%[4]q,"to":%[4]q},"seed":0,"label_horizon_days":0,
		"split":{"fit":0.2,"tune":0.7,"eval":0.1},"n":{"fit":2,"tune":7,"eval":1}},%s`, uuid.New(), id, typ, at, members[1:])
	p := gate.Policy{
		PolicyID: uuid.New(), QuestionID: id, ModelServed: "m", Type: typ, Version: 1, Calibration: r.Calibration,
		CreatedAt: time.Now(), Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
	if err := errors.Join(spec.Fits("fit", document), p.Seal(), p.Validate()); err != nil {
		t.Fatalf("%v\n%s", err, members)
	}
}

func TestTheSimplerMethodWinsATie(t *testing.T) {
	s := labeled.NewSplits(wire.Noul)
	for i := range calibrate.MinLabels {
		s.Fit.Add([]float64{0.5}, i%2)
	}
	r := fit(t, s, false)
	for method, loss := range r.Selection.LogLoss {
		if math.Abs(loss-math.Ln2) > 1e-9 || r.Calibration.Method != gate.Identity {
			t.Errorf("%s has log loss %g, and %s was chosen", method, loss, r.Calibration.Method)
		}
	}
	expectValid(t, wire.Noul, r) // with nothing to evaluate
}

func TestOnlyTheFitSplitsLabelsShapeTheMap(t *testing.T) {
	m := tooSure(wire.Choice, 3, 3)
	s, other := m.sample(1, 1000), m.sample(2, 1000)
	other.Fit = labeled.Set{Type: m.t}
	for i := range s.Fit.Len() {
		other.Fit.Add(s.Fit.At(i))
		other.Fit.Add([]float64{1, 0, 0}, labeled.None)
	}
	if got, want := fit(t, other, false), fit(t, s, false); !reflect.DeepEqual(got.Calibration, want.Calibration) {
		t.Errorf("got %+v, want %+v", got.Calibration, want.Calibration)
	}
}

func TestSmallAndInvalidSamples(t *testing.T) {
	s := labeled.NewSplits(wire.Noul)
	for range calibrate.MinLabels - 1 {
		s.Tune.Add([]float64{0.5}, 1)
		s.Eval.Add([]float64{0.5}, labeled.None)
	}
	if _, err := calibrate.Fit(&labeled.Splits{Eval: s.Eval}, false); !errors.Is(err, calibrate.ErrNoLabels) {
		t.Errorf("with no label: %v", err)
	}
	short := &labeled.Splits{Fit: s.Tune}
	if r := fit(t, short, false); r.Calibration.Method != gate.Identity {
		t.Errorf("one label short: %+v", r)
	}
	s.Fit.Add([]float64{0.5}, 1)
	r := fit(t, s, false)
	expectValid(t, wire.Noul, r)
	if r.Calibration.Method != gate.Identity || r.Metrics.Raw.N != 0 {
		t.Errorf("with one item to fit: %+v", r)
	}
	for label, p := range map[int]float64{0: math.NaN(), 2: 0.5} {
		s.Fit = labeled.Set{Type: wire.Noul}
		s.Fit.Add([]float64{p}, label)
		if _, err := calibrate.Fit(s, false); err == nil {
			t.Errorf("%g with label %d was accepted", p, label)
		}
	}
}

// Each case has n items in the fit split, and so five times as many in all.
func BenchmarkFit(b *testing.B) {
	for _, m := range []model{tooSure(wire.Noul, 2, 2), tooSure(wire.Choice, 4, 4)} {
		for _, n := range []int{600, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", m.t, n), func(b *testing.B) {
				s := m.sample(1, 5*n)
				for b.Loop() {
					fit(b, s, false)
				}
			})
		}
	}
}

func TestALabelThatWasNotOnTheList(t *testing.T) {
	s := labeled.NewSplits(wire.Choice)
	for i := range calibrate.MinLabels {
		s.Fit.Add([]float64{0.99, 0.01}, i%4/3)
	}
	want := fit(t, s, true).Calibration
	for range 50 {
		s.Fit.Add([]float64{0.6, 0.4}, labeled.Unlisted)
		s.Eval.Add([]float64{1, 0}, labeled.Unlisted)
	}
	r := fit(t, s, true)
	expectValid(t, wire.Choice, r)
	if r.Calibration.Method != gate.Temperature || math.Abs(r.Calibration.Temperature-want.Temperature) > 1e-4 {
		t.Errorf("got %+v, want %+v", r.Calibration, want)
	}
	if m := r.Metrics.Raw; m.N != 50 || math.Abs(m.Brier-2) > 1e-9 || m.ECEEqualMass != 1 || math.Abs(m.LogLoss+math.Log(1e-6)) > 1e-9 {
		t.Errorf("always wrong, it measures %+v", m)
	}

	only := &labeled.Splits{Fit: *labeled.Join(&s.Eval, &s.Eval, &s.Eval, &s.Eval)}
	if r := fit(t, only, true); r.Calibration.Method != gate.Identity {
		t.Errorf("with no other label: %+v", r)
	}
}
