package proxy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"mime/multipart"
	"os"
	"slices"
	"strings"
	"testing"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// TestPublishedHosts makes each call of the contract's cases, bare and under a key.
func TestPublishedHosts(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../shared/cases/hosts.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the published cases are not here")
	}
	var cases []struct {
		Host, Path     string
		Format         wire.Format
		Headers        map[string]string `json:"request_headers"`
		Request, Reply json.RawMessage
		Records        []publishedRecord
	}
	if err := errors.Join(err, json.Unmarshal(text, &cases)); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	var vLLMQuestions []string
	for _, c := range cases {
		t.Run(c.Host, func(t *testing.T) {
			h := newHarness(t, answering(string(c.Reply)))
			h.upstream.Format = c.Format
			h.start()
			var header []string
			for name, value := range c.Headers {
				header = append(header, name, value)
			}
			for _, reply := range []message{
				h.send("POST /p/"+proxyKey+c.Path, string(c.Request), header...),
				h.send("POST "+c.Path, string(c.Request), append(header, "X-Trimset-Key", proxyKey)...),
			} {
				equal(t, "reply", fmt.Sprint(reply.status, reply.body), fmt.Sprint(200, string(c.Reply)))
				equal(t, "verdicts", len(strings.Split(reply.header.Get("X-Trimset-Decision-Id"), "-")), 4*len(c.Records)+1)
			}
			received, _ := h.seen()
			for i, call := range h.records(2) {
				equal(t, "request", received[i].target+received[i].body, "POST "+c.Path+string(c.Request))
				for name, value := range c.Headers {
					equal(t, name, received[i].header.Get(name), value)
				}
				if len(call.Decisions) != len(c.Records) {
					t.Fatalf("%d records, want %d", len(call.Decisions), len(c.Records))
				}
				for j, want := range c.Records {
					want.check(t, &call, &call.Decisions[j])
				}
			}
			if c.Host == "vLLM" {
				vLLMQuestions = append(vLLMQuestions, h.records(2)[0].Decisions[0].Question.ID())
			}
		})
	}
	if len(vLLMQuestions) == 2 && vLLMQuestions[0] == vLLMQuestions[1] {
		t.Error("questions under different instructions share an id")
	}
}

type publishedRecord struct {
	Name          string `json:"question_name"`
	Type          wire.Type
	Requested     string `json:"model_requested"`
	Served        string `json:"model_served"`
	Probabilities []float64
	Tokens        *uint32  `json:"input_tokens"`
	Cost          *float64 `json:"cost_usd"`
}

func (want publishedRecord) check(t *testing.T, call *row.Call, d *row.Decision) {
	t.Helper()
	equal(t, "record", fmt.Sprintln(d.QuestionName, d.Question.Type(), call.ModelRequested, call.ModelServed), fmt.Sprintln(want.Name, want.Type, want.Requested, want.Served))
	if !slices.EqualFunc(d.Probabilities, want.Probabilities, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("probabilities = %v, want %v", d.Probabilities, want.Probabilities)
	}
	if want.Tokens != nil {
		equal(t, "tokens", d.InputTokens, row.Some(*want.Tokens))
	}
	if want.Cost != nil {
		equal(t, "cost", d.CostUSD, row.Some(*want.Cost))
	}
}

// Each host's spelling of the team question must meet the one policy.
func TestEverySpellingIsGatedAlike(t *testing.T) {
	t.Parallel()
	const (
		account = "/client/v4/accounts/0a1b/ai/run"
		odds    = `"probabilities":{"tech":0.025,"billing":0.9,"a b/é":0.075}`
	)
	for name, c := range map[string]struct {
		format                      wire.Format
		path, model, request, reply string // model is in Vercel's header
		want                        string
	}{
		"a cost in usage": {
			wire.SystemOne, "/api/alpha/decisions", "", `{"model":"v/m",` + teamRequest[1:],
			`{"model":"m","answers":{` + teamAnswer + `},"usage":{"input_tokens":7,"cost":0.5}}`, "v/m {7 true} {0 false} {0 false} {0.5 true}",
		},
		"a model in a header": {
			wire.SystemOne, "/v4/ai/evaluation-model", "m", teamRequest,
			`{"answers":{` + teamAnswer + `},"usage":{"outputTokens":2,"inputTokens":7},"providerMetadata":{"gateway":{"cost":"0.25"}}}`, "m {7 true} {0 false} {2 true} {0.25 true}",
		},
		"a request inside input": {
			wire.SystemOne, account, "", `{"input":` + teamRequest + `,"model":"v/m"}`, `{"result":{"state":"Completed","result":` + teamReply + `}}`, "v/m {0 false} {0 false} {0 false} {0 false}",
		},
		"a model in the path": {
			wire.SystemOne, account + "/@cf/cloudflare/m", "", teamRequest, `{"result":` + teamReply + `}`, "@cf/cloudflare/m {0 false} {0 false} {0 false} {0 false}",
		},
		"kind, listed criteria and a chat's tokens": {
			wire.SystemOne, "/v1/decisions", "", `{"questions":{"team":{"kind":"choice","instructions":"Which team?","criteria":["billing","a b/é","tech"]}}}`,
			`{"model":"m","answers":{"team":{"kind":"choice","value":"tech",` + odds + `}},"usage":{"prompt_tokens":7,"completion_tokens":2}}`, "default {7 true} {0 false} {2 true} {0 false}",
		},
		"Ollama's cached tokens": {
			wire.SystemOne, "/v1/systemone", "", teamRequest,
			`{"model":"m","answers":{` + teamAnswer + `},"usage":{"input_tokens":7},"prompt_eval_cached_count":5}`, "default {7 true} {5 true} {0 false} {0 false}",
		},
		"SGLang": {
			wire.SGLang, "/v1/decisions", "", `{"input":"x","questions":[{"id":"team","type":"choice","question":"Which team?","options":[{"name":"billing"},{"name":"a b/é"},{"name":"tech"}]}]}`,
			`{"model":"m","answers":{"team":{"type":"choice",` + odds + `}},"usage":{"prompt_tokens":7}}`, "default {7 true} {0 false} {0 false} {0 false}",
		},
		"thousandths that sum to 1.003": {
			wire.SystemOne, "/v2/systemone", "", teamRequest, teamSays(0.901, 0.076, 0.026), "default {0 false} {0 false} {0 false} {0 false}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, answering(c.reply))
			h.upstream.Format = c.format
			equal(t, "verdict", verdictOf(h.start().send("POST /p/"+proxyKey+c.path, c.request, "ai-model-id", c.model)), "SELECT:billing policy;v=7")
			call := h.records(1)[0]
			d := call.Decisions[0]
			equal(t, "record", fmt.Sprintf("%s %v %v %v %v", call.ModelRequested, d.InputTokens, d.CachedTokens, d.OutputTokens, d.CostUSD), c.want)
		})
	}
}

