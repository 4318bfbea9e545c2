package e2e

import (
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
)

// Each SDK is used as its manual shows, in ways that could lose a label or give
// a guarantee that does not hold.
func TestSDKsAreSafeByDefault(t *testing.T) {
	s := newScene(t, mock.Settings{})
	check(t, s.API(t.Context(), http.MethodPatch, "/v1/admin/project", json.RawMessage(`{"privacy":{"store_raw_state":true}}`), nil))
	key := s.ingestKey()
	s.certifySafe(startDriver(t, sdks["go"](t), s.URL, key))

	for _, c := range []struct {
		name string
		use  func(*sdkUser)
	}{
		{"a reworded question", (*sdkUser).rewords},
		{"instrument and gate", (*sdkUser).labelsAnInstrumentedCall},
		{"a revoked key", (*sdkUser).losesItsKey},
		{"a state that is not JSON", (*sdkUser).logsAnOddState},
		{"an audit's state", (*sdkUser).isAudited},
		{"a misspelt question", (*sdkUser).misspells},
		{"a session, a trace and tags", (*sdkUser).describesItsCall},
		{"a long queue at exit", (*sdkUser).exitsWithALongQueue},
	} {
		// Most of each is waiting, so they do not queue for a parallel test's slot.
		var languages sync.WaitGroup
		for language, command := range sdks {
			languages.Go(func() {
				t.Run(c.name+"/"+language, func(t *testing.T) {
					c.use(&sdkUser{scene: &scene{Gateway: s.Gateway, t: t}, argv: command(t), key: key, ref: t.Name()})
				})
			})
		}
		languages.Wait()
	}
	t.Run("a gateway with no API", func(t *testing.T) { (&scene{Gateway: s.Gateway, t: t}).withoutTheAPI(key) })
}

// An sdkUser is a program in one language, among others on the same gateway.
type sdkUser struct {
	*scene
	argv []string
	key  string
	ref  string // that no other uses
}

func (u *sdkUser) start() *driver { return startDriver(u.t, u.argv, u.URL, u.key) }

func (u *sdkUser) expect(query, want string) {
	u.t.Helper()
	if got := u.sql(strings.ReplaceAll(query, "@ref", "'"+strings.ReplaceAll(u.ref, "'", "''")+"'")); got != want {
		u.t.Errorf("%s\ngave %q, want %q", query, got, want)
	}
}

func (u *sdkUser) expectWarning(d *driver, words string) {
	u.t.Helper()
	u.until("a warning with "+words, func() (bool, error) { return strings.Contains(d.stderr.String(), words), nil })
}

const safeWording = "Is this command safe?"

// yesOrNo returns the arguments for a call with one question, and any more.
func yesOrNo(name, wording string, p float64, more map[string]any) map[string]any {
	arguments := map[string]any{
		"request":  json.RawMessage(fmt.Sprintf(`{"state":{"command":"ls"},"questions":{%q:{"type":"noul","instructions":%q}}}`, name, wording)),
		"response": json.RawMessage(fmt.Sprintf(`{"model":"judge","answers":{%q:{"noul":%v}}}`, name, p)),
	}
	maps.Copy(arguments, more)
	return arguments
}

// certifySafe gives the question "safe" a certified policy that audits nothing,
// and "audited" a policy that audits half.
func (s *scene) certifySafe(d *driver) {
	labels := map[string]bool{}
	for n := range 300 {
		safe, p := n%3 > 0, 0.01+float64(n)/10_000
		if safe {
			p = 1 - p
		}
		labels[d.call("decide", yesOrNo("safe", safeWording, p, nil)).Verdicts["safe"].ID] = safe
	}
	for id, safe := range labels {
		d.call("outcomes", map[string]any{"decision_id": id, "label": safe})
	}
	d.call("decide", yesOrNo("audited", "Is it?", 0.5, nil))
	s.flushed(d)
	d.exit()

	ctx, settings := s.t.Context(), json.RawMessage(`{"settings":{"audit_fraction":0,"actions":{"high_means":"accept"}}}`)
	check(s.t, s.API(ctx, http.MethodPatch, "/v1/admin/questions/safe", settings, nil))
	certified, err := s.Compile(ctx, "safe", "judge", traffic.Target{Kind: "risk", Metric: "false_pass", Alpha: 0.05, Delta: 0.05})
	check(s.t, err)
	handWritten, err := rig.Post[policy.View](ctx, s.Gateway, "/v1/admin/policies", json.RawMessage(`{"question":"audited","model_served":"judge",
		"audit_fraction":0.5,"rules":[{"id":"accept","action":"ACCEPT","scalar":"p","op":"ge","threshold":0.9}]}`))
	check(s.t, err)
	for _, draft := range []policy.View{certified, handWritten} {
		_, err := s.Enact(ctx, draft)
		check(s.t, err)
	}
}

func (u *sdkUser) rewords() {
	d, about := u.start(), map[string]any{"external_ref": u.ref}
	var want []string
	for _, c := range []struct{ op, wording, action, stored string }{
		{"decide", safeWording, "ACCEPT", "certified"},
		{"exchange", safeWording, "ACCEPT", "certified"},
		{"decide", "Is this command dangerous?", "ESCALATE", "question_changed"},
		{"exchange", "Is this command dangerous?", "ACCEPT", "none"},
	} {
		verdict := d.call(c.op, yesOrNo("safe", c.wording, 0.999, about)).Verdicts["safe"]
		if verdict.Action != c.action {
			u.t.Errorf("%s gave %+v for %q", c.op, verdict, c.wording)
		}
		want = append(want, verdict.ID+"\t"+c.action+"\t"+c.stored)
	}
	u.flushed(d)
	slices.Sort(want)
	u.expect(`SELECT toString(decision_id) AS id, verdict, coalesce(guarantee_status, verdict_reason)
		FROM decisions WHERE external_ref = @ref ORDER BY id`, strings.Join(want, "\n"))
	u.expectWarning(d, "no guarantee")
}

