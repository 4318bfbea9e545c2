package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

func verdictOf(m message) string {
	return m.header.Get("X-Trimset-Action") + " " + m.header.Get("X-Trimset-Source")
}

func teamSays(billing, other, tech float64) string {
	return fmt.Sprintf(`{"model":"m","answers":{"team":{"probabilities":{"billing":%v,"a b/é":%v,"tech":%v}}}}`, billing, other, tech)
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		reply, verdict, taken string
		recorded              int
	}{
		"selected":       {teamReply, "SELECT:billing policy;v=7", "SELECT:billing", 1},
		"encoded":        {teamSays(0, 1, 0), "SELECT:a%20b%2F%C3%A9 policy;v=7", "SELECT:a b/é", 1},
		"rounded thirds": {teamSays(0.33, 0.33, 0.33), "ESCALATE policy;v=7", "ESCALATE", 1},
		"wrapped":        {`{"success":true,"result":` + teamReply + `}`, "SELECT:billing policy;v=7", "SELECT:billing", 1},
		"another model":  {strings.Replace(teamReply, `"m"`, `"n"`, 1), "BLOCK default;reason=model_mismatch", "", 1},
		"impossible":     {teamSays(0.5, 0.6, 0.1), "BLOCK default;reason=invalid_probabilities", "", 0},
		"unanswered":     {`{"answers":{}}`, "BLOCK default;reason=invalid_probabilities", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, answering(c.reply)).start()
			got := h.ask(teamRequest)
			equal(t, "body", got.body, c.reply)
			equal(t, "verdict", verdictOf(got), c.verdict)
			if c.recorded == 0 {
				h.records(0)
				equal(t, "ids", fmt.Sprintf("%q", got.header["X-Trimset-Decision-Id"]), `[""]`)
				h.counted(`verdicts_total{action="BLOCK",reason="invalid_probabilities",source="default"} 1`)
				return
			}
			d := h.records(1)[0].Decisions[0]
			equal(t, "id", got.header.Get("X-Trimset-Decision-Id"), d.ID.String())
			equal(t, "action taken", d.ActionTaken, c.taken)
			if p := d.Probabilities; math.Abs(p[0]+p[1]+p[2]-1) > 1e-12 {
				t.Errorf("probabilities %v do not sum to 1", p)
			}
		})
	}
}

func TestEachQuestionHasItsEntry(t *testing.T) {
	h := newHarness(t, answering(`{"model":"m","answers":{"ok":{"noul":0.5},`+teamAnswer+`,"odd":{"type":"ranking"}},
		"usage":{"input_tokens":1001,"input_tokens_details":{"cached_tokens":1},"output_tokens":10,"cost":9}}`))
	h.project.Prices = map[string]proxy.Price{"m": {Input: 2, CachedInput: 1, Output: 100}}
	h.start()
	got := h.ask(`{"model":"asked","state":{"b":1,"a":2},"questions":{` + teamQuestion + `,"odd":{"type":"ranking"},"ok":{"type":"bool"}}}`)
	equal(t, "verdicts", verdictOf(got), "SELECT:billing,ESCALATE,ESCALATE policy;v=7,default;reason=invalid_probabilities,default;reason=no_policy")

	call := h.records(1)[0]
	first, last := call.Decisions[0], call.Decisions[1]
	equal(t, "ids", got.header.Get("X-Trimset-Decision-Id"), first.ID.String()+",,"+last.ID.String())
	equal(t, "call", fmt.Sprint(call.Project, call.ModelRequested, call.ModelServed, len(call.RawState)), fmt.Sprint(h.project.ID, "asked", "m", 0))
	hash, _ := h.project.Hasher.Sum([]byte(`{"a":2,"b":1}`))
	equal(t, "state hash", call.StateHash, row.Some(hash))
	equal(t, "gate's say", fmt.Sprint(first.PolicyVersion, first.Scalar, last.VerdictReason), fmt.Sprint(7, row.Some(0.9), "no_policy"))
	equal(t, "tokens", fmt.Sprint(first.InputTokens.Value, last.InputTokens.Value, first.CachedTokens.Value, last.CachedTokens.Value), "501 500 1 0")
	equal(t, "cost", first.CostUSD.Value+last.CostUSD.Value, (1000*2+1+10*100)/1e6)
}

func TestModelNamesAndCostWithoutPrices(t *testing.T) {
	h := newHarness(t, answering(`{"answers":{`+teamAnswer+`},"usage":{"cost":0.5}}`))
	h.upstream.Revision, h.project.StoreRawState = "r2", true
	h.start().ask(teamRequest)
	call := h.records(1)[0]
	equal(t, "models", call.ModelRequested+" "+call.ModelServed, "default default@r2")
	equal(t, "cost", call.Decisions[0].CostUSD, row.Some(0.5))
	equal(t, "tokens known", call.Decisions[0].InputTokens.Valid, false)
	equal(t, "raw state", string(call.RawState), `"charged twice"`)
}

