package definition_test

import (
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/dataset/definition"
	"trimset.dev/trimset/wire"
)

func TestEverySpellingGivesTheQuestionOfALiveCall(t *testing.T) {
	live := func(request string) *wire.Question {
		var r wire.Request
		if err := r.Read(wire.SystemOne, []byte(request)); err != nil {
			t.Fatal(err)
		}
		asked, err := r.Asked()
		if err != nil {
			t.Fatal(err)
		}
		return asked[0].Question
	}
	const one = `{"type": "noul", "instructions": "Fraud?"}`
	plain, withContext := live(`{"questions": {"q": `+one+`}}`), live(`{"system": "Be strict.", "questions": {"q": `+one+`}}`)
	for _, c := range []struct {
		text, name      string
		want            *wire.Question
		wantName, model string
	}{
		{one, "", plain, "file", ""},
		{one, "given", plain, "given", ""},
		{plain.Definition(), "", plain, "file", ""},
		{`{"fraud": ` + one + `}`, "", plain, "fraud", ""},
		{`{"type": "predicate", "name": "fraud", "instructions": "Fraud?"}`, "", plain, "fraud", ""},
		{`[{"id": "fraud", "type": "yes_no", "question": "Fraud?"}]`, "", plain, "fraud", ""},
		{`{"model": "m", "state": "secret", "system": "Be strict.", "questions": {"a": {"type": "noul"}, "b": ` + one + `}}`, "b", withContext, "b", "m"},
		{`{"model": "m", "input": {"state": "secret", "questions": {"b": ` + one + `}}}`, "", plain, "b", "m"},
	} {
		d, err := definition.Parse([]byte(c.text), c.name, "file")
		if err != nil || d.Question.ID() != c.want.ID() || d.Name != c.wantName || d.Model != c.model || strings.Contains(string(d.Request), "secret") {
			t.Errorf("%s: got %+v, %v", c.text, d, err)
		}
	}
	for text, want := range map[string]string{
		`Fraud?`:                               "one JSON object",
		`null`:                                 "one question",
		`{"type": "box"}`:                      "one question",
		`{"a": ` + one + `, "b": ` + one + `}`: `["a" "b"]`,
		`{"images": ["…"], "questions": {"a": ` + one + `}}`: "images",
	} {
		if _, err := definition.Parse([]byte(text), "", "file"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"model": "m", "input": {"questions": {"b": {"type": "noul"}}}}`)
	f.Add(`[{"id": "a", "type": "choice", "question": "?", "options": ["x", "y"]}, null]`)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := definition.Parse([]byte(text), "", "file"); err == nil && d.Question == nil {
			t.Error("neither a question nor an error")
		}
	})
}
