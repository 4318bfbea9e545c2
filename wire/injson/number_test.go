package injson_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"trimset.dev/trimset/wire/injson"
)

// checkNumber compares with exact arithmetic, since strconv misreads a number
// with more than 800 digits before its point.
func checkNumber(t *testing.T, text string) {
	t.Helper()
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%s is no number", text)
	}
	want, _ := exact.Float64()
	wantText, overflow := json.Marshal(want + 0) // -0 + 0 is 0
	if got, ok := injson.New([]byte(text)).Float(); got != want || ok != (overflow == nil) {
		t.Fatalf("%s is read as %g, %v; want %g", text, got, ok, want)
	}
	if got, err := injson.AppendCanonical(nil, []byte(text)); string(got) != string(wantText) || (err == nil) != (overflow == nil) {
		t.Fatalf("%s is written as %s, %v; want %s", text, got, err, wantText)
	}
}

func TestNumbersAtTheEdges(t *testing.T) {
	for text := range strings.FieldsSeq(`0 -0 -0.0 0e999 0.000001 0.0000001 -0.0000012 10 1.50 -12.5 123456789012345 1234567890123456
		5e-324 2e-324 3e-324 2.4703282292062327e-324 2.4703282292062328e-324 1e-323 1e-325 2.2250738585072011e-308 2.2250738585072014e-308
		1e-307 1e308 1.7976931348623157e308 1.7976931348623158e308 1.7976931348623159e308 1e309 1e23 9007199254740993 999999999999999e6
		9999999999999999999 18446744073709551617 0.9999999999999999999 9.9999999999999999999 4503599627370496.5 4503599627370497.5 4503599627370496.501`) {
		checkNumber(t, text)
	}
	checkNumber(t, "1"+strings.Repeat("0", 20000)+"1e-20001")
	checkNumber(t, "0."+strings.Repeat("0", 20000)+"1e20001")
	for text, want := range map[string]float64{"1e-99999999999999999999": 0, "1e99999999999999999999": math.Inf(1), "0e99999999999999999999": 0} {
		if got, _ := injson.New([]byte(text)).Float(); got != want {
			t.Errorf("%s is read as %g", text, got)
		}
	}
}

func TestRandomNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		digits := fmt.Sprint(1+random.IntN(9), random.Uint64(), random.Uint64(), 1000000000)
		digits = strings.ReplaceAll(digits, " ", "")[:2+random.IntN(24)]
		point := 1 + random.IntN(len(digits)-1)
		checkNumber(t, fmt.Sprintf("%se%d", digits, random.IntN(680)-360))
		checkNumber(t, fmt.Sprintf("-%s.%sE%+d", digits[:point], digits[point:], random.IntN(60)-30))
		checkNumber(t, digits[:point]+"."+digits[point:])
		checkNumber(t, "0."+strings.Repeat("0", random.IntN(9))+digits)
	}
}

func TestNumbersHalfwayBetweenFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 2000 {
		f := math.Float64frombits(random.Uint64N(math.Float64bits(math.MaxFloat64)) >> (i % 2 * random.IntN(63)))
		half := new(big.Float).SetPrec(64).SetFloat64(f)
		half.Add(half, big.NewFloat(math.Nextafter(f, math.Inf(1))))
		digits, exponent, _ := strings.Cut(half.SetMantExp(half, -1).Text('e', 800), "e")
		trimmed := strings.TrimRight(digits, "0")
		for _, near := range []string{digits, digits + "1", trimmed + "1", trimmed[:len(trimmed)-1] + "49"} {
			checkNumber(t, near+"e"+exponent)
		}
	}
}