func TestAModelHeaderThatCannotBeStored(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply)).start()
	for _, model := range []string{"\xff", strings.Repeat("m", wire.MaxModelLen+1)} {
		equal(t, "reply", h.ask(teamRequest, "ai-model-id", model).body, teamReply)
	}
	h.records(0)
	h.counted(`unreadable_calls_total{reason="request_malformed"} 2`)
}

func TestContextEndsAGuarantee(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply)).start()
	for range 3 { // until the questions are cached
		equal(t, "plain", verdictOf(h.ask(`{"user":"u",`+teamRequest[1:])), "SELECT:billing policy;v=7")
		equal(t, "with instructions", verdictOf(h.ask(`{"instructions":"Prefer tech.",`+teamRequest[1:])), "BLOCK default;reason=question_changed")
	}
}

func TestImagesAreHashedAndNeverStored(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(`{"answers":{"branded":{"noul":1},"torn":{"noul":0}}}`))
	h.project.StoreRawState = true
	h.start()
	const questions = `"questions":{"branded":{"type":"noul","instructions":"Is <logo> on it?"},"torn":{"type":"noul"}}`
	form := func(logo, photo string) {
		var body bytes.Buffer
		w := multipart.NewWriter(&body)
		_ = w.WriteField("request", `{"state":"<photo>","assets":{"<logo>":{"part":"a"},"<photo>":{"part":"b"}},`+questions+`}`)
		_, _, _ = w.WriteField("a", logo), w.WriteField("b", photo), w.Close()
		h.ask(body.String(), "Content-Type", w.FormDataContentType())
	}
	form("SECRET1", "SECRET2")
	form("SECRET1", "SECRET2")
	form("SECRET1", "SECRET3")
	form("SECRET4", "SECRET2")
	for _, image := range []string{"SECRET5", "SECRET6"} {
		h.ask(`{"state":"x","images":["` + image + `"],` + questions + `}`)
		h.ask(`{"state":{"url":"data:image/png;base64,` + image + `"},` + questions + `}`)
	}

	var states, branded, torn []string
	for _, call := range h.records(8) {
		states = append(states, fmt.Sprint(call.StateHash))
		branded, torn = append(branded, call.Decisions[0].Question.ID()), append(torn, call.Decisions[1].Question.ID())
		if stored := string(call.RawState) + call.Decisions[0].Question.Definition(); call.RawState == nil || strings.Contains(stored, "SECRET") {
			t.Errorf("stored %s", stored)
		}
	}
	equal(t, "states", firstSeen(states), "[0 0 2 3 4 5 6 7]")
	equal(t, "the question that names the logo", firstSeen(branded), "[0 0 0 3 4 4 4 4]")
	equal(t, "the other question", firstSeen(torn), "[0 0 0 0 0 0 0 0]")
}

// firstSeen gives for each value the place where it first came.
func firstSeen(values []string) string {
	var places []int
	for _, v := range values {
		places = append(places, slices.Index(values, v))
	}
	return fmt.Sprint(places)
}

func TestACandidateIsNamedWhereverThePrimaryWas(t *testing.T) {
	t.Parallel()
	const run = "/client/v4/accounts/0a1b/ai/run/@cf/cloudflare/"
	for _, c := range []struct{ path, header, candidate, want string }{
		{"/v4/ai/evaluation-model", "m", "v/next", "POST /v4/ai/evaluation-model v/next"},
		{run + "m?a=b", "", "next", "POST " + run + "next?a=b "},
		{run + "m", "", "@cf/cloudflare/next", "POST " + run + "next "},
		{run + "m", "", "../../../../tokens", ""},
	} {
		h := newHarness(t, answering(teamReply))
		h.withCandidate(nil, proxy.Shadow{Model: c.candidate, Share: 1})
		h.start().send("POST /p/"+proxyKey+c.path, teamRequest, "ai-model-id", c.header)
		if c.want == "" {
			h.await(`shadow_calls_total{fate="failed"} 1`)
			received, _ := h.seen()
			equal(t, "calls", len(received), 1)
			continue
		}
		h.await(`shadow_calls_total{fate="recorded"} 1`)
		got := h.lastReceived()
		equal(t, "the candidate's call", got.target+" "+got.header.Get("ai-model-id"), c.want)
	}
}
