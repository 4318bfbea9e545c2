package stats_test

import (
	"math"
	"math/big"
	"testing"

	"trimset.dev/trimset/analytics/stats"
)

// exactCDF sums the binomial terms for p = a/b in whole numbers.
func exactCDF(k, n, a, b int64) float64 {
	power := func(x, y int64) *big.Int { return new(big.Int).Exp(big.NewInt(x), big.NewInt(y), nil) }
	sum, term := new(big.Int), power(b-a, n)
	for i := range k + 1 {
		sum.Add(sum, term)
		term.Mul(term, big.NewInt((n-i)*a)).Quo(term, big.NewInt((i+1)*(b-a)))
	}
	chance, _ := new(big.Float).Quo(new(big.Float).SetInt(sum), new(big.Float).SetInt(power(b, n))).Float64()
	return chance
}

func near(got, want, relative float64) bool { return math.Abs(got-want) <= relative*want }

func TestBinomialCDFMatchesExactSums(t *testing.T) {
	for _, n := range []int64{1, 2, 23, 149, 386, 2000, 10_000} {
		for _, perMille := range []int64{1, 20, 250, 500, 990} {
			mean := n * perMille / 1000
			for _, k := range []int64{0, 1, mean / 2, mean * 9 / 10, mean, n - 1} {
				got, want := stats.BinomialCDF(int(k), int(n), float64(perMille)/1000), exactCDF(k, n, perMille, 1000)
				if !near(got, want, 1e-9) && max(got, want) > 1e-300 {
					t.Errorf("P(Binomial(%d, %d/1000) ≤ %d) = %g, want %g", n, perMille, k, got, want)
				}
			}
		}
	}
}

func TestBinomialCDFInClosedForm(t *testing.T) {
	for _, tt := range []struct {
		k, n    int
		p, want float64
	}{
		{-1, 5, 0.5, 0},
		{5, 5, 0.5, 1},
		{0, 0, 0.5, 1},
		{0, 5, 0, 1},
		{4, 5, 1, 0},
		{100_000, 200_001, 0.5, 0.5}, // by symmetry
		{0, 2_000_000, 1e-6, math.Exp(2e6 * math.Log1p(-1e-6))},
	} {
		if got := stats.BinomialCDF(tt.k, tt.n, tt.p); !near(got, tt.want, 1e-7) {
			t.Errorf("P(Binomial(%d, %g) ≤ %d) = %g, want %g", tt.n, tt.p, tt.k, got, tt.want)
		}
	}
}

func TestBinomialCDFOfMillions(t *testing.T) {
	const n = 2_000_001
	// By symmetry, half the chance is at n/2 and below. Going down from there,
	// each term follows from the last.
	all, _ := math.Lgamma(n + 1)
	half, _ := math.Lgamma(n/2 + 1)
	want, term := 0.5, math.Exp(all-2*half-math.Log(n/2+1)-n*math.Ln2)
	for k := n / 2; want > 0.001; k-- {
		if got := stats.BinomialCDF(k, n, 0.5); !near(got, want, 2e-6) {
			t.Fatalf("P(Binomial(%d, 0.5) ≤ %d) = %g, want %g", n, k, got, want)
		}
		want, term = want-term, term*float64(k)/float64(n-k+1)
	}
}

func TestClopperPearsonInClosedForm(t *testing.T) {
	for _, tt := range []struct {
		k, n               int
		confidence, lo, hi float64
	}{
		{0, 0, 0.95, 0, 1},
		{0, 100, 0.95, 0, 1 - math.Pow(0.025, 0.01)},
		{100, 100, 0.95, math.Pow(0.025, 0.01), 1},
		{1, 2, 0.9, 1 - math.Sqrt(0.95), math.Sqrt(0.95)},
		{0, 2_000_000, 0.99, 0, -math.Expm1(math.Log(0.005) / 2e6)},
	} {
		if lo, hi := stats.ClopperPearson(tt.k, tt.n, tt.confidence); !near(lo, tt.lo, 1e-7) || !near(hi, tt.hi, 1e-7) {
			t.Errorf("%d of %d gives [%g, %g], want [%g, %g]", tt.k, tt.n, lo, hi, tt.lo, tt.hi)
		}
	}
}

func TestClopperPearsonLeavesExactTails(t *testing.T) {
	const scale = 1 << 40
	for _, c := range [][2]int64{{1, 10}, {5, 10}, {3, 386}, {14, 5375}, {999, 1000}} {
		k, n := c[0], c[1]
		lo, hi := stats.ClopperPearson(int(k), int(n), 0.95)
		above, below := 1-exactCDF(k-1, n, int64(lo*scale), scale), exactCDF(k, n, int64(hi*scale), scale)
		if !near(above, 0.025, 1e-6) || !near(below, 0.025, 1e-6) {
			t.Errorf("%d of %d gives [%g, %g], with tails of %g and %g", k, n, lo, hi, above, below)
		}
	}
}

func TestBinomialAtLeastInTheFarTail(t *testing.T) {
	for _, c := range [][2]int64{{0, 10}, {1, 10}, {5, 5}, {6, 5}, {15, 100}, {64, 1500}, {300, 1500}, {290, 10_000}} {
		k, m := c[0], c[1]
		if got, want := stats.BinomialAtLeast(float64(k), float64(m), 0.02), exactCDF(m-k, m, 49, 50); !near(got, want, 1e-9) {
			t.Errorf("P(Binomial(%d, 0.02) ≥ %d) = %g, want %g", m, k, got, want)
		}
	}
	if got, want := stats.BinomialAtLeast(7.5, 7.5, 0.02), math.Pow(0.02, 7.5); !near(got, want, 1e-9) {
		t.Errorf("7.5 of 7.5 has chance %g, want %g", got, want)
	}
}
