package compile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

// realWorld draws a real classifier's answers with replacement, as a choice.
func realWorld(t *testing.T, name string) *world {
	t.Helper()
	trial.SkipUnlessFull(t)
	w := &world{question: question(`{"options":["0","1","2","3","4","5","6","7","8","9"]}`)}
	if name == "imdb" {
		w.question = question(`{"options":["negative","positive"]}`)
	}
	for _, a := range trial.Dataset(t, name) {
		chances := make([]float64, len(a.P))
		chances[a.Label] = 1
		w.answers = append(w.answers, a.P)
		w.chances = append(w.chances, chances)
	}
	return w
}

func expectWithinTwoPoints(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 2 {
		t.Errorf("%s is %.1f%%, want %v%% within two points", what, got, want)
	}
}

// expectAsOftenOver is for the methods that are wrong. The share of runs in which
// they are over is near enough to a half that two points are less than the
// sampling error, ours and that of the 1,000 runs behind want.
func expectAsOftenOver(t *testing.T, what string, runs int, got, want float64) {
	t.Helper()
	points := max(2, 2.5*math.Sqrt(want*(100-want)*(1/float64(runs)+1.0/1000)))
	if math.Abs(got-want) > points {
		t.Errorf("%s is over in %.1f%% of runs, want %v%% within %.1f points", what, got, want, points)
	}
}

func TestGuaranteeAutomatesRealAnswers(t *testing.T) {
	for _, row := range []struct {
		data      string
		alpha     float64
		automated [5]float64
	}{
		{"cifar10-vgg", 0.01, [5]float64{0, 48.8, 67.8, 75.1, 80.0}},
		{"cifar10-vgg", 0.02, [5]float64{38.1, 76.9, 82.6, 84.4, 86.3}},
		{"cifar10-vgg", 0.05, [5]float64{87.2, 92.1, 93.8, 94.7, 95.7}},
		{"imdb", 0.02, [5]float64{0.1, 4.0, 7.8, 16.7, 44.3}},
		{"imdb", 0.05, [5]float64{30.4, 48.2, 68.1, 73.6, 77.5}},
	} {
		w := realWorld(t, row.data)
		for i, labels := range []int{200, 500, 1000, 2000, 10_000} {
			t.Run(fmt.Sprint(row.data, "/", row.alpha, "/", labels), func(t *testing.T) {
				// A small sample automates much or nothing, so its mean takes more runs to settle.
				runs := trial.Runs(0) * max(1, 1000/labels)
				f := w.experimentOf(t, runs, labels, risk("error_budget", row.alpha), certifying)
				expectWithinTwoPoints(t, "the share automated", f.automated, row.automated[i])
				if f.over > 3.9+2 {
					t.Errorf("%.1f%% of runs are over alpha", f.over)
				}
			})
		}
	}
}

// firstOfEachCase leaves the repeats out.
func firstOfEachCase(tb testing.TB, in compile.Input, target gate.Target) *gate.Policy {
	tb.Helper()
	all := in.Items
	in.Items = &labeled.Set{Type: all.Type}
	for i := range all.Len() {
		if i == 0 || all.Item(i).Case != all.Item(i-1).Case {
			in.Items.Add(all.At(i))
		}
	}
	return certifying(tb, in, target)
}

// Each run draws anew how often its cases repeat. Drawing that once for all runs
// moves the share automated in the last two rows by ten points either way, and
// the first column too. So 58.8, 32.9, 91.7 and 62.3 are the means of 4,000 such
// runs of a separate implementation, and not the specification's 64.8, 35.9,
// 97.3 and 56.5. That implementation takes the design effect of the whole sample alone.
// Taking that of the decisions fired on too costs two points where lengths are geometric.
func TestGuaranteeWithRealCasesThatRepeat(t *testing.T) {
	for name, row := range map[string]struct {
		repeats                                  repeats
		first, uncorrected, corrected, automated float64
	}{
		"sessions of 10": {func(*rand.Rand, bool) (int, float64) { return 10, 10 }, 4.7, 27.2, 4.7, 84.6},
		"half of the wrong ones come back once": {func(random *rand.Rand, wrong bool) (int, float64) {
			if wrong {
				return 1 + random.IntN(2), 1.5
			}
			return 1, 1
		}, 58.8, 8.2, 3.8, 77.3},
		"the wrong ones come back Poisson(3) times": {comeBack(3), 100, 20.0, 2.5, 32.9},
		"geometric lengths": {func(random *rand.Rand, wrong bool) (int, float64) {
			mean := 5.0
			if wrong {
				mean = 10
			}
			return 1 + int(random.ExpFloat64()/-math.Log1p(-1/mean)), mean
		}, 91.7, 28.8, 2.8, 62.3 - 2},
	} {
		t.Run(name, func(t *testing.T) {
			w, target, runs := realWorld(t, "cifar10-vgg"), risk("error_budget", 0.02), trial.Runs(0)
			w.repeats = row.repeats
			expectAsOftenOver(t, "the first of each case", runs, w.experiment(t, 2000, target, firstOfEachCase).over, row.first)
			expectAsOftenOver(t, "every row, uncorrected,", runs, w.experiment(t, 2000, target, uncorrected).over, row.uncorrected)
			f := w.experiment(t, 2000, target, certifying)
			expectWithinTwoPoints(t, "the share of runs over alpha", f.over, row.corrected)
			expectWithinTwoPoints(t, "the share automated", f.automated, row.automated)
		})
	}
}

func TestGuaranteeForTwoRealTenants(t *testing.T) {
	images, reviews := tenant{realWorld(t, "cifar10-vgg"), "images", 4000}, tenant{realWorld(t, "imdb"), "reviews", 1000}
	q, target := images.question.Family(), risk("error_budget", 0.05)
	expectWithinTwoPoints(t, "with one threshold, the share of runs over alpha", tenants(t, q, target, images, reviews).over, 98.8)
	expectWithinTwoPoints(t, "with segments, the share of runs over alpha", tenants(t, q, by(target, "tenant"), images, reviews).over, 2.4)
}

func TestGuaranteeThroughARealSeries(t *testing.T) {
	w, target := realWorld(t, "cifar10-vgg"), risk("error_budget", 0.02)
	runs := trial.Runs(0) / 10 // each is 181 compiles
	expectWithinTwoPoints(t, "the share automated at first", w.nightly(t, trial.Runs(0), 2000, 0, 0, target, refitting).automated, 81.8)
	f := w.nightly(t, runs, 2000, 100, 180, target, refitting)
	expectWithinTwoPoints(t, "the share automated after 180 days", f.automated, 85.9)
	expectWithinTwoPoints(t, "the share of runs over alpha", f.over, 0.2)
	expectAsOftenOver(t, "compiling every night", runs, w.nightly(t, runs, 2000, 100, 180, target, func() method { return certifying }).over, 23)
}
