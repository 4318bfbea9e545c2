package traffic

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// Uses lists the uses. It must not be changed.
var Uses = []Use{
	{
		Name: "refunds",
		Setups: []Setup{{
			Name: "fraud", About: "is this refund fraud?", rates: []float64{0.04, 0.96},
			// Fraud is so rare that accepting everything would look nearly flawless.
			Settings: json.RawMessage(`{"actions":{"high_means":"block"}}`), Target: risk("miss_rate", 0.1),
		}},
		questions: always(`{"fraud":{"type":"noul","instructions":"Is this refund request fraudulent?"}}`),
		tags:      []string{"channel=web", "channel=app", "channel=store"},
	},
	{
		Name: "tickets",
		Setups: []Setup{{
			Name: "team", About: "which team gets this ticket?", rates: []float64{0.35, 0.3, 0.2, 0.1, 0.05},
			Settings: json.RawMessage(`{}`), Target: risk("error_budget", 0.05),
		}},
		questions: always(`{"team":{"type":"choice","instructions":"Which team should handle this ticket?",` +
			`"options":["billing","technical","shipping","account","legal"]}}`),
		tags: []string{"plan=free", "plan=pro", "plan=enterprise"},
	},
	{
		Name: "listings",
		Setups: []Setup{{
			Name: "severity", About: "how bad is this listing?", rates: []float64{0.5, 0.2, 0.08, 0.22},
			Settings: json.RawMessage(`{"actions":{"accept_below_level":2,"block_from_level":3}}`), Target: risk("error_budget", 0.05),
		}},
		questions: always(`{"severity":{"type":"score","instructions":"How badly does this listing break the rules?",` +
			`"criteria":["Not at all","Untidy","Misleading","Prohibited"]}}`),
		tags: []string{"category=electronics", "category=clothing", "category=health"},
	},
	{
		Name: "prompts",
		Setups: []Setup{{
			Name: "model", About: "which model gets this prompt?", rates: []float64{0.55, 0.3, 0.15},
			Settings: json.RawMessage(`{}`), Target: risk("error_budget", 0.08),
		}},
		questions: always(`{"model":{"type":"choice","instructions":"Which is the cheapest model that can answer this prompt?",` +
			`"options":["small","medium","large"]}}`),
		tags: []string{"product=chat", "product=search", "product=code"},
	},
	{
		Name: "agent",
		Setups: []Setup{{
			Name: "tool", About: "which tool, of those on offer?",
			Settings: json.RawMessage(`{"options_vary":true}`), Target: risk("error_budget", 0.05),
		}, {
			Name: "safe", About: "is this tool call safe?", rates: []float64{0.85, 0.15},
			Settings: json.RawMessage(`{"actions":{"high_means":"accept"}}`), Target: risk("false_pass", 0.01),
		}},
		questions: agentStep,
		tags:      []string{"task=research", "task=coding", "task=support"},
	},
	{
		Name: "atm",
		Setups: []Setup{{
			Name: Question, About: "what went wrong at the ATM?", rates: []float64{0.3, 0.45, 0.25},
			Settings: json.RawMessage(`{}`), Target: risk("error_budget", 0.02),
		}},
		questions: always(questions),
		tags:      []string{"channel=chat", "channel=phone"},
	},
}

func risk(metric string, alpha float64) Target {
	return Target{Kind: "risk", Metric: metric, Alpha: alpha, Delta: 0.05}
}

func always(questions string) func(*rand.Rand) string {
	return func(*rand.Rand) string { return questions }
}

var tools = []string{"browse", "calendar", "edit_file", "pay", "query", "read_file", "run_tests", "search", "send_mail", "shell"}

// agentStep offers three to five of the tools, which makes 582 different lists.
func agentStep(random *rand.Rand) string {
	offered := slices.Clone(tools)
	random.Shuffle(len(offered), func(i, j int) { offered[i], offered[j] = offered[j], offered[i] })
	offered = offered[:3+random.IntN(3)]
	slices.Sort(offered)
	return fmt.Sprintf(`{"tool":{"type":"choice","instructions":"Which tool should the agent call next?","options":["%s"]},`+
		`"safe":{"type":"noul","instructions":"Is this call safe?"}}`, strings.Join(offered, `","`))
}
