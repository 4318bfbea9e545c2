package store

import (
	"math"
	"strings"
)

// reviewItems returns a query with a ReviewItem for each decision in scope that is one. It
// is the one definition of the queue. It reads the tables, since the views would join
// all of a project's reports and references, and its memory follows the number of candidates.
//
// A rank is whole, so that a cursor holds it exactly. Its top two bits put audits before
// escalations, and what was skipped last. The others are those of the doubt, which as a
// Float64 from 0 to 1 needs just 62, so answers that differ at all are told apart.
func reviewItems(in reviewScope) string {
	// A refusal is in no sample, so it is never an audit item. The doubt
	// of a yes or no comes from P(yes), since 1 less a tiny number has lost its digits.
	candidates := `
		WITH @rule_ids AS rule_ids, arrayEnumerate(rule_ids) AS places,
			transform(question_id, rule_ids, places, transform(family_id, rule_ids, places, toUInt32(1))) AS place,
			if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit) AND notEmpty(probabilities) AS audited,
			multiIf(a.action_taken != '', a.action_taken, r.action_taken != '', r.action_taken, verdict) = 'ESCALATE' AS escalated,
			greatest(audited * arrayElement(@audit_days, place), escalated * arrayElement(@escalation_days, place)) AS days,
			abs(multiIf(isNaN(top_probability), 1,
				length(probabilities) = 1 AND top_probability > 0, least(probabilities[1], 1 - probabilities[1]),
				1 - top_probability)) AS doubt
		SELECT project_id, ts, decision_id, external_ref, question_id, family_id, question_name, toBool(audited) AS is_audit,
			toUnixTimestamp64Micro(ts) + toInt64(days) * 86400000000 <= @now AS lapsed,
			0x4000000000000000 * (audited - 2 * (decision_id IN skipped))
				+ bitXor(reinterpretAsInt64(doubt), audited * toInt64(0x3FFFFFFFFFFFFFFF)) AS rank,
			concat(hex(bitNot(toUInt64(toUnixTimestamp64Micro(ts)))), toString(decision_id)) AS tiebreak
		FROM ` + in.table + ` AS r
		LEFT ANY JOIN (SELECT decision_id, action_taken, audit FROM action_rows FINAL WHERE project_id = @project AND ` + in.reports + `) AS a USING (decision_id)
		WHERE project_id = @project AND ` + in.decisions + ` AND empty(shadow_of) AND days > 0 AND ` + in.items + `
		ORDER BY rank DESC, tiebreak DESC LIMIT @ranked`
	in.labels.holdDecisions = true
	return `
		WITH startsWith(label_outcome_id, concat('` + reviewPrefix + `', toString(decision_id))) AS reviewed
		SELECT decision_id, is_audit, rank, tiebreak, toBool(options_vary) AS varies,
			countIf(reviewed) AS reviews,
			argMaxIf(label_json, label_observed_at, reviewed) AS label,
			argMaxIf(label_key_id, label_observed_at, reviewed) AS reviewer,
			maxIf(label_observed_at, reviewed) AS reviewed_at,
			toBool(reviews > 0 AND NOT argMaxIf(reviewed, (` + strings.Join(precedence, ", ") + `), label_json != '')) AS overtaken,
			multiIf(reviews > 0, 'labeled', lapsed OR max(label_json != ''), 'closed', decision_id IN held, 'claimed', 'queued') AS state
		FROM (` + matches(candidates, in.labels) + `)
		GROUP BY decision_id, is_audit, rank, tiebreak, lapsed, options_vary`
}

// Priority is Rank as people read it: the doubt for an escalation, 3 less the doubt for an audit, and 4 less after a skip.
func (i ReviewItem) Priority() float64 {
	const doubtBits = 1<<62 - 1
	priority := math.Float64frombits(uint64(i.Rank & doubtBits))
	if i.Audit {
		priority = 3 - math.Float64frombits(uint64(^i.Rank&doubtBits))
	}
	if i.Rank < 0 {
		priority -= 4
	}
	return math.Round(priority*1e14) / 1e14 // so that 1 - 0.55 reads as 0.45
}

// A reviewScope bounds the rows that reviewItems reads of each table. Its strings are SQL.
type reviewScope struct {
	table              string // decision_rows, or decision_audits if no other decision can be an item
	decisions, reports string
	items              string // on a candidate
	labels             labelScope
}
