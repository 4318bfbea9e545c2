package compile_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/gate"
)

// refit passes the series through JSON, as storing it would.
func refit(t *testing.T, in compile.Input, target gate.Target, series *compile.Series) (*compile.Result, error) {
	t.Helper()
	r, refusal := compile.Refit(t.Context(), in, target, series)
	stored, err := json.Marshal(series)
	if err != nil {
		t.Fatal(err)
	}
	*series = compile.Series{}
	if err := json.Unmarshal(stored, series); err != nil {
		t.Fatal(err)
	}
	return r, refusal
}

func TestASeries(t *testing.T) {
	var series compile.Series
	in, target := input(yesOrNo, highBlocks), risk("false_pass", 0.05)
	add := func(runs ...run) (*compile.Result, error) {
		for _, r := range runs {
			r.addTo(in.Items, "")
		}
		return refit(t, in, target, &series)
	}
	surest := func() compile.FrozenThreshold { return series.Segments[0].Rules[0][0] }

	_, err := add(run{0.1, 0, 30, 0}, run{0.3, 1, 29, 0})
	if few, ok := errors.AsType[*compile.NotEnoughLabelsError](err); !ok || few.Need < 100 || series.Begun() {
		t.Fatalf("with 60 labels: %v, %+v", err, series)
	}

	_, err = add(run{0.1, 0, 30, 0}, run{0.3, 5, 25, 0})
	var evidence float64
	for _, stake := range []float64{0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95} {
		evidence += math.Pow(1+stake*0.05, 60) / 7
	}
	if err == nil || !series.Begun() || math.Abs(surest().LogEvidence-math.Log(evidence)) > 1e-9 {
		t.Fatalf("with 120 labels: %v, %+v", err, series)
	}

	r, err := add(run{0.15, 0, 200, 0}, run{0.3, 20, 100, 0})
	if err != nil || spell(r.Rules) != "accept lt 0.2" || r.Guarantee.Procedure != "series" {
		t.Fatalf("with the surest half proven: %+v, %v", r, err)
	}

	// The answers at 0.4 are past every frozen threshold.
	r, err = add(run{0.3, 0, 1000, 0}, run{0.4, 0, 100, 0})
	if err != nil || spell(r.Rules) != "accept lt 0.3" {
		t.Fatalf("with all of it proven: %+v, %v", r, err)
	}

	largest := surest().LogEvidence
	r, err = add(run{0.1, 100, 0, 0})
	if err == nil || surest().LogEvidence != largest {
		t.Errorf("once the errors are above alpha: %+v, %+v", r, series)
	}

	target.Alpha = 0.2
	var fresh compile.Series
	_, _ = add()
	_, _ = refit(t, in, target, &fresh)
	if !fresh.Begun() || !reflect.DeepEqual(series, fresh) {
		t.Errorf("for another target the series is %+v, and a new one %+v", series, fresh)
	}
}

func TestASeriesFreezesItsSegments(t *testing.T) {
	var series compile.Series
	in, target := tagged(map[string][]run{"a": {{0.1, 0, 600, 0}}, "b": {{0.1, 0, 200, 0}}}), by(risk("false_pass", 0.05), "tenant")
	_, err := refit(t, in, target, &series)
	if few, ok := errors.AsType[*compile.NotEnoughLabelsError](err); !ok || few.Need != 4*320 || series.Begun() {
		t.Fatalf("while b is too small: %v, %+v", err, series)
	}

	run{0.1, 0, 120, 0}.addTo(in.Items, "b")
	r, err := refit(t, in, target, &series)
	if err != nil || len(r.Segments.Values) != 2 || len(r.Segments.Rest) != 0 {
		t.Fatalf("with a and b: %+v, %v", r, err)
	}

	run{0.2, 0, 1000, 0}.addTo(in.Items, "c")
	r, err = refit(t, in, target, &series)
	if err != nil || len(r.Segments.Values) != 2 || spell(r.Segments.Rest) != "accept lt 0.2" {
		t.Errorf("with c come late: %+v, %v", r, err)
	}
}