func TestAuditAndSuspension(t *testing.T) {
	h := newHarness(t, answering(`{"model":"m","answers":{"new":{"probabilities":{"x":1}},`+teamAnswer+`}}`))
	h.project = testProject(t, gate.Suspended, 0.5)
	const question = `"new":{"instructions":"Which tool?","options":["x"]}`
	asked, _ := wire.ParseQuestions(wire.SystemOne, []byte("{"+question+"}"))
	h.project.AuditFractions = map[string]float64{asked[0].Question.FamilyID(): 0.25}
	h.start()
	for i := range 60 {
		got := h.ask(`{"questions":{` + teamQuestion + `,` + question + `}}`)
		gated, bare := h.records(i + 1)[i].Decisions[0], h.records(i + 1)[i].Decisions[1]
		want := "SELECT:billing,ESCALATE policy"
		if gate.Audited(gated.ID, 0.5) {
			want = "ESCALATE,ESCALATE audit"
		}
		equal(t, "verdicts", verdictOf(got), want+";v=7;suspended,default;reason=no_policy")
		equal(t, "marked with no policy", bare.Audit, gate.Audited(bare.ID, 0.25))
	}
}

func TestTheAuditSampleWithNoPolicy(t *testing.T) {
	const questions = `{"off":{"type":"noul","instructions":"Off?"},"unset":{"type":"noul"},` +
		`"family":{"instructions":"Which tool?","options":["x"]},` + teamQuestion + `}`
	asked, _ := wire.ParseQuestions(wire.SystemOne, []byte(questions))
	h := newHarness(t, answering(`{"model":"m","answers":{"off":{"noul":1},"unset":{"noul":1},"family":{"probabilities":{"x":1}},`+teamAnswer+`}}`))
	h.project = testProject(t, gate.Certified, 0, func(p *gate.Policy) {
		p.QuestionID, p.OptionCount = team(t).FamilyID(), &gate.OptionCount{Min: 4, Max: 7}
	})
	h.project.AuditFractions = map[string]float64{asked[0].Question.ID(): 0, asked[2].Question.FamilyID(): 0}
	h.project.DefaultAuditFraction = 0.5
	h.start()
	for i := range 30 {
		h.ask(`{"questions":` + questions + `}`)
		for j, fraction := range []float64{0, 0.5, 0, 0.5} {
			d := h.records(i + 1)[i].Decisions[j]
			equal(t, d.QuestionName, fmt.Sprint(d.Audit, d.GuaranteeStatus), fmt.Sprint(gate.Audited(d.ID, fraction)))
		}
	}
	h.counted(`verdicts_total{action="BLOCK",reason="out_of_range",source="default"} 30`)
}

func TestTagsChooseTheSegment(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.project = testProject(t, gate.Certified, 0, byTenant)
	h.project.TagAllowlist = map[string]bool{}
	h.start()
	for i, c := range []struct{ tags, action string }{
		{"tenant=caf%C3%A9", "SELECT:billing"},
		{"", "ESCALATE"},
		{"tenant=other,tenant=cafe%CC%81", "SELECT:billing"},
		{"tenant=caf%C3%A9,tenant=", "ESCALATE"},
		{"user=caf%C3%A9", "ESCALATE"},
	} {
		equal(t, c.tags, verdictOf(h.ask(teamRequest, "X-Trimset-Tags", c.tags)), c.action+" policy;v=7")
		equal(t, "recorded tags", len(h.records(i + 1)[i].Tags), 0)
	}
}

func TestTheSegmentsTagIsRecordedAmongTooMany(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.project = testProject(t, gate.Certified, 0, byTenant)
	h.start().ask(teamRequest, "X-Trimset-Tags", numbered(20, "k%d=v")+",tenant=caf%C3%A9")
	tags := h.records(1)[0].Tags
	equal(t, "tags", fmt.Sprint(len(tags), tags[0]), "20 {tenant café}")
}

