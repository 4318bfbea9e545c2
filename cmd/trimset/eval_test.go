package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/cmd/trimset/internal/gateway"
	"trimset.dev/trimset/control"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A vendor serves the models small and large, under names with a version. It counts the calls that it answers.
type vendor struct {
	small, large *mock.Model

	mu       sync.Mutex
	answered int
	refusing string    // states with this text get a 400
	limited  time.Time // when it sent its one 429
	waited   time.Duration
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	v.mu.Lock()
	defer v.mu.Unlock()
	model := map[string]*mock.Model{"small": v.small, "small-1": v.small, "large": v.large}[string(wire.ModelOf(body))]
	switch {
	case r.Method == http.MethodGet:
		model = v.small
	case model == nil, v.refusing != "" && bytes.Contains(body, []byte(v.refusing)):
		http.Error(w, "not that", http.StatusBadRequest)
		return
	case v.limited.IsZero():
		v.limited = time.Now()
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	default:
		if v.answered == 0 {
			v.waited = time.Since(v.limited)
		}
		v.answered++
	}
	model.Handler().ServeHTTP(w, r)
}

// serveGateway starts a whole gateway before a vendor, and points TRIMSET_URL and TRIMSET_KEY at it.
func serveGateway(t *testing.T, v http.Handler) *db.DB {
	t.Helper()
	model := httptest.NewServer(v)
	t.Cleanup(model.Close)
	upstreams, err := upstream.FromEnv(strings.Fields(strings.NewReplacer("$", model.URL, "*", "TRIMSET_UPSTREAM").Replace(`
		*_DEFAULT_URL=$ *_DEFAULT_KEY=sk *_DEFAULT_REVISION=r7 *_OPENAI_URL=$ *_OPENAI_KEY=sk *_OPENAI_FORMAT=openai-decisions
		*_THEIRS_URL=$ *_THEIRS_PROJECTS=acme`)))
	must(t, err)
	serving := make(chan struct{})
	config := gateway.Config{
		DB: chtest.Start(t).DB(), DataDir: t.TempDir(), Secret: "the secret of a test", AdminKey: apikey.New(apikey.Admin), Upstreams: upstreams, Log: zap.NewNop(),
		Roles: []gateway.Role{gateway.RoleProxy, gateway.RoleAPI, gateway.RoleJobs}, SpoolMax: 64 << 20,
		Limits:      proxy.Limits{Connections: 100, BodyBytes: 64 << 20, ReadTimeout: time.Minute},
		OnFirstKeys: func(control.FirstKeys) error { return nil }, OnServing: func() { close(serving) },
	}
	config.Ballast, err = disk.NewBallast(config.DataDir, config.Log)
	must(t, err)
	listener, err := proxy.Listen("127.0.0.1:0", nil)
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- gateway.Run(ctx, config, listener) }()
	select {
	case <-serving:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		must(t, <-stopped)
	})
	t.Setenv("TRIMSET_URL", "http://"+listener.Addr().String())
	t.Setenv("TRIMSET_KEY", config.AdminKey)
	return config.DB
}

// callLive sends a request through the proxy, and returns the source of its verdict.
func callLive(t *testing.T, body, ref string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, os.Getenv("TRIMSET_URL")+"/v1/systemone", strings.NewReader(body))
	must(t, err)
	request.Header = http.Header{"X-Trimset-Key": {os.Getenv("TRIMSET_KEY")}, "Authorization": {"Bearer sk"}, "X-Trimset-External-Ref": {ref}}
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	defer reply.Body.Close()
	return reply.Header.Get("X-Trimset-Source")
}

// An evalScene is a gateway with a vendor, and files of 120 examples.
type evalScene struct {
	t        *testing.T
	vendor   *vendor
	database *db.DB
}

const evalFlags = " --definition request.json --concurrency 2"

func exampleState(i int) string { return fmt.Sprintf(`"Refund order %d <é>"`, i) }

func exampleRequest(i int) string {
	return `{"model": "small", "system": "Be strict.", "state": ` + exampleState(i) + `, "questions": {"fraud": {"type": "boolean", "instructions": "Fraud?"}}}`
}