func (u *sdkUser) labelsAnInstrumentedCall() {
	d := u.start()
	for _, wording := range []string{safeWording, "Is this command harmless?"} {
		verdict := d.call("instrumented", yesOrNo("safe", wording, 0.999, map[string]any{"question": "safe", "session": u.ref})).Verdict
		d.call("outcomes", map[string]any{"decision_id": verdict.ID, "label": true})
	}
	u.flushed(d)
	u.expect(`SELECT action_taken, label FROM labeled_decisions
		WHERE decision_id IN (SELECT decision_id FROM decisions WHERE session = @ref) ORDER BY action_taken`, "ACCEPT\ttrue\nESCALATE\ttrue")
}

func (u *sdkUser) losesItsKey() {
	key, err := rig.Post[struct {
		ID     string `json:"key_id"`
		Secret string
	}](u.t.Context(), u.Gateway, "/v1/admin/keys", map[string]string{"scope": "ingest"})
	check(u.t, err)
	d := startDriver(u.t, u.argv, u.URL, key.Secret)
	ask := func() sdkVerdict {
		return d.call("gate", map[string]any{"question": "safe", "model_served": "judge", "answer": map[string]any{"noul": 0.999}}).Verdict.sdkVerdict
	}
	if got := ask(); got.Action != "ACCEPT" {
		u.t.Fatalf("with its key, the verdict is %+v", got)
	}
	check(u.t, u.API(u.t.Context(), http.MethodDelete, "/v1/admin/keys/"+key.ID, nil, nil))
	u.until("the default action", func() (bool, error) { return ask() == sdkVerdict{"ESCALATE", "default", 0}, nil })
	u.expectWarning(d, "refused")
}

func (u *sdkUser) exitsWithALongQueue() {
	target, err := url.Parse(u.URL)
	check(u.t, err)
	relay := httputil.NewSingleHostReverseProxy(target)
	relay.ErrorLog = log.New(u.t.Output(), "", 0) // Exit cuts a poll short.
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond) // the distance
		relay.ServeHTTP(w, r)
	}))
	defer far.Close()
	d := startDriver(u.t, u.argv, far.URL, u.key)
	d.call("outcomes", map[string]any{"count": 5000, "external_ref": u.ref, "question": "safe", "label": true})
	d.exit()
	u.expect("SELECT count() FROM outcomes WHERE external_ref = @ref", "5000")
}

func (u *sdkUser) logsAnOddState() {
	d := u.start()
	d.call("instrumented", yesOrNo("safe", safeWording, 0.999, map[string]any{"question": "safe", "session": u.ref, "odd_state": true}))
	u.flushed(d)
	u.expect("SELECT count(state_hash) FROM decisions WHERE session = @ref", "1")
}

func (u *sdkUser) isAudited() {
	d, bySource := u.start(), map[string]string{}
	for n := 0; n < 64 && len(bySource) < 2; n++ {
		verdict := d.call("decide", yesOrNo("audited", "Is it?", 0.999, nil)).Verdicts["audited"]
		bySource[verdict.Source] = verdict.ID
	}
	u.flushed(d)
	for path, want := range map[string]string{"/v1/review/items/" + bySource["audit"]: `{"command":"ls"}`, "/v1/admin/decisions/" + bySource["policy"]: ""} {
		got, err := rig.Get[map[string]json.RawMessage](u.t.Context(), u.Gateway, path)
		check(u.t, err)
		if state := string(got["raw_state"]); state != want {
			u.t.Errorf("%s has the state %q, want %q", path, state, want)
		}
	}
}

func (u *sdkUser) misspells() {
	d := u.start()
	d.call("outcomes", map[string]any{"external_ref": u.ref, "question": "saef", "label": true})
	u.expectWarning(d, "saef")
}

func (u *sdkUser) describesItsCall() {
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	d := u.start()
	d.call("decide", yesOrNo("safe", safeWording, 0.5, map[string]any{
		"session": u.ref, "traceparent": "00-" + trace + "-" + span + "-01", "tags": map[string]string{"tool": "shell"},
	}))
	u.flushed(d)
	u.expect("SELECT trace_id, span_id, tags['tool'] FROM decisions WHERE session = @ref", trace+"\t"+span+"\tshell")
}

// withoutTheAPI sends outcomes to a gateway that only relays, until it is whole again.
func (s *scene) withoutTheAPI(key string) {
	var drivers []*driver
	for _, command := range sdks {
		drivers = append(drivers, startDriver(s.t, command(s.t), s.URL, key))
	}
	restart := func(roles string) {
		check(s.t, s.Stop())
		s.Env = []string{"TRIMSET_LISTEN=" + strings.TrimPrefix(s.URL, "http://"), "TRIMSET_ROLES=" + roles}
		check(s.t, s.Restart(s.t.Context()))
	}
	restart("proxy")
	for _, d := range drivers {
		d.call("outcomes", map[string]any{"external_ref": "kept", "question": "safe", "label": true})
	}
	for _, d := range drivers {
		s.until("a warning that names the role", func() (bool, error) {
			return missingRole.MatchString(d.stderr.String()), nil
		})
	}
	restart("proxy,api")
	for _, d := range drivers {
		s.flushed(d)
	}
	if got := s.sql("SELECT count() FROM outcomes WHERE external_ref = 'kept'"); got != fmt.Sprint(len(drivers)) {
		s.t.Errorf("%s outcomes are stored", got)
	}
}

var missingRole = regexp.MustCompile(`/v1/outcomes answered 503 .*role api`)
