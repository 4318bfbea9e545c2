package dataset_test

import (
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset"
)

func TestLateLabels(t *testing.T) {
	const fraud, pets = `"type": "noul"`, `"type": "choice", "options": ["owl", "cat", "dog"]`
	for _, tt := range []struct {
		question, file string
		settings       common
		want           string
	}{
		{fraud, "external_ref,y_true,note\na,1.0,x\nb,NA,x\nc,0.0,", common{}, "a=true c=false "},
		{fraud, `[{"external_ref": 7, "outcome": "lost"}, {"external_ref": 8, "outcome": "won"}]`, common{Positive: "lost"}, "7=true 8=false "},
		{fraud, "external_ref,label\na,lost\nb,won", common{}, "--positive"},
		{fraud, "external_ref,label\na,yes\nb,maybe\n,no", common{SkipBadRows: true}, "a=true "},
		{fraud, "external_ref,label\na,", common{}, "no row has a label"},
		{pets, "external_ref,owl,cat,dog\na,0,1,0\nb,0,0,1", common{}, "a=cat b=dog "},
		{pets, "external_ref,label\na,0\nb,2", common{Options: []string{"cat", "dog", "owl"}}, "a=cat b=owl "},
		{pets, "external_ref,label\na,0\nb,2", common{}, "--options"},
	} {
		tt.settings.Names = flags
		var got string
		f, err := dataset.OpenOutcomes(t.Context(), strings.NewReader(tt.file), dataset.OutcomeSettings{Settings: tt.settings, Question: ask(t, tt.question)})
		if err == nil {
			err = f.Each(t.Context(), func(o *dataset.Outcome) error {
				got += fmt.Sprintf("%s=%s ", o.Ref, o.Label)
				return nil
			})
			f.Close()
		}
		if err == nil && got != tt.want || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q: got %s, %v, want %s", tt.file, got, err, tt.want)
		}
	}
}
