package dataset_test

import (
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/wire"
)

func TestExamples(t *testing.T) {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"fraud": {"type": "noul"}}`))
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"state,label\n\"a, b\",yes\n7,\n":                                    `"a, b" true; "7" null; `,
		"\uFEFFExamples\r\n\r\nText;Label\r\né;WAHR\r\n":                     `"é" true; `,
		"state\nno labels, at all\n":                                         `"no labels, at all" null; `,
		"state,label\n\"{'n': 1}\",0\n[2],1\n":                               `{"n":1} false; [2] true; `,
		"state,label\n[1],no\nb,no\nc,no\n":                                  `"[1]" false; "b" false; "c" false; `,
		`{"state": " 7 ", "label": true}` + "\n" + `{"State": 7}`:            `" 7 " true; 7 null; `,
		`{"input": "{}", "label": null}` + "\n" + `{"input": {"a": [1, 2]}}`: `"{}" null; {"a": [1, 2]} null; `,

		"state,label\na,yes\n,no\n":               `line 3, column 1 ("state"): the state is missing`,
		"state,label\na,yes\nNaN,no\n":            `line 3, column 1 ("state"): the state is missing`,
		`{"state": "a"}` + "\n" + `{"label": 1}`:  `line 2, member "state": the state is missing`,
		`{"state": [1e999]}`:                      `line 1, member "state": `,
		"state,label\na,yes\nb,maybe\n":           `line 3, column 2 ("label"): "maybe" is not an answer`,
		"state,label\n[1],no\n[2],no\n[3,no\n":    `line 4, column 1 ("state"): most states are JSON`,
		"text,state,label\nhello,Texas,no\n":      `the states could be in any of ["state" "text"]`,
		"message,label\nhello,no\n":               `no column is named "state"`,
		"state\n" + strings.Repeat("long ", 1000): `line 2, column 1 ("state"): a state has at most 1 KiB`,
	} {
		var got string
		f, err := dataset.OpenExamples(t.Context(), strings.NewReader(file), dataset.ExampleSettings{Question: asked[0].Question, MaxStateBytes: 1 << 10})
		if err == nil {
			err = f.Each(t.Context(), func(e dataset.Example) error {
				got += fmt.Sprintf("%s %s; ", e.State, e.Label.JSON())
				return nil
			})
			f.Close()
		}
		if err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %s and %v, want %s", file, got, err, want)
		}
	}
}
