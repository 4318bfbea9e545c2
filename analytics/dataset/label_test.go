package dataset_test

import (
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/wire"
)

func TestLabelsAsPeopleTypeThem(t *testing.T) {
	for question, cases := range map[string]map[string]string{
		`"type": "noul"`: {"TRUE": "true", "Yes": "true", "1": "true", "n": "false", "FALSCH": "false", "2": "takes \"true\" or \"false\"", "": "is no label", "NA": "is no label"},
		`"type": "choice", "options": ["US", "us", "Card lost", "2"]`: {
			"us": `"us"`, "card_lost": `"Card lost"`, "2": `"2"`, "Us": `could mean "US" or "us"; write it as the question does`, "0": `or "2"`,
		},
		`"type": "score", "criteria": ["low", "high", "1"]`: {"0": "0", "2.0": "2", "HIGH": "1", "3": "takes \"0\" or \"1\" or \"2\"", "1": "could mean 1 or 2; write it as the question does"},
	} {
		asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q": {`+question+`}}`))
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range cases {
			got, err := dataset.ParseLabel(asked[0].Question, text)
			if got.JSON() != want && (err == nil || len(want) < 6 || !strings.Contains(err.Error(), want)) {
				t.Errorf("%s: %q gave %s, %v, want %s", question, text, got.JSON(), err, want)
			}
		}
	}
}
