// Package hosts lists where models are served.
package hosts

// CloudflareRun is where Cloudflare runs a model of any kind. The model's id may follow it.
const CloudflareRun = "/client/v4/accounts/*/ai/run"

// DecisionPaths are where vendors, gateways and clouds take decisions. A "*" is one segment.
var DecisionPaths = []string{
	"/v1/systemone", "/v1/decisions", "/", "/v3/compat/v1/systemone", "/v2/systemone", "/typesafe/v1/systemone",
	"/decisions", "/api/alpha/decisions", "/v1/evaluate", "/v4/ai/evaluation-model",
	CloudflareRun, CloudflareRun + "/@cf/cloudflare/*",
}
