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
	var parsed [3]*wire.Question
	for i := range parsed {
		asked, err := cache.parse(wire.SystemOne, []byte(`{"q":{"type":"noul"}}`), new(*parsedQuestions))
		if err != nil {
			t.Fatal(err)
		}
		parsed[i] = asked[0].Question
		cache.cache.Wait()
	}
	if parsed[0] == parsed[1] || parsed[1] != parsed[2] {
		t.Errorf("the calls got %p, %p and %p; want the second to be cached", parsed[0], parsed[1], parsed[2])
	}
}
