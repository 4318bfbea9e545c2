package dataset_test

import (
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
)

func TestLimitsHoldForWhatAFileUnpacksTo(t *testing.T) {
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, "p,label\n"+strings.Repeat("0.9,yes\n", 255))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for want, limits := range map[string]dataset.Settings{
		"<nil>":                   {MaxRows: 255, MaxBytes: 2048},
		"more than 254 rows":      {MaxRows: 254},
		"holds more than 1.0 KiB": {MaxBytes: 1024},
	} {
		a, err := dataset.OpenAnswers(t.Context(), strings.NewReader(zipped.String()), dataset.AnswerSettings{Settings: limits, Name: "q", Model: "m"})
		if err == nil {
			err = a.Each(t.Context(), func(*dataset.Answer) error { return nil })
			a.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
