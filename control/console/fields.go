package console

import (
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/wire"
)

func input(k kind, pointer, label, help string, choices ...string) field {
	return field{Pointer: pointer, Label: label, Help: help, Kind: k, Choices: choices}
}

// actionFields say which answers are bad, which a policy has to know.
func actionFields(t wire.Type) []field {
	switch t {
	case wire.Noul:
		return []field{input(asText, "/settings/actions/high_means", "A yes means", "For “Is this fraud?” it is block.", "", "accept", "block")}
	case wire.Score:
		return []field{
			input(asNumber, "/settings/actions/accept_below_level", "Accept below level", "Levels count from 0."),
			input(asNumber, "/settings/actions/block_from_level", "Block from level", ""),
		}
	}
	return []field{
		input(asJSON, "/settings/actions/block_options", "Options that block", `A JSON list, such as ["spam"].`),
		input(asYesNo, "/settings/options_vary", "The options vary", "One policy then covers every list of options."),
	}
}

func questionForm(t wire.Type) []fieldset {
	return []fieldset{
		{"Gating", append(actionFields(t),
			input(asText, "/name", "Name", "Changing it pins it to this wording."),
			input(asText, "/settings/default_action", "Default action", "When no policy applies: ACCEPT, BLOCK, ESCALATE or SELECT:option."),
			input(asText, "/settings/on_suspend", "While suspended", "Keep the policy, or give the default action. Empty: the default action when the evidence is against the rules.", "", "keep", "default"),
			input(asJSON, "/settings/target", "Target for scheduled refits", `Such as {"kind": "risk", "metric": "error_budget", "alpha": 0.05, "delta": 0.05}.`),
			input(asYesNo, "/settings/auto_activate", "Activate refits", "A refit that certifies a wider policy puts it in force, with no approval."),
		)},
		{"Labels", []field{
			input(asText, "/settings/labels", "Labels cover", "Empty: only the audit sample and imports count.", "", "all", "random"),
			input(asNumber, "/settings/audit_fraction", "Audit fraction", "From 0 to 0.5, sent to a person whatever the answer. It is 0.02 unless set, and 0 is off."),
			input(asNumber, "/settings/label_horizon_days", "Days until a label comes", ""),
			input(asNumber, "/settings/window_days", "Days to learn from", ""),
			input(asYesNo, "/settings/pool", "Pool imports", "Imports of any age join the live decisions, and the guarantee assumes that they are alike."),
			input(asJSON, "/settings/default_rule", "Label when none comes", `Such as {"after_days": 60, "label": false}.`),
		}},
		{"Review", []field{
			input(asYesNo, "/settings/review/queue_audit", "Queue audits", ""),
			input(asYesNo, "/settings/review/queue_escalated", "Queue escalations", ""),
			input(asNumber, "/settings/review/deadline_days", "Days to review an audit", ""),
			input(asNumber, "/settings/review/capacity_per_day", "Reviews a day", "More than this raises an alert."),
			input(asText, "/settings/review/link_template", "Link to the case", "Such as https://example.com/cases/{external_ref}."),
		}},
		{"Shadow traffic", []field{
			input(asText, "/settings/shadow/model", "Candidate model", ""),
			input(asText, "/settings/shadow/upstream", "Its upstream", "Empty: the project's."),
			input(asNumber, "/settings/shadow/share", "Share of calls", ""),
			input(asYesNo, "/settings/shadow/audits", "Every audit too", "The candidate then earns a guarantee from the same labels."),
			input(asNumber, "/settings/shadow/daily_cap", "Most calls a day", ""),
		}},
		{"Cascade", []field{
			input(asText, "/settings/cascade/model", "Second model", "It is asked what the first model's policy escalates."),
			input(asText, "/settings/cascade/upstream", "Second model's upstream", "Empty: the project's."),
		}},
		{"Drift", []field{
			input(asNumber, "/settings/drift/psi", "PSI limit", ""),
			input(asNumber, "/settings/drift/p_value", "p-value limit", ""),
			input(asNumber, "/settings/drift/min_n", "Fewest decisions a day", ""),
		}},
	}
}

func projectForm(available project.Available) []fieldset {
	upstreams := []string{""}
	for _, u := range available.Upstreams {
		upstreams = append(upstreams, u.Name)
	}
	return []fieldset{
		{"Model", []field{
			input(asText, "/upstream/name", "Upstream", "", upstreams...),
			input(asText, "/upstream/credentials", "Credentials", "The caller's, or the key that the operator set.", "passthrough", project.ServerCredentials),
			input(asNumber, "/upstream/timeout_ms", "Timeout in milliseconds", ""),
			input(asJSON, "/upstream/fallback", "Fallback", `For calls that fail or are slow, such as {"name": "spare", "after_ms": 300}.`),
			input(asJSON, "/routes", "Routes", `Other upstreams by path or model, such as [{"model": "local-*", "upstream": "sglang"}].`),
			input(asNumber, "/proxy_max_body_mb", "Largest call in MB", ""),
			input(asText, "/refit_schedule", "Refit schedule", "A cron line, in UTC."),
			input(asJSON, "/prices", "Prices", `US dollars per million tokens, such as {"my-model": {"input": 0.1, "output": 0.4}}.`),
		}},
		{"Privacy", []field{
			input(asNumber, "/retention_days", "Days to keep decisions", "Lowering it deletes the older ones."),
			input(asNumber, "/unlabeled_retention_days", "Days to keep those with no label", ""),
			input(asYesNo, "/privacy/store_raw_state", "Store raw states", "Otherwise only a keyed hash is stored."),
			input(asNumber, "/privacy/raw_state_retention_days", "Days to keep raw states", ""),
			input(asJSON, "/privacy/tag_allowlist", "Tags to store", "A JSON list: [] for none, or blank for all."),
		}},
	}
}
