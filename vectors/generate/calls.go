package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// A request is a whole one, with the other parts of its multipart body.
type request struct {
	asking
	body  string
	parts []part
}

type part struct {
	Name    string `json:"name"`
	Content []byte `json:"content_b64"`
}

var (
	strictFraud = beside(fraud, `"instructions":"Doubt every claim."`)

	logo    = part{"asset-0", []byte("the logo")}
	receipt = part{"asset-1", []byte("the receipt")}
)

const logoAndReceipt = `"assets":{"<receipt>":{"type":"image","part":"asset-1"},"<logo>":{"type":"image","part":"asset-0"}}`

// beside returns a request that has members beside its questions.
func beside(a asking, members string, parts ...part) request {
	return request{a, `{` + members + `,"questions":` + a.questions + `}`, parts}
}

// inInput wraps a request as Cloudflare does.
func inInput(r request) request {
	r.body = `{"model":"outer","input":` + r.body + `}`
	return r
}

func (r request) read() *wire.Request {
	var parts []wire.Part
	for _, p := range r.parts {
		parts = append(parts, wire.Part{Name: p.Name, SHA256: sha256.Sum256(p.Content)})
	}
	read := new(wire.Request)
	ok(read.ReadWithParts(r.format, []byte(r.body), parts, wire.NewStateHasher(wire.ProjectKey(secret, projectID))))
	return read
}

func (r request) question() *wire.Question { return must(r.read().Asked())[0].Question }

func (r request) addTo(entry object) object {
	entry["format"], entry["request"], entry["parts"] = r.format, r.body, append([]part{}, r.parts...)
	return entry
}

func contextCases() (cases []object) {
	branded := systemOne("branded", `{"type":"noul","instructions":"Does it show <logo>?"}`)
	withLogo := fmt.Sprintf(`{"assets":{"<logo>":%q}}`, digest(logo.Content))
	const inline = `{"data":"bG9nbw==","type":"image"}`
	for _, c := range []struct {
		name string
		request
		want string // the context
	}{
		{"top-level instructions are context", strictFraud, `{"instructions":"Doubt every claim."}`},
		{"a family has the context too", beside(team, `"instructions":["Be brief."]`), `{"instructions":["Be brief."]}`},
		{"null is no context", beside(fraud, `"instructions":null`), ""},
		{"nor are other members", beside(fraud, `"model":"m","user":"u-7","keep_alive":"5m"`), ""},
		{
			"every member that is context", beside(sglangFraud, `"temperature":1.50,"system":"s","prompt_format_version":1,"instructions":"i","chat_template_kwargs":{"b":1,"a":2}`),
			`{"chat_template_kwargs":{"a":2,"b":1},"instructions":"i","prompt_format_version":1,"system":"s","temperature":1.5}`,
		},
		{"a request inside input", inInput(strictFraud), `{"instructions":"Doubt every claim."}`},
		{"only the asset that a question names is context", beside(branded, `"state":"<receipt>",`+logoAndReceipt, logo, receipt), withLogo},
		{"an asset named in a description", beside(systemOne("brand", `{"criteria":{"ours":"Like <logo>","other":null}}`), logoAndReceipt, logo, receipt), withLogo},
		{
			"an asset named in the top-level instructions", beside(fraud, `"instructions":"See <logo>",`+logoAndReceipt, logo, receipt),
			fmt.Sprintf(`{"assets":{"<logo>":%q},"instructions":"See <logo>"}`, digest(logo.Content)),
		},
		{"an asset that is in the JSON", beside(branded, `"assets":{"<logo>":`+inline+`}`), fmt.Sprintf(`{"assets":{"<logo>":%q}}`, digest([]byte(inline)))},
		{"a definition's keys, type and schema name no asset", beside(late, `"assets":{"instructions":"a","noul":"b","question":"c","":"d"}`), ""},
	} {
		q := c.question()
		var stated struct{ Context raw }
		ok(json.Unmarshal([]byte(q.Definition()), &stated))
		agree(c.name, string(stated.Context), c.want)
		cases = append(cases, named(c.name, c.addTo(definitionCase(c.asking, q))))
	}
	return cases
}