func newEvalScene(t *testing.T) evalScene {
	t.Helper()
	v := new(vendor)
	var err error
	v.small, err = mock.New(mock.Settings{Version: "small-1", Key: "sk"})
	must(t, err)
	v.large, err = mock.New(mock.Settings{Version: "large-2026", Key: "sk"})
	must(t, err)
	database := serveGateway(t, v)
	t.Chdir(t.TempDir())
	chtest.Eventually(t, "the gateway knows its key", func() bool { return !strings.HasPrefix(runLine(t, "projects show"), "failed") })

	var r wire.Request
	must(t, r.Read(wire.SystemOne, []byte(exampleRequest(0))))
	asked, err := wire.ParseQuestions(wire.SystemOne, r.Questions) // as the stand-in model does
	must(t, err)
	labeled, bare := "state,label\n", ""
	for i := range 120 {
		truth, err := v.small.Truth([]byte(exampleState(i)), asked[0].Question)
		must(t, err)
		labeled, bare = labeled+exampleState(i)+","+truth.String()+"\n", bare+`{"state": `+exampleState(i)+"}\n"
	}
	for name, text := range map[string]string{
		"request.json": exampleRequest(0), "reworded.json": `{"type": "noul", "instructions": "Is it a fraud?"}`,
		"twice.csv": labeled + strings.TrimPrefix(labeled, "state,label\n"), "bare.jsonl": bare,
		"bad.csv": labeled + "late,maybe\n", "torn.csv": "state,label\na,yes\na,no\n",
		"yes.csv": "state,label\n" + exampleState(1) + ",yes\n", "no.csv": "state,label\n" + exampleState(1) + ",no\n",
		"gone.csv": "external_ref,state,label\ngone,erased,yes\n",
		"late.csv": "external_ref,label\nlive-0,yes\nlive-1,no\nlive-2,no\n",
	} {
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return evalScene{t, v, database}
}

// step runs a command, which must print something and have so many calls answered.
func (s evalScene) step(line, want string, calls int) {
	s.t.Helper()
	s.vendor.mu.Lock()
	before := s.vendor.answered
	s.vendor.mu.Unlock()
	got := runLine(s.t, line)
	s.vendor.mu.Lock()
	defer s.vendor.mu.Unlock()
	if made := s.vendor.answered - before; made != calls || !regexp.MustCompile("(?s)"+want).MatchString(got) {
		s.t.Fatalf("trimset %s made %d calls, and printed:\n%s\nwant %d and %s", line, made, got, calls, want)
	}
	s.vendor.refusing = ""
}

func (s evalScene) sql(query, want string) {
	s.t.Helper()
	var got string
	must(s.t, s.database.QueryRow(s.t.Context(), "SELECT toString(("+query+"))").Scan(&got))
	if got != want {
		s.t.Fatalf("%s: got %s, want %s", query, got, want)
	}
}

func TestFromExamplesToAPolicyThatLiveCallsMatch(t *testing.T) {
	s := newEvalScene(t)
	s.step("eval bad.csv"+evalFlags, `^failed: no model was asked: line 122, column 2 .*"maybe"`, 0)
	s.step("eval torn.csv"+evalFlags, `lines 2 and 3 have the same state`, 0)
	s.step("eval yes.csv --upstream default --upstream theirs"+evalFlags, `^failed: .*available upstreams: default, openai$`, 0)

	s.vendor.refusing = "order 13 "
	s.step("eval twice.csv --high-means block"+evalFlags, `120 examples.*small-1@r7 +119 +119 .*line 15: .*120 rows have the state of an earlier.*failed: small left 1 of 120`, 119)
	if s.vendor.waited < time.Second {
		t.Errorf("the model asked for a second, and got %v", s.vendor.waited)
	}
	s.step("eval twice.csv --alpha 20% --min-accuracy 100%"+evalFlags, `small-1@r7 +120 +1 .*Next: trimset compile fraud --model 'small-1@r7' --alpha 20% --activate\nfailed: small is right on`, 1)
	s.step("compile fraud --model small-1@r7 --alpha 20% --activate --audit-fraction 0", `is active.*ON ITS 120 CASES.*Certified`, 0)
	if source := callLive(t, exampleRequest(5), "gated"); !strings.HasPrefix(source, "policy") {
		t.Errorf("a live call's verdict is from %q", source)
	}

	if source := callLive(t, strings.Replace(exampleRequest(5), "Fraud?", "A fraud?", 1), "reworded"); source != "default;reason=question_changed" {
		t.Errorf("a new wording's verdict is from %q", source)
	}
	chtest.Eventually(t, "an alert offers the old wording's settings", func() bool { return strings.Contains(runLine(t, "alerts list --json"), "--settings-from q_") })
}

func TestEvaluatingAgain(t *testing.T) {
	chtest.Long(t)
	s := newEvalScene(t)
	s.step("eval yes.csv --path /v1/files"+evalFlags, `^failed: .*takes no decisions`, 0)
	s.step("eval yes.csv --model smal"+evalFlags, `line 2: .* 400: not that; it lists the models \["small-1"\].*failed: smal left 1 of 1`, 0)

	s.step("eval twice.csv --high-means block"+evalFlags, `small-1@r7 +120 +120 `, 120)
	s.step("eval bare.jsonl --question fraud --model small --model large --upstream default --upstream openai --concurrency 2",
		`small-1@r7 +120 +0 +- .*large-2026 +120 +120 +- .*agree on \S+ of 120 examples.\n$`, 120)
	s.step("eval yes.csv --model small-1"+evalFlags, `small-1@r7 +1 +1 `, 1) // Only an answer shows whose other name that is.
	s.sql("SELECT count(), uniqExact(state_hash), uniqExact(question_id), countIf(verdict != '' OR audit OR model_requested != 'import') FROM decision_rows", "(240,120,1,0)")

	s.step("eval no.csv"+evalFlags, `small-1@r7 +1 +0 `, 0)
	s.sql("SELECT argMax(label_json, outcome_key) FROM outcome_rows GROUP BY decision_id ORDER BY count() DESC LIMIT 1", "false")
	s.step("eval twice.csv --min-automated 1% --alpha 20% --json"+evalFlags, `"paid": 0,.*"automated": (0\.\d+|1)\n.*}\n$`, 0)
	s.step("policies list --json", `"items": \[\]`, 0)
	s.step("policies list --model small", `^failed: no model named "small" .*\["large-2026" "small-1@r7"\]`, 0)
	callLive(t, exampleRequest(5), "gated")

	s.step("eval --from-history --question fraud --model large", `^failed: no model was asked: `, 0)
	s.step("projects set privacy.store_raw_state=true", `store_raw_state +true`, 0)
	for i, order := range []int{6, 7, 7} {
		callLive(t, strings.Replace(exampleRequest(order), `"fraud": {"type": "boolean", "instructions": "Fraud?"}`, `"scam": {"type": "noul"}`, 1), fmt.Sprint("live-", i))
	}
	chtest.Eventually(t, "the live calls are stored", func() bool {
		var n uint64
		err := s.database.QueryRow(t.Context(), "SELECT count() FROM decision_rows WHERE model_requested = 'small'").Scan(&n)
		return err == nil && n == 4 && !strings.HasPrefix(runLine(t, "questions show scam"), "failed")
	})
	s.sql("SELECT count() FROM decision_rows WHERE model_requested = 'import' AND state_hash IN (SELECT state_hash FROM decision_rows WHERE external_ref = 'gated')", "2")
	s.step("outcomes import late.csv --question scam", `3`, 0)
	const history = "eval --from-history --question scam --definition reworded.json --model small"
	s.step(history, `3 examples, 3 with a label.*small-1@r7 +3 +2 `, 2)
	s.step(history, `small-1@r7 +3 +0 `, 0)
	s.sql("SELECT count(), uniqExact(external_ref) FROM decision_rows WHERE question_name = 'scam' AND model_requested = 'import'", "(3,3)")

	s.step("eval gone.csv"+evalFlags, `small-1@r7 +1 +1 `, 1)
	s.step("delete --external-ref gone", `1`, 0)
	s.step("eval gone.csv"+evalFlags, `small-1@r7`, 1)
	s.sql("SELECT count() FROM decision_rows WHERE external_ref = 'gone'", "0")
	s.sql("SELECT count() FROM outcome_rows WHERE external_ref = '' AND decision_id NOT IN (SELECT decision_id FROM decision_rows)", "0")

	s.step("questions set fraud cascade.model=large", `large`, 0)
	s.step("compile fraud --model small-1@r7 --alpha 30% --against cascade", `large-2026`, 0)

	must(t, s.database.Exec(t.Context(), `INSERT INTO decision_rows SELECT * REPLACE (toUUID('00000000-0000-8000-8000-000000000000') AS decision_id)
		FROM decision_rows WHERE question_name = 'fraud' AND model_requested = 'import' LIMIT 1`))
	s.step("eval no.csv"+evalFlags, `^failed: .*before the secret changed`, 0)

	t.Setenv("TRIMSET_KEY", regexp.MustCompile(`ts\w_\w{32}`).FindString(runLine(t, "keys create --scope read")))
	s.step("simulate fraud --model large-2026", `^failed: the question has no fit for "large-2026" yet, and this key may not make one; give --threshold`, 0)
}
