package splice_test

import (
	"reflect"
	"testing"

	"trimset.dev/trimset/proxy/internal/splice"
	"trimset.dev/trimset/wire"
)

type exchange struct {
	format                 wire.Format
	request, first, second string
	sent, joined           string // once the last question has gone to the second model
}

var exchanges = []exchange{
	{
		wire.OpenAIDecisions, `{"model":"a","input":"s","questions":[{"type":"predicate","name":"x"},{"type":"predicate","name":"x","instructions":"?"}]}`,
		`{"id":"r","answers":[{"probability":0.9},{"probability":0.5}],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"total_tokens":9}}`,
		`{"answers":[{"probability":0.1}],"usage":{"input_tokens":5,"input_tokens_details":{"cached_tokens":1},"total_tokens":5}}`,
		`{"model":"b","input":"s","questions":[{"type":"predicate","name":"x","instructions":"?"}]}`,
		`{"id":"r","answers":[{"probability":0.9},{"probability":0.1}],"usage":{"input_tokens":14,"input_tokens_details":{"cached_tokens":5},"total_tokens":14}}`,
	},
	{
		wire.SGLang, `{"input":"s","questions":[{"id":"x","type":"yes_no"},{"id":"y","type":"yes_no"}]}`,
		`{"answers":{"y":{"value":0.5},"x":{"value":0.9}}}`, `{"answers":{"y":{"value":0.1}},"usage":{"prompt_tokens":3}}`,
		`{"model":"b","input":"s","questions":[{"id":"y","type":"yes_no"}]}`,
		`{"answers":{"y":{"value":0.1},"x":{"value":0.9}},"usage":{"prompt_tokens":3}}`,
	},
	{
		wire.SystemOne, `{"model":"a","input":{"state":null,"questions":{"x":{"type":"noul"},"\u00e9":{"type":"score"},"é":{"type":"noul"}}}}`,
		`{"result":{"answers":{"x":{"noul":0.9},"é":{"noul":0.4},"\u00e9":{"noul":0.5}},"providerMetadata":{"gateway":{"cost":"0.1","id":"7"}}},"success":true}`,
		`{"answers":{"é":{"noul":0.1}},"providerMetadata":{"gateway":{"cost":"0.2","id":"8"}}}`,
		`{"model":"b","input":{"state":null,"questions":{"é":{"type":"noul"}}}}`,
		`{"result":{"answers":{"x":{"noul":0.9},"é":{"noul":0.1},"é":{"noul":0.1}},"providerMetadata":{"gateway":{"cost":"0.3","id":"7"}}},"success":true}`,
	},
}

func read(format wire.Format, request []byte) ([]wire.Asked, error) {
	var r wire.Request
	if err := r.Read(format, request); err != nil {
		return nil, err
	}
	return r.Asked()
}

// escalate returns nothing unless both replies answer the last question.
func (e exchange) escalate(t *testing.T) (sent, joined []byte) {
	t.Helper()
	asked, err := read(e.format, []byte(e.request))
	if err != nil {
		return nil, nil
	}
	last := len(asked) - 1
	var first, second, both wire.Reply
	if first.Read(e.format, []byte(e.first), asked) != nil || second.Read(e.format, []byte(e.second), asked[last:]) != nil ||
		!first.Answers[last].Valid() || !second.Answers[0].Valid() {
		return nil, nil
	}
	sent = splice.WithQuestions(splice.WithModel([]byte(e.request), "b"), asked, []int{last})
	if again, err := read(e.format, sent); err != nil || len(again) != 1 || again[0].Question.ID() != asked[last].Question.ID() {
		t.Fatalf("%s does not ask the last question alone: %v", sent, err)
	}
	joined = splice.Replies([]byte(e.first), []byte(e.second), []splice.Swap{{Name: asked[last].Name, To: last}}, "")
	if err := both.Read(e.format, joined, asked); err != nil || !reflect.DeepEqual(both.Answers, append(first.Answers[:last], second.Answers[0])) {
		t.Fatalf("%s has the wrong answers: %v", joined, err)
	}
	return sent, joined
}

func TestEachFormat(t *testing.T) {
	for _, e := range exchanges {
		if sent, joined := e.escalate(t); string(sent) != e.sent || string(joined) != e.joined {
			t.Errorf("got\n%s\n%s\nwant\n%s\n%s", sent, joined, e.sent, e.joined)
		}
	}
}

func FuzzTheJoinedReplyHasBothModelsAnswers(f *testing.F) {
	for i, e := range exchanges {
		f.Add(uint8(i), e.request, e.first, e.second)
	}
	f.Fuzz(func(t *testing.T, format uint8, request, first, second string) {
		exchange{format: exchanges[int(format)%len(exchanges)].format, request: request, first: first, second: second}.escalate(t)
	})
}