func partCases() (cases []object) {
	const state = `"state":"Is <receipt> real?"`
	hashed := func(assets, parts string) string {
		return `{"assets":{` + assets + `},"parts":[` + parts + `],` + state + `}`
	}
	quoted := func(content string) string { return `"` + digest([]byte(content)) + `"` }
	for _, c := range []struct {
		name string
		request
		want string // what is hashed
	}{
		{"a request with no parts", beside(fraud, `"model":"m","images":[],"assets":{},`+state), `"Is <receipt> real?"`},
		{"SGLang's input", beside(sglangFraud, `"input":{"b":1,"a":2}`), `{"a":2,"b":1}`},
		{"a state inside input", inInput(beside(fraud, `"model":"inner",`+state)), `"Is <receipt> real?"`},
		{"input is not read beside questions", beside(fraud, `"input":{"state":"other","questions":{}},`+state), `"Is <receipt> real?"`},
		{"images in the JSON", beside(fraud, state+`,"images":["b25l","dHd\u0076"]`), hashed("", quoted(`"b25l"`)+","+quoted(`"dHdv"`))},
		{"parts of a form", beside(fraud, state, receipt, logo), hashed("", quoted("the receipt")+","+quoted("the logo"))},
		{"assets in a form", beside(fraud, state+","+logoAndReceipt, logo, receipt), hashed(`"<logo>":`+quoted("the logo")+`,"<receipt>":`+quoted("the receipt"), "")},
		{
			"an asset whose part is missing, an image and a part with no asset", beside(fraud, state+`,"images":["b25l"],"assets":{"<receipt>":{"part":"gone"}}`, logo),
			hashed(`"<receipt>":`+quoted(`{"part":"gone"}`), quoted(`"b25l"`)+","+quoted("the logo")),
		},
	} {
		read := c.read()
		entry := c.addTo(stateCase(cmp.Or(string(read.State), "null")))
		entry["state_hash"], entry["hashed"], entry["model"] = hex.EncodeToString(read.StateHash[:]), c.want, orNull(string(read.Model))
		agree(c.name, entry["state_hash"], stateHash(c.want))
		cases = append(cases, named(c.name, entry))
	}
	return cases
}

func replyCases() (cases []object) {
	const none = -1
	for _, c := range []struct {
		name, members         string
		input, cached, output int64
		cost                  float64
	}{
		{"no usage", `"usage":null`, none, none, none, none},
		{"the vendors' spelling", `"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"output_tokens":2,"cost":0.5}`, 9, 4, 2, 0.5},
		{"camel case", `"usage":{"inputTokens":9,"outputTokens":2}`, 9, none, 2, none},
		{"a chat's spelling", `"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":4},"completion_tokens":2}`, 9, 4, 2, none},
		{"the vendors' spelling counts first", `"usage":{"input_tokens":9,"prompt_tokens":8}`, 9, none, none, none},
		{"Ollama's cached tokens", `"prompt_eval_cached_count":4,"usage":{"input_tokens":9}`, 9, 4, none, none},
		{"the same inside usage", `"usage":{"input_tokens":9,"prompt_eval_cached_count":4}`, 9, 4, none, none},
		{"Vercel's cost", `"providerMetadata":{"gateway":{"cost":"0.00025","marketCost":"1"}}`, none, none, none, 0.00025},
		{"the same in snake case", `"provider_metadata":{"gateway":{"cost":0.00025}}`, none, none, none, 0.00025},
		{"the cost in usage counts first", `"usage":{"cost":"0.5"},"providerMetadata":{"gateway":{"cost":"0.25"}}`, none, none, none, 0.5},
		{"a cost that is no number", `"providerMetadata":{"gateway":{"cost":"0.25 USD"}}`, none, none, none, none},
	} {
		body := `{"model":"m","answers":{},` + c.members + `}`
		var reply wire.Reply
		ok(reply.Read(wire.SystemOne, []byte(body), nil))
		agree(c.name, reply.Usage, wire.Usage{InputTokens: c.input, CachedTokens: c.cached, OutputTokens: c.output, CostUSD: c.cost})
		cases = append(cases, named(c.name, object{
			"format": wire.SystemOne, "reply": body, "model": string(reply.Model),
			"input_tokens": ifStated(c.input), "cached_tokens": ifStated(c.cached), "output_tokens": ifStated(c.output), "cost_usd": ifStated(c.cost),
		}))
	}
	return cases
}

func ifStated[T int64 | float64](v T) any {
	if v < 0 {
		return nil
	}
	return v
}
