package main

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

const secret = "the secret of the vectors"

var projectID = uuid.MustParse("5d0c7a52-3e1b-4f68-9a47-c2b8e6f01d93")

// The inputs are text, so that a reader's parser meets each spelling.
func canonicalCases() (cases []object) {
	for _, c := range []struct{ name, input, want string }{
		{"white space and key order", " {\n\"b\" : [ true , null ] ,\t\"a\" : { } , \"\" : [ ] }", `{"":[],"a":{},"b":[true,null]}`},
		{"keys that look like numbers", `{"9":0,"10":0,"a":0,"B":0}`, `{"10":0,"9":0,"B":0,"a":0}`},
		{"a repeated key", `{"a":1,"a":2}`, `{"a":2}`},
		{"a key that JavaScript treats apart", `{"__proto__":1}`, `{"__proto__":1}`},
		{"whole numbers", `[1.0,10e1,-0,-0.0,0e7,2.50E+1]`, `[1,100,0,0,0,25]`},
		{"where large numbers take an exponent", `[1e20,1e21,123456789012345678901234]`, `[100000000000000000000,1e+21,1.2345678901234569e+23]`},
		{"where small numbers take an exponent", `[1e-5,1e-6,1e-7,-2.5e-7]`, `[0.00001,0.000001,1e-7,-2.5e-7]`},
		{"integers past 2^53", `[9007199254740993,18446744073709551615]`, `[9007199254740992,18446744073709552000]`},
		{"the shortest digits", `[0.10000000000000001,0.30000000000000004,1e23]`, `[0.1,0.30000000000000004,1e+23]`},
		{"the ends of float64", `[4.9e-324,1e-400,1.7976931348623157e308]`, `[5e-324,0,1.7976931348623157e+308]`},
		{"escapes", `"\u0041\/\u0008\u0009\u000A\u000C\u000D\u001F\u0022\u005C"`, `"A/\b\t\n\f\r\u001f\"\\"`},
		{"what is never escaped", `"\u003c&\u007f\u2028"`, "\"<&\u007f\u2028\""},
		{"keys sort by UTF-16 units", `{"\uff21":1,"\ud83e\uddfe":2,"z":3}`, "{\"z\":3,\"\U0001f9fe\":2,\"\uff21\":1}"},
		{"NFC in strings", `["re\u0301sume\u0301","\u212b","\u1112\u1161\u11ab"]`, "[\"r\u00e9sum\u00e9\",\"\u00c5\",\"\ud55c\"]"},
		{"NFC is not NFKC", `"\ufb01\u00b2"`, "\"\ufb01\u00b2\""},
		{"NFC comes before sorting", `{"e\u0301":1,"f":2}`, "{\"f\":2,\"\u00e9\":1}"},
		{"keys that NFC makes equal", `{"\u00e9":1,"e\u0301":2}`, "{\"\u00e9\":2}"},
		{"a number past float64", `1e400`, ""},
		{"NaN", `NaN`, ""},
		{"a comma too many", `[1,]`, ""},
	} {
		entry := canonicalCase(c.input)
		agree(c.name, entry["canonical"], orNull(c.want))
		cases = append(cases, named(c.name, entry))
	}
	return cases
}

func canonicalCase(input string) object {
	text, err := wire.AppendCanonical(nil, []byte(input))
	if err != nil {
		return object{"input": input, "canonical": nil, "sha256": nil}
	}
	return object{"input": input, "canonical": string(text), "sha256": digest(text)}
}

func stateCases() (cases []object) {
	for _, c := range [][2]string{
		{"null", `null`},
		{"an empty string", `""`},
		{"a string", `"Parcel 8841 never came."`},
		{"a string that holds JSON", `"{\"a\":1}"`},
		{"an object", `{"amount":129.90,"items":["kettle"]}`},
		{"that object spelt another way", `{ "items": ["\u006bettle"], "amount": 1.299e2 }`},
		{"messages", `[{"role":"user","content":"Cafe\u0301 \ud83e\uddfe"}]`},
	} {
		cases = append(cases, named(c[0], stateCase(c[1])))
	}
	return append(cases, partCases()...)
}

func stateCase(state string) object {
	return object{"secret": secret, "project_id": projectID, "key_b64": wire.ProjectKey(secret, projectID), "state": state, "state_hash": stateHash(state)}
}

func stateHash(state string) string {
	sum := must(wire.NewStateHasher(wire.ProjectKey(secret, projectID)).Sum([]byte(state)))
	return hex.EncodeToString(sum[:])
}

func fingerprintCases() (cases []object) {
	p := fraudPolicy()
	add := func(name, patch string, same bool) {
		entry := fingerprintCase(patched(p, patch))
		agree(name, entry["intact"], same)
		cases = append(cases, named(name, entry))
	}
	add("a certified policy", `{}`, true)
	add("a number spelt another way", `{"audit_fraction":2.0e-2}`, true)
	add("a changed member", `{"audit_fraction":0.03}`, false)
	add("an unknown member is hashed", `{"note":"e\u0301"}`, false)
	return cases
}

func fingerprintCase(policy raw) object {
	fingerprint := "sha256:" + hashLess(policy, "fingerprint")
	return object{"policy": policy, "fingerprint": fingerprint, "intact": fingerprint == stated(policy, "fingerprint")}
}

func etagCases() (cases []object) {
	b := fraudBundle()
	add := func(name, patch string, same bool) {
		entry := etagCase(patched(b, patch))
		agree(name, entry["intact"], same)
		cases = append(cases, named(name, entry))
	}
	add("a bundle", `{}`, true)
	add("generated at another time", `{"generated_at":"2031-01-01T00:00:00Z"}`, true)
	add("emptied", `{"policies":[],"questions":{"fraud":null}}`, false)
	add("an unknown member is hashed", `{"region":"north"}`, false)
	return cases
}

func etagCase(bundle raw) object {
	etag := hashLess(bundle, "generated_at", "etag")
	return object{"bundle": bundle, "etag": etag, "intact": etag == stated(bundle, "etag")}
}

// stated returns the hash that a document gives for itself.
func stated(document raw, member string) (hash string) {
	var members map[string]raw
	ok(json.Unmarshal(document, &members))
	ok(json.Unmarshal(members[member], &hash))
	return hash
}

func hashLess(document raw, without ...string) string {
	var members map[string]raw
	ok(json.Unmarshal(document, &members))
	for _, name := range without {
		delete(members, name)
	}
	return digest(must(wire.AppendCanonical(nil, encode(members))))
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
