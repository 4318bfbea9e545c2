package wire_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"trimset.dev/trimset/wire"
)

func TestContextIsOptional(t *testing.T) {
	const rest = `"instructions":"x","options":[{"description":null,"value":"a"}],"schema":"question/1","type":"choice"}`
	parse := func(context string) *wire.Question {
		q, err := wire.ParseQuestion([]byte(`{` + context + rest))
		if err != nil {
			t.Fatal(err)
		}
		return q
	}
	none, null, some := parse(``), parse(`"context":null,`), parse(`"context":{"system":"s"},`)
	if none.Definition() != `{`+rest || null.ID() != none.ID() {
		t.Errorf("with no context: %s, and with a null one: %s", none.Definition(), null.Definition())
	}
	if some.ID() == none.ID() || some.FamilyID() == none.FamilyID() || !strings.HasPrefix(some.Family().Definition(), `{"context":{"system":"s"},`) {
		t.Errorf("with a context: %s of the family %s", some.Definition(), some.Family().Definition())
	}
}

func TestSGLangQuestionsThatShareAnID(t *testing.T) {
	const question = `{"id":"%s","type":"yes_no","question":"%d"}`
	asked := ask(t, wire.SGLang, fmt.Sprintf("["+question+","+question+","+question+"]", "a", 1, "b", 2, "a", 3))
	if len(asked) != 3 || asked[0].Question != nil || asked[1].Question == nil || asked[2].Question != nil {
		t.Errorf("got %v; want only the second to be usable", asked)
	}
}

func TestLimitsOnContextAndParts(t *testing.T) {
	const one = `"questions":{"q":{"type":"noul"}}`
	many := `"questions":{` + numbered(wire.MaxQuestions, `"%d":{"type":"noul"}`) + `}`
	instructions := func(n int) string {
		return `"instructions":"` + strings.Repeat("x", n-len(`{"instructions":""}`)) + `",`
	}
	for members, want := range map[string]string{
		`"images":[` + numbered(wire.MaxParts, `%d`) + `],` + one:              "",
		`"images":[` + numbered(wire.MaxParts+1, `%d`) + `],` + one:            "more than 1000",
		`"assets":{` + numbered(wire.MaxAssets, `"%d":0`) + `},` + one:         "",
		`"assets":{` + numbered(wire.MaxAssets+1, `"%d":0`) + `},` + one:       "more than 100 with a name",
		`"assets":{"` + strings.Repeat("é", wire.MaxNameLen+1) + `":0},` + one: "asset's name",
		`"images":[1e999],` + one:                                              "too large",
		instructions(wire.MaxContextBytes/wire.MaxQuestions) + many:            "",
		instructions(wire.MaxContextBytes/wire.MaxQuestions+1) + many:          "the context",
	} {
		var r wire.Request
		err := r.Read(wire.SystemOne, []byte(`{`+members+`}`))
		if err == nil {
			_, err = r.Asked()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", members, err, want)
		}
	}
}

func TestSplitParts(t *testing.T) {
	form := func(names ...string) []byte {
		var body bytes.Buffer
		w := multipart.NewWriter(&body)
		_ = w.SetBoundary("b")
		for _, name := range names {
			_ = w.WriteField(name, "the "+name)
		}
		_ = w.Close()
		return body.Bytes()
	}
	const contentType = "Multipart/Form-Data; boundary=b"
	whole := form("a", "request", "b")
	request, parts, err := wire.SplitParts(contentType, whole)
	want := []wire.Part{{Name: "a", SHA256: sha256.Sum256([]byte("the a"))}, {Name: "b", SHA256: sha256.Sum256([]byte("the b"))}}
	if err != nil || string(request) != "the request" || !slices.Equal(parts, want) {
		t.Errorf("got %q, %v, %v", request, parts, err)
	}
	for name, body := range map[string][]byte{
		"no request":     form("a"),
		"broken off":     whole[:len(whole)-12],
		"too many parts": form(append(slices.Repeat([]string{"a"}, wire.MaxParts+1), "request")...),
	} {
		if _, _, err := wire.SplitParts(contentType, body); err == nil {
			t.Errorf("%s: it was read", name)
		}
	}
}

var statesWithFiles = func() map[string]string {
	content, line := strings.Repeat("Ab0+", 8), strings.Repeat("Ab0+", 19)
	return map[string]string{
		`[{"image_url":"data:image/png;base64,iVBORw0KGgo=","text":"Look"}]`: `[{"image_url":"data:image/png;base64,…","text":"Look"}]`,
		`"![a](data:image/gif;base64,R0lG) and (data:;base64,AAAA)\nBye"`:    `"![a](data:image/gif;base64,…) and (data:;base64,…)\nBye"`,
		`"data:image\/png;base64,a\/b\u002Bc\u003d\u00e9"`:                   `"data:image\/png;base64,…\u00e9"`,
		`"data:;base64,` + line + `\r\n` + line + `\nAA==\nBye"`:             `"data:;base64,…\nBye"`,
		`{"images":["iVBORw0KGgo` + content + `","\/9j\/` + content + `"]}`:  `{"images":["iVBORw0KGgo…","\/9j\/…"]}`,
		`"{\"data\":\"JVBERi0` + content + `\"}"`:                            `"{\"data\":\"JVBERi0…\"}"`,
		`["/9j/path","` + content + `",";base64,","UklGR"]`:                  `["/9j/path","` + content + `",";base64,","UklGR"]`,
	}
}()

func TestAppendWithoutFiles(t *testing.T) {
	for state, want := range statesWithFiles {
		if got := wire.AppendWithoutFiles([]byte(";base64,kept"), []byte(state)); string(got) != ";base64,kept"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzAppendWithoutFiles(f *testing.F) {
	for state := range statesWithFiles {
		f.Add([]byte(state))
	}
	f.Fuzz(func(t *testing.T, state []byte) {
		got := wire.AppendWithoutFiles(nil, state)
		_, before := wire.AppendCanonical(nil, state)
		_, after := wire.AppendCanonical(nil, got)
		if len(got) > len(state) || before == nil && after != nil {
			t.Errorf("%s became %s: %v", state, got, after)
		}
	})
}

// Whatever a vendor rounds to, from one decimal up, is read, unless it ends over 0.2 off.
func TestHonestRoundingIsAlwaysRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SliceOfN(rapid.Float64Range(1e-9, 1), 2, wire.MaxOptions).Draw(t, "weights")
		scale := math.Pow10(rapid.IntRange(1, 8).Draw(t, "decimals"))
		total, units := 0.0, 0.0
		for _, v := range p {
			total += v
		}
		for i, v := range p {
			p[i] = math.Round(v / total * scale)
			units += p[i]
			p[i] /= scale
		}
		sent := slices.Clone(p)
		ok := wire.Rescale(wire.Choice, p)
		_, usable := wire.SumProbabilities(wire.Choice, p)
		if ok != (5*math.Abs(units-scale) <= scale) || ok != usable || !ok && !slices.Equal(p, sent) {
			t.Fatalf("%v gave %v, %v", sent, p, ok)
		}
	})
}
