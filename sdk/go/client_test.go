package trimset_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

var honest = trimset.Call{Question: "fraud", ModelServed: "plain", Probabilities: []float64{0.01}}

func TestItLinksNeitherTheServerNorClickHouse(t *testing.T) {
	linked := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()))
	server := regexp.MustCompile(`(?i)clickhouse|fasthttp|trimset/(sink|proxy|analytics|control)`)
	if found := server.FindAllString(linked, -1); found != nil || !strings.Contains(linked, "trimset/gate") {
		t.Errorf("it links %q", found)
	}
}

func TestBadSettingsFailAtOnce(t *testing.T) {
	for want, try := range map[string]struct {
		url, key string
		opts     trimset.Options
	}{
		"https URL":     {"localhost:8000", "tsi_a", trimset.Options{}},
		"ingest key":    {"http://127.0.0.1:1", "tsi_a\n", trimset.Options{}},
		"negative":      {"http://127.0.0.1:1", "tsi_a", trimset.Options{Timeout: -1}},
		"not an action": {"http://127.0.0.1:1", "tsi_a", trimset.Options{Defaults: map[string]gate.Action{"q": "accept"}}},
	} {
		if _, err := trimset.New(try.url, try.key, try.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithoutPoliciesTheDefaultApplies(t *testing.T) {
	client := newStandIn(t, nil).client(trimset.Options{Defaults: map[string]gate.Action{"fraud": gate.Block}})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, known := client.PolicyAge()
	if err := client.WaitForPolicies(ctx); known || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the wait gave %v, and an age: %t", err, known)
	}
	if v := client.Gate(honest); v.Action != gate.Block || v.Reason != gate.ReasonNoPolicy || v.DecisionID.Version() != 7 {
		t.Errorf("got %+v", v)
	}
}

func TestGateDoesNotAllocate(t *testing.T) {
	client := newStandIn(t, bundles["main"]).client(trimset.Options{})
	if n := testing.AllocsPerRun(1000, func() { client.Gate(honest) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAPolicyFoundByNameIsOneWarning(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	defined := honest
	defined.Definition = must(gate.Load(bundles["main"], nil)).Question("fraud")
	for i, c := range []struct {
		call     trimset.Call
		warnings int
	}{{defined, 0}, {trimset.Call{Question: "unknown"}, 0}, {honest, 1}, {honest, 1}} {
		client.Gate(c.call)
		if len(s.byName) != c.warnings {
			t.Errorf("call %d: the warnings are %q", i, s.byName)
		}
	}
}

func TestPollsAreConditional(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{PollInterval: 5 * time.Millisecond})
	s.until(func() bool { return len(s.etags) > 2 && s.etags[0] == "" && s.etags[1] != "" })
	s.with(func() { s.bundle = nil })
	s.until(func() bool { return len(s.warnings) == 1 })
	if v := client.Gate(honest); v.Source != gate.SourcePolicy {
		t.Errorf("with the gateway down: %+v", v)
	}
}

func TestARefusedKeyEndsThePoliciesAndTheirCache(t *testing.T) {
	s, cache := newStandIn(t, bundles["main"]), filepath.Join(t.TempDir(), "bundle")
	client := s.client(trimset.Options{CachePath: cache, PollInterval: 5 * time.Millisecond})
	client.Gate(honest) // The first logs a warning, which takes the lock that until holds.
	s.with(func() { s.bundle, s.absence = nil, http.StatusUnauthorized })
	s.until(func() bool { return client.Gate(honest).Reason == gate.ReasonNoPolicy })
	if _, err := os.Stat(cache); err == nil || !strings.Contains(fmt.Sprint(client.WaitForPolicies(t.Context())), "refused") {
		t.Errorf("looking for the cache gave %v, and the wait %v", err, client.WaitForPolicies(t.Context()))
	}
}

func TestTheCacheServesTheNextStart(t *testing.T) {
	s, opts := newStandIn(t, bundles["main"]), trimset.Options{CachePath: filepath.Join(t.TempDir(), "new", "bundle")}
	must(0, s.client(opts).Close())
	s.bundle = nil
	if v := s.client(opts).Gate(honest); v.Source != gate.SourcePolicy || must(os.Stat(opts.CachePath)).Mode().Perm() != 0o600 {
		t.Errorf("from the cache: %+v", v)
	}
	if v := newStandIn(t, nil).client(opts).Gate(honest); v.Source != gate.SourceDefault {
		t.Errorf("from another gateway's cache: %+v", v)
	}
	damaged := strings.Replace(string(must(os.ReadFile(opts.CachePath))), "BLOCK", "ACCEPT", 1)
	must(0, os.WriteFile(opts.CachePath, []byte(damaged), 0o600))
	if v := s.client(opts).Gate(honest); v.Source != gate.SourceDefault {
		t.Errorf("from a damaged cache: %+v", v)
	}
}

func TestAGivenIDReportsTheAction(t *testing.T) {
	s, call := newStandIn(t, bundles["main"]), honest
	client := s.client(trimset.Options{})
	call.DecisionID = wire.NewDecisionID(time.Now())
	v := client.Gate(call)
	expect(t, s.delivered(client, "actions")[0], map[string]any{
		"decision_id": call.DecisionID, "action_taken": "ACCEPT", "action_source": "policy", "policy_fingerprint": v.PolicyFingerprint,
	})
}

func TestVerdictsOfAReply(t *testing.T) {
	id := uuid.MustParse("019cbe00-0000-7000-8000-000000000000")
	want := []gate.Result{
		{Action: "SELECT:a,b+c", Label: wire.StringLabel("a,b+c"), Source: "policy", PolicyVersion: 3, GuaranteeStatus: "suspended", DecisionID: id},
		{Action: "ESCALATE", Source: "default", Reason: "invalid_probabilities"},
	}
	header := http.Header{
		"X-Trimset-Decision-Id": {id.String() + ","},
		"X-Trimset-Action":      {"SELECT:a%2Cb+c,ESCALATE"},
		"X-Trimset-Source":      {"policy;v=3;suspended,default;reason=invalid_probabilities"},
	}
	first := `{"decision_id":"` + id.String() + `","action":"SELECT:a,b+c","label":"a,b+c","source":"policy","reason":null,
		"policy_version":3,"guarantee_status":"suspended","scalar":null}`
	const second = `{"decision_id":null,"action":"ESCALATE","label":null,"source":"default","reason":"invalid_probabilities"}`
	for name, got := range map[string][]gate.Result{
		"headers":   trimset.Verdicts(header, nil),
		"an object": trimset.Verdicts(nil, []byte(`{"trimset":{"z":`+first+`,"a":`+second+`}}`)),
		"a list":    trimset.Verdicts(nil, []byte(`{"trimset":[`+first+`,`+second+`]}`)),
	} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for _, body := range []string{"", "<html>", response, `{"trimset":7}`, `{"trimset":[{}]}`} {
		if got := trimset.Verdicts(http.Header{}, []byte(body)); got != nil {
			t.Errorf("%q has the verdicts %+v", body, got)
		}
	}
}

// A failure holds a reply, as the errors of openai-go do.
type failure struct{ *http.Response }

func (f failure) Error() string                 { return f.Status }
func (f failure) DumpResponse(body bool) []byte { return must(httputil.DumpResponse(f.Response, body)) }

func TestVerdictsOfAFailedCall(t *testing.T) {
	late := failure{&http.Response{StatusCode: http.StatusGatewayTimeout, ProtoMajor: 2, ContentLength: 40, Header: http.Header{
		"X-Trimset-Decision-Id": {""}, "X-Trimset-Action": {"BLOCK"}, "X-Trimset-Source": {"default;reason=deadline"},
	}}}
	want := []gate.Result{{Action: gate.Block, Source: gate.SourceDefault, Reason: "deadline"}}
	if got := trimset.VerdictsOfError(fmt.Errorf("asking: %w", late)); !reflect.DeepEqual(got, want) || trimset.VerdictsOfError(io.EOF) != nil {
		t.Errorf("got %+v", got)
	}
}
