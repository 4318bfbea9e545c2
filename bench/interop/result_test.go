package interop

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func (s *scene) testResult(t *testing.T) {
	out := s.succeed(t, order{Call: "ask", State: "I was charged twice."})
	expectType(t, "result", out.Result, decode(t, s.result))
	expectModelsOwn(t, out)
}

func (s *scene) testModels(t *testing.T) {
	expectType(t, "models", s.succeed(t, order{Call: "models"}).Result, decode(t, s.models))
}

func (s *scene) testPackedBodies(t *testing.T) {
	long := strings.Repeat("I was charged twice. ", 100)
	for _, c := range []struct{ call, state, encoding, contentType string }{
		{"ask", long, "zstd", "application/json"},
		{"image", "See this:", "", "multipart/form-data"},
		{"image", long, "zstd", "multipart/form-data"},
	} {
		out := s.succeed(t, order{Call: c.call, State: c.state})
		if h := out.calls[0].header; h.Get("Content-Encoding") != c.encoding || !strings.HasPrefix(h.Get("Content-Type"), c.contentType) {
			t.Errorf("the model got %v, not %s in the encoding %q", h, c.contentType, c.encoding)
		}
		expectModelsOwn(t, out)
		s.expectStored(t, verdictsInHeaders(t, out))
	}
}

func expectModelsOwn(t *testing.T, out outcome) {
	t.Helper()
	if reply := string(out.calls[0].reply); !reflect.DeepEqual(out.Result, decode(t, reply)) {
		t.Errorf("the model said %s\nand the client gave %v", reply, out.Result)
	}
}

// expectType fails unless got has all that example has, with the same JSON types.
func expectType(t *testing.T, path string, got, example any) {
	t.Helper()
	if reflect.TypeOf(got) != reflect.TypeOf(example) {
		t.Errorf("%s is %v, not a %T", path, got, example)
		return
	}
	switch example := example.(type) {
	case map[string]any:
		for name, want := range example {
			if member, ok := got.(map[string]any)[name]; ok {
				expectType(t, path+"."+name, member, want)
			} else {
				t.Errorf("%s lacks %q", path, name)
			}
		}
	case []any:
		list := got.([]any)
		if len(list) < len(example) {
			t.Fatalf("%s has only %d items", path, len(list))
		}
		for i, item := range list {
			expectType(t, fmt.Sprintf("%s[%d]", path, i), item, example[min(i, len(example)-1)])
		}
	}
}

func decode(t *testing.T, text string) (v any) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &v))
	return v
}
