// Package trial holds what the statistical experiments share: their length,
// and a real classifier's answers.
package trial

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"testing"
)

// Runs is how often an experiment is repeated: short, unless GUARANTEE_SEEDS
// says otherwise, as it does in make guarantee.
func Runs(short int) int {
	if n, err := strconv.Atoi(os.Getenv("GUARANTEE_SEEDS")); err == nil {
		return n
	}
	return short
}

// An Answer is a probability for each class, and the index of the true one.
type Answer struct {
	P     []float64
	Label int
}

// RealAnswers returns a VGG classifier's answers on CIFAR-10, to a test of a
// package directly under analytics. It skips the test if they are absent.
func RealAnswers(tb testing.TB) []Answer {
	tb.Helper()
	file, err := os.Open("../../../shared/data/cifar10-vgg.csv")
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("the real answers are not beside this checkout")
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	classes := rows[0][1:]
	var answers []Answer
	for _, row := range rows[1:] {
		a := Answer{make([]float64, len(classes)), slices.Index(classes, row[0])}
		for i := range a.P {
			if a.P[i], err = strconv.ParseFloat(row[i+1], 64); err != nil {
				tb.Fatal(err)
			}
		}
		answers = append(answers, a)
	}
	return answers
}
