// Package trial holds what the statistical experiments share: their length,
// and real classifiers' answers.
package trial

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"testing"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// Runs is how often an experiment is repeated: short, unless GUARANTEE_SEEDS
// says otherwise, as it does in make guarantee.
func Runs(short int) int {
	if n, err := strconv.Atoi(os.Getenv("GUARANTEE_SEEDS")); err == nil {
		return n
	}
	return short
}

// SkipUnlessFull skips an experiment that only make guarantee has the time for.
func SkipUnlessFull(tb testing.TB) {
	tb.Helper()
	if Runs(0) == 0 {
		tb.Skip("make guarantee runs this")
	}
}

// An Answer is a probability for each class, and the index of the true one.
type Answer struct {
	P     []float64
	Label int
}

// RealAnswers returns a VGG classifier's answers on CIFAR-10, as Dataset does.
func RealAnswers(tb testing.TB) []Answer {
	tb.Helper()
	return Dataset(tb, "cifar10-vgg")
}

// Dataset returns a real classifier's answers, each divided by its sum, to a
// test of a package directly under analytics. It skips the test if they are absent.
func Dataset(tb testing.TB, name string) []Answer {
	tb.Helper()
	data, err := os.ReadFile("../../../shared/data/" + name + ".csv")
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("the real answers are not beside this checkout")
	}
	if err != nil {
		tb.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	classes, identity := rows[0][1:], gate.Calibration{Method: gate.Identity}
	var answers []Answer
	for n, row := range rows[1:] {
		raw := make([]float64, len(classes))
		for i := range raw {
			p, err := strconv.ParseFloat(row[i+1], 64)
			if err != nil {
				tb.Fatal(err)
			}
			raw[i] = min(p, 1) // rounding left some at 1.00001
		}
		p, ok := identity.Append(nil, wire.Choice, raw)
		if !ok {
			tb.Fatalf("answer %d of %s is invalid", n, name)
		}
		answers = append(answers, Answer{p, slices.Index(classes, row[0])})
	}
	return answers
}
