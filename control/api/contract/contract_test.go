package contract_test

import (
	"bytes"
	"cmp"
	"net/http"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"trimset.dev/trimset/control/api/contract"
	"trimset.dev/trimset/control/api/contract/contracttest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// expect wants an error that holds want, or none if want is empty.
func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestTheDocumentIsValidOpenAPI(t *testing.T) {
	for _, c := range []struct{ name, from, to, want string }{
		{"as served", "", "", ""},
		{"a broken reference", "schemas/PolicyView", "schemas/Nowhere", "Nowhere"},
		{"a repeated operation id", "listKeys", "createKey", "createKey"},
		{"an undeclared path parameter", "keys/{id}", "keys/{key_id}", "path parameters"},
		{"a misspelt keyword", `"maxItems"`, `"maxItem"`, "maxItem"},
	} {
		doc, err := openapi3.NewLoader().LoadFromData(bytes.Replace(must(contract.Document()), []byte(c.from), []byte(c.to), 1))
		if err == nil {
			err = doc.Validate(t.Context())
			if doc.OpenAPI != "3.1.0" {
				t.Errorf("the version is %s", doc.OpenAPI)
			}
		}
		expect(t, c.name, err, c.want)
	}
}

// Each case is checked against the schema's own file and against its copy in
// the OpenAPI document.
func TestExamplesFitTheirSchemas(t *testing.T) {
	spec, files := must(contracttest.Served()), jsonschema.NewCompiler()
	files.AssertFormat()
	const (
		segments = `"segments":{"tag":"tenant","values":[{"value":"a","rules":[]}],"rest":[]}`
		choice   = `"type":"choice","calibration":{"method":"identity","temperature":null,"a":null,"b":null,"x":null,"y":null}`
		never    = `"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":2`
	)
	for _, c := range []struct{ document, patch, want string }{
		{document: "question"},
		{document: "record"},
		{document: "outcome"},
		{document: "fit"},
		{document: "policy"},
		{document: "drift_report"},
		{document: "bundle"},
		{"question", `{"options":[]}`, "options"},
		{"record", `{"refusal":true,"probabilities":null}`, "probabilities"},
		{"record", `{"refusal":true}`, "/probabilities"},
		{"record", `{"probabilities":[0.5,0.5]}`, "maxItems"},
		{"record", `{"role":"shadow"}`, "shadow_of"},
		{"record", `{"ts":"yesterday"}`, "date-time"},
		{"outcome", `{"decision_id":"01900000-0000-7000-8000-000000000000"}`, "oneOf"},
		{"outcome", `{"decision_id":"01900000-0000-7000-8000-000000000000","external_ref":null,"question":null}`, ""},
		{"outcome", `{"question":null}`, "oneOf"},
		{"fit", `{"type":"choice"}`, "/calibration/method"},
		{"policy", `{"target":{"alpha":null}}`, "alpha"},
		{"policy", `{"fit_id":null}`, "fit_id"},
		{"policy", `{"rules":[],` + segments + `,"target":{"by":{"tag":"tenant"}},"guarantee":{"procedure":"series"}}`, ""},
		{"policy", `{"metrics":{"eval":{"n":0},"tune":{"segments":[{"value":"a","n":1,"automated":0,"rules":{}}]}}}`, ""},
		{"policy", `{` + segments + `}`, "/rules"},
		{"policy", `{"target":{"by":"tenant"}}`, "/target/by"},
		{"policy", `{` + choice + `,"option_count":{"min":1,"max":255}}`, ""},
		{"policy", `{"option_count":{"min":1,"max":255}}`, "/type"},
		{"policy", `{` + choice + `,"target":{"by":"option"},"rules":[{` + never + `,"per_option":[{"value":"a","threshold":2}]}]}`, ""},
		{"policy", `{` + choice + `,"rules":[{` + never + `}]}`, "/rules/0/threshold"},
		{"drift_report", `{"stats":{"psi":[1]}}`, "/stats/psi"},
		{"bundle", `{"extra":1}`, "extra"},
	} {
		example := must(os.ReadFile("../../../vectors/examples/" + c.document + ".json"))
		text := must(jsonpatch.MergePatch(example, []byte(cmp.Or(c.patch, "{}"))))
		schema := must(files.Compile("schemas/" + c.document + ".json"))
		expect(t, "the file: "+c.document+c.patch, schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))), c.want)
		expect(t, "the document: "+c.document+c.patch, spec.Fits(c.document, text), c.want)
	}
}

func TestAReplyThatDepartsIsCaught(t *testing.T) {
	const plain, page = "application/json", `{"items":[],"next_cursor":null}`
	for _, c := range []struct {
		line                    string
		status                  int
		contentType, body, want string
	}{
		{"GET /v1/admin/keys?limit=1", 200, plain, page, ""},
		{"GET /v1/admin/secrets", 200, plain, page, "route is not in"},
		{"PUT /v1/admin/keys", 200, plain, page, "route is not in"},
		{"GET /v1/admin/keys", 202, plain, page, "status 202"},
		{"GET /v1/admin/keys", 200, "text/html", page, "text/html"},
		{"GET /v1/admin/keys", 200, plain, `{"items":[]}`, "next_cursor"},
		{"GET /v1/admin/keys", 200, plain, `{"items":[],"next_cursor":null,"total":0}`, "total"},
		{"DELETE /v1/admin/keys/1", 204, plain, "{}", "not in the document"},
		{"GET /v1/policies", 304, "", "", "ETag is missing"},
		{"GET /v1/admin/exports/decisions", 200, "application/x-ndjson", "{}\n", "record"},
		{"POST /v1/systemone", 401, plain, `{"error":"trimset: no key"}`, "detail"},
		{"POST /v1/systemone", 401, plain, `{"error":"the model's own words"}`, ""},
		{"POST /v1/systemone", 200, plain, `{"trimset":[{"action":"ACCEPT"}]}`, "decision_id"},
	} {
		method, target, _ := strings.Cut(c.line, " ")
		reply := contracttest.Reply{Status: c.status, Header: http.Header{"Content-Type": {c.contentType}}, Body: []byte(c.body)}
		expect(t, c.line+" "+c.body, must(contracttest.Served()).CheckReply(method, target, reply), c.want)
	}
}
