package wire_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"trimset.dev/trimset/wire"
)

func numbered(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestQuestionDefinitions(t *testing.T) {
	const choiceAB = `{"instructions":{"$name":"q"},"options":[{"description":null,"value":"b"},{"description":"x","value":"a"}],"schema":"question/1","type":"choice"}`
	for name, c := range map[string]struct {
		format    wire.Format
		raw, want string
	}{
		"choice is the default":  {wire.SystemOne, `{"q":{"criteria":{"b":null,"a":"x"}}}`, choiceAB},
		"null is not given":      {wire.SystemOne, `{"q":{"type":null,"instructions":null,"criteria":{"b":null,"a":"x"}}}`, choiceAB},
		"the last equal option":  {wire.SystemOne, `{"q":{"criteria":{"b":"old","a":"x","b":null}}}`, choiceAB},
		"the last equal name":    {wire.SystemOne, `{"q":{"type":"noul"},"q":{"criteria":{"b":null,"a":"x"}}}`, choiceAB},
		"formats agree":          {wire.OpenAIDecisions, `[{"choices":[{"value":"b"},{"value":"a","description":"x"}],"name":"q","type":"choice"}]`, choiceAB},
		"most options":           {wire.SystemOne, `{"q":{"options":[` + numbered(wire.MaxOptions, `"%d"`) + `]}}`, `"254"}]`},
		"a boolean and its text": {wire.OpenAIDecisions, `[{"type":"choice","choices":[{"value":true},{"value":"true"}]}]`, `"value":true},{"description":null,"value":"true"}`},

		"unknown type":     {wire.SystemOne, `{"q":{"type":"ranking","options":["a","b"]}}`, ""},
		"no options":       {wire.SystemOne, `{"q":{"type":"choice"}}`, ""},
		"an option twice":  {wire.SystemOne, `{"q":{"options":["a","a"]}}`, ""},
		"numeric option":   {wire.SystemOne, `{"q":{"options":["a",1]}}`, ""},
		"too many options": {wire.SystemOne, `{"q":{"options":[` + numbered(wire.MaxOptions+1, `"%d"`) + `]}}`, ""},
		"too many levels":  {wire.SystemOne, `{"q":{"type":"score","criteria":[` + numbered(wire.MaxLevels+1, `"%d"`) + `]}}`, ""},
		"long name":        {wire.SystemOne, `{"` + strings.Repeat("é", wire.MaxNameLen+1) + `":{"type":"noul"}}`, ""},
		"huge definition":  {wire.SystemOne, `{"q":{"type":"noul","instructions":"` + strings.Repeat("x", wire.MaxDefinitionBytes) + `"}}`, ""},
		"not an object":    {wire.SystemOne, `{"q":7}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			asked := ask(t, c.format, c.raw)
			q := asked[0].Question
			if len(asked) != 1 || (q == nil) != (c.want == "") {
				t.Fatalf("got %d questions, the first %v", len(asked), q)
			}
			if q == nil {
				return
			}
			if !strings.Contains(q.Definition(), c.want) {
				t.Errorf("definition = %s, want %s", q.Definition(), c.want)
			}
			if again, err := wire.ParseQuestion([]byte(q.Definition())); err != nil || again.ID() != q.ID() {
				t.Errorf("its own definition parsed as %v, %v", again, err)
			}
		})
	}
}

func TestFamilyIsTheSameForEveryList(t *testing.T) {
	asked := ask(t, wire.SystemOne, `{"a":{"instructions":"Tool?","options":["x","y"]},"b":{"instructions":"Tool?","options":["z"]},"c":{"type":"noul"}}`)
	a, b, noul := asked[0].Question, asked[1].Question, asked[2].Question
	var family wire.Question
	if err := family.UnmarshalJSON([]byte(`{"schema":"question/1","type":"choice","instructions":"Tool?","options":[]}`)); err != nil {
		t.Fatal(err)
	}
	if a.ID() == b.ID() || a.FamilyID() != family.ID() || b.FamilyID() != family.ID() || noul.FamilyID() != "" {
		t.Errorf("families %q, %q, %q; want %q twice and none", a.FamilyID(), b.FamilyID(), noul.FamilyID(), family.ID())
	}
	if a.IsFamily() || !family.IsFamily() || !a.Family().IsFamily() {
		t.Error("IsFamily holds for the wrong questions")
	}
}

func TestFamilyFollowsTheInstructions(t *testing.T) {
	for _, instructions := range []string{`1`, `12`, `1`, `1`, `"a"`, `"b"`} {
		got := ask(t, wire.SystemOne, `{"q":{"instructions":`+instructions+`,"options":["x"]}}`)[0].Question.Family().Definition()
		if want := `{"instructions":` + instructions + `,"options":[],"schema":"question/1","type":"choice"}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseQuestionRefuses(t *testing.T) {
	for definition, want := range map[string]string{
		`{"schema":"question/1","type":"noul","instructions":"x"}`:                                    "missing or unknown",
		`{"schema":"question/2","type":"choice","instructions":"x","options":[]}`:                     "missing or unknown",
		`{"schema":"question/1","type":"choice","instructions":"x","options":[],"name":"n"}`:          "missing or unknown",
		`{"schema":"question/1","type":"noul","instructions":null,"noul":{"true":null,"false":null}}`: "no instructions",
		`{"schema":"question/1","type":"score","instructions":"x","levels":[]}`:                       "1 to 10 levels",
		`{"schema":`: "malformed",
	} {
		if _, err := wire.ParseQuestion([]byte(definition)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", definition, err, want)
		}
	}
}

func TestReadAndHashEqualsSum(t *testing.T) {
	var r wire.Request
	hasher := wire.NewStateHasher([]byte("key"))
	for _, members := range []string{
		`"state": {"b":1, "a":"é"},`, ``, `"state":null,`, `"state":1e999,`, `"state":1e999,"state":[1],`, `"state":{"a":1},"state":null,`,
	} {
		if err := r.ReadAndHash(wire.SystemOne, []byte(`{`+members+`"questions":{}}`), hasher); err != nil {
			t.Fatal(err)
		}
		if want, err := hasher.Sum(r.State); r.StateHash != want || r.Hashed != (err == nil) {
			t.Errorf("%s: got %x, %v; Sum gives %x, %v", members, r.StateHash, r.Hashed, want, err)
		}
	}
}

// A Request remembers questions that it has checked, which must never show.
func TestReusedRequestReadsAsANewOne(t *testing.T) {
	var reused wire.Request
	var body []byte
	for _, questions := range []string{
		`{"a":{}}`, `{"a":{}}`, ` {"a":{}} `, `{"a":{}}}`, `{"a":{},"b":{}}`, `{"a":{]}`, `{"a":{]}`, `{"a":{}`, `1`, `12`, `null`, `[1]`, `[1]`,
	} {
		var fresh wire.Request
		body = fmt.Appendf(body[:0], `{"questions":%s}`, questions)
		err, wantErr := reused.Read(wire.SystemOne, body), fresh.Read(wire.SystemOne, body)
		if !errors.Is(err, wantErr) || string(reused.Questions) != string(fresh.Questions) {
			t.Errorf("%s: got %s, %v; want %s, %v", questions, reused.Questions, err, fresh.Questions, wantErr)
		}
	}
}

func TestUnreadableRequests(t *testing.T) {
	for body, want := range map[string]string{
		`{"state":"s"}`:                   "no questions",
		`{"questions":{}}`:                "no questions",
		`{"questions":[{"type":"noul"}]}`: "no questions",
		`{"questions":{"q":{}}} x`:        "malformed",
		`{"state":` + nested(1e5) + `}`:   "deep",
		`{"questions":{` + numbered(wire.MaxQuestions+1, `"%d":{}`) + `}}`:           "more than 1000",
		`{"questions":{},"model":"` + strings.Repeat("m", wire.MaxModelLen+1) + `"}`: "model's name",
	} {
		var r wire.Request
		err := r.Read(wire.SystemOne, []byte(body))
		if err == nil {
			_, err = wire.ParseQuestions(wire.SystemOne, r.Questions)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}
