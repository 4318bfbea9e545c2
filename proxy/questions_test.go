package proxy

import (
	"testing"

	"trimset.dev/trimset/wire"
)

func TestQuestionsAreCachedWhenTheyComeAgain(t *testing.T) {
	cache, err := newQuestionCache()
	if err != nil {
		t.Fatal(err)
	}
	defer cache.close()
	var recent *parsedQuestions
	parse := func(instructions string) *wire.Question {
		var r wire.Request
		if err := r.Read(wire.SystemOne, []byte(`{"instructions":`+instructions+`,"questions":{"q":{"type":"noul"}}}`)); err != nil {
			t.Fatal(err)
		}
		asked, err := cache.parse(wire.SystemOne, &r, &recent)
		if err != nil {
			t.Fatal(err)
		}
		cache.cache.Wait()
		return asked[0].Question
	}
	parsed := [...]*wire.Question{parse("null"), parse("null"), parse("null")}
	if other := parse(`"Be brief."`); other.ID() == parsed[2].ID() {
		t.Error("a cached question was given for one with another context")
	}
	if parsed[0] == parsed[1] || parsed[1] != parsed[2] {
		t.Errorf("the calls got %p, %p and %p; want the second to be cached", parsed[0], parsed[1], parsed[2])
	}
}