func TestTagsAndReference(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	h.ask(teamRequest, "X-Trimset-External-Ref", "rf 1%20", "X-Trimset-Tags", "a=old, b=x%2Cy+z,a=%C3%A9,,empty=,no pair,bad key=1,c=%zz,d=%ff,e=%2")
	h.ask(teamRequest, "X-Trimset-External-Ref", strings.Repeat("r", 257), "X-Trimset-Tags", "long="+strings.Repeat("v", 257)+","+numbered(21, "k%d=v"))
	calls := h.records(2)
	equal(t, "first", fmt.Sprint(calls[0].ExternalRef, calls[0].Tags), "rf 1%20[{a é} {b x,y+z} {empty }]")
	equal(t, "second", fmt.Sprint(calls[1].ExternalRef, len(calls[1].Tags)), "20")
	h.counted(`malformed_headers_total{kind="tag"} 7`)
	h.counted(`malformed_headers_total{kind="external_ref"} 1`)

	h = newHarness(t, answering(teamReply))
	h.project.TagAllowlist = map[string]bool{"b": true}
	h.start().ask(teamRequest, "X-Trimset-Tags", "a=1,b=2")
	equal(t, "allowed", fmt.Sprint(h.records(1)[0].Tags), "[{b 2}]")
}

func numbered(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestManyVerdictsGiveWayToTheRequestID(t *testing.T) {
	h := newHarness(t, answering(`{"answers":{`+numbered(200, `"q%d":{"noul":1}`)+`}}`)).start()
	got := h.ask(`{"questions":{` + numbered(200, `"q%d":{"type":"noul"}`) + `}}`)
	call := h.records(1)[0]
	equal(t, "decisions", len(call.Decisions), 200)
	equal(t, "request id", got.header.Get("X-Trimset-Request-Id"), call.RequestID.String())
	equal(t, "verdicts", verdictOf(got)+got.header.Get("X-Trimset-Decision-Id"), " ")
}

func TestVerdictsInTheBody(t *testing.T) {
	h := newHarness(t, answering(string(fasthttp.AppendGzipBytes(nil, []byte(teamReply+"\n"))), "Content-Encoding", "gzip", "ETag", `"x"`)).start()
	got := h.ask(`{"questions":{`+teamQuestion+`,"\"\n":{}}}`, "X-Trimset-Verdicts", "body")
	equal(t, "body", got.body, strings.TrimSuffix(teamReply, "}")+`,"trimset":{"team":{"decision_id":"`+h.records(1)[0].Decisions[0].ID.String()+
		`","action":"SELECT:billing","label":"billing","source":"policy","reason":null,"policy_version":7,"guarantee_status":"none","scalar":0.9},`+
		`"\"\n":{"decision_id":null,"action":"ESCALATE","label":null,"source":"default","reason":"invalid_probabilities",`+
		`"policy_version":null,"guarantee_status":null,"scalar":null}}}`+"\n")
	equal(t, "stale headers", got.header.Get("Content-Encoding")+got.header.Get("ETag"), "")
}

func TestAnAnswerInAnotherQuestionsPlaceIsNotUsed(t *testing.T) {
	h := newHarness(t, answering(`{"answers":[{"name":"b","probability":1},{"name":"other","probability":1}]}`))
	h.upstream.Format = wire.OpenAIDecisions
	got := h.start().ask(`{"questions":[{"type":"predicate","name":"a"},{"type":"predicate","name":"b"}]}`)
	equal(t, "reasons", got.header.Get("X-Trimset-Source"), "default;reason=invalid_probabilities,default;reason=no_policy")
}

func TestOpenAIFormat(t *testing.T) {
	h := newHarness(t, answering(`{"model":"m","answers":[{"type":"refusal"},{"type":"choice","probabilities":[
		{"value":"tech","probability":1},{"value":"billing","probability":0},{"value":"a b/é","probability":0}]}]}`))
	h.upstream.Format = wire.OpenAIDecisions
	const question = `{"type":"choice","name":"%s","instructions":"Which team?","choices":[{"value":"billing"},{"value":"a b/é"},{"value":"tech"}]}`
	got := h.start().ask(fmt.Sprintf(`{"input":"x","questions":[`+question+`,`+question+`]}`, "a", "b"), "X-Trimset-Verdicts", "body")
	equal(t, "verdicts", verdictOf(got), "BLOCK,SELECT:tech default;reason=refusal,policy;v=7")

	var body struct {
		Trimset []struct {
			ID uuid.UUID `json:"decision_id"`
		}
	}
	if err := json.Unmarshal([]byte(got.body), &body); err != nil || len(body.Trimset) != 2 {
		t.Fatalf("%s: %v", got.body, err)
	}
	refused := h.records(1)[0].Decisions[0]
	equal(t, "refusal", fmt.Sprint(refused.ID, refused.QuestionName, refused.Probabilities), fmt.Sprint(body.Trimset[0].ID, "a", "[]"))
}

func TestEncodedBodies(t *testing.T) {
	for encoding, compress := range map[string]func(dst, src []byte) []byte{
		"gzip": fasthttp.AppendGzipBytes, "deflate": fasthttp.AppendDeflateBytes, "br": fasthttp.AppendBrotliBytes, "zstd": fasthttp.AppendZstdBytes,
	} {
		t.Run(encoding, func(t *testing.T) {
			request, reply := string(compress(nil, []byte(teamRequest))), string(compress(nil, []byte(teamReply)))
			h := newHarness(t, answering(reply, "Content-Encoding", encoding)).start()
			for range 2 {
				got := h.ask(request, "Content-Encoding", encoding)
				equal(t, "request", h.lastReceived().body, request)
				equal(t, "reply", got.header.Get("Content-Encoding")+got.header.Get("Content-Length")+got.body, fmt.Sprint(encoding, len(reply), reply))
			}
			equal(t, "verdict", h.records(2)[1].Decisions[0].Verdict, "SELECT:billing")
		})
	}
}

func TestMultipartRequest(t *testing.T) {
	const body = "--b\r\nContent-Disposition: form-data; name=\"image\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\n\x89PNG\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"request\"\r\nContent-Type: application/json\r\n\r\n" + teamRequest + "\r\n--b--\r\n"
	h := newHarness(t, answering(teamReply)).start()
	equal(t, "verdict", verdictOf(h.ask(body, "Content-Type", "multipart/form-data; boundary=b")), "SELECT:billing policy;v=7")
	equal(t, "request", h.lastReceived().body, body)
}

func TestUnreadableCallsAreStillRelayed(t *testing.T) {
	bomb := string(fasthttp.AppendZstdBytes(nil, bytes.Repeat([]byte(" "), 33<<20)))
	for reason, c := range map[string]struct{ request, requestEncoding, reply, replyEncoding string }{
		"request_malformed": {strings.Repeat("[", 1<<20), "", teamReply, ""},
		"request_encoding":  {teamRequest, "gzip", teamReply, ""},
		"request_too_large": {bomb, "zstd", teamReply, ""},
		"reply_malformed":   {teamRequest, "", teamReply[1:], ""},
		"reply_encoding":    {teamRequest, "", teamReply, "compress"},
		"reply_too_large":   {teamRequest, "", bomb, "zstd"},
	} {
		t.Run(reason, func(t *testing.T) {
			h := newHarness(t, answering(c.reply, "Content-Encoding", c.replyEncoding)).start()
			got := h.ask(c.request, "Content-Encoding", c.requestEncoding, "X-Trimset-Verdicts", "body")
			equal(t, "request", h.lastReceived().body, c.request)
			equal(t, "reply", got.body+verdictOf(got), c.reply+" ")
			h.records(0)
			h.counted(fmt.Sprintf("unreadable_calls_total{reason=%q} 1", reason))
		})
	}
}

func TestCallsOnOneConnectionKeepTheirOwnValues(t *testing.T) {
	var n atomic.Int32
	h := newHarness(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Replace(teamReply, `"m"`, fmt.Sprintf(`"\u0073erved-%d"`, n.Add(1)-1), 1))
	}).start()
	for i := range 200 {
		h.ask(fmt.Sprintf(`{"model":"asked-%d","questions":{%s}}`, i, teamQuestion), "X-Trimset-Tags", fmt.Sprint("n=", i), "X-Trimset-External-Ref", fmt.Sprint(i))
	}
	for i, call := range h.records(200) {
		equal(t, "values", fmt.Sprintln(call.ModelRequested, call.ModelServed, call.Tags, call.ExternalRef), fmt.Sprintf("asked-%d served-%[1]d [{n %[1]d}] %[1]d\n", i))
	}
}

// Parsed questions are many times the size of their JSON, and count as what they are.
func TestQuestionsInFlightAreBounded(t *testing.T) {
	var questions strings.Builder
	for i := range wire.MaxQuestions - 1 {
		fmt.Fprintf(&questions, `"%d":{"options":["a","b","c","d","e","f","g","h"]},`, i)
	}
	request := strings.Replace(teamRequest, `"questions":{`, `"questions":{`+questions.String(), 1)
	model, held, _ := holding(t, answering(teamReply))
	h := newHarness(t, model)
	h.limits.BodyBytes = 10 << 20
	h.start().hold(twoMiBRequest)
	<-held

	h.expectOverloaded(h.send("POST /", gzipped(request), "X-Trimset-Key", proxyKey, "Content-Encoding", "gzip"))
	h.ask(request) // It is read only once it has been sent, and then its decision must not be lost.
	equal(t, "question", h.records(1)[0].Decisions[0].QuestionName, "team")
}
