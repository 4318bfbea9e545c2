package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"trimset.dev/trimset/bench/rig"
)

// A scene is one client, with a gateway and a model of its own.
type scene struct {
	client
	*rig.Gateway
	program program
	model   *upstream
}

func startScene(t *testing.T, c client) *scene {
	t.Helper()
	s := &scene{client: c, program: c.language.driver(t, c.name), model: startUpstream(t)}
	binary, err := gatewayBinary()
	check(t, err)
	s.Gateway, err = rig.Start(t.Context(), rig.Config{
		Binary: binary, DataDir: t.TempDir(), Upstream: s.model.url,
		Env: []string{"TRIMSET_UPSTREAM_DEFAULT_FORMAT=" + string(c.format)},
	})
	check(t, err)
	t.Cleanup(func() {
		s.Close()
		if logs := s.Logs(); t.Failed() {
			t.Logf("the gateway's log ends:\n%s", logs[max(0, len(logs)-2000):])
		}
	})
	return s
}

// An order tells a driver which call to make. An ask has three questions: the
// choice "team", a yes or no, and the score "anger".
type order struct {
	Call    string            `json:"call"`
	State   string            `json:"state"`
	Headers map[string]string `json:"headers,omitempty"`
	BaseURL string            `json:"baseURL"`
	Key     string            `json:"key"`

	proxyKey string           // the gateway's own if empty
	fault    http.HandlerFunc // of the model
}

// An outcome is what the client gave its caller, and what the model saw of it.
type outcome struct {
	Result  any
	Headers map[string]string
	Error   *struct {
		Type, Message string
		Status        int
	}

	calls []exchange
}

func (s *scene) send(t *testing.T, o order) (out outcome) {
	t.Helper()
	if o.proxyKey == "" {
		o.proxyKey = s.ProxyKey
	}
	o.BaseURL, o.Key = s.URL+"/p/"+o.proxyKey+s.basePath, modelKey
	input, err := json.Marshal(o)
	check(t, err)
	s.model.reset(o.fault)
	printed := s.program.run(t, input)
	out.calls = s.model.reset(nil)
	if err := json.Unmarshal(printed, &out); err != nil {
		t.Fatalf("the client printed %s", printed)
	}
	return out
}

// succeed fails the test unless the order takes one call to the model and gives a result.
func (s *scene) succeed(t *testing.T, o order) outcome {
	t.Helper()
	out := s.send(t, o)
	if out.Error != nil || len(out.calls) != 1 {
		t.Fatalf("after %d calls to the model, the client's error is %+v", len(out.calls), out.Error)
	}
	return out
}

// configure changes the project's settings until the test ends.
func (s *scene) configure(t *testing.T, patch, undo string) {
	t.Helper()
	apply := func(settings string) {
		check(t, s.API(context.WithoutCancel(t.Context()), http.MethodPatch, "/v1/admin/project", json.RawMessage(settings), nil))
	}
	apply(patch)
	t.Cleanup(func() { apply(undo) })
}
