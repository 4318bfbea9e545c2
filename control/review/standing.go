package review

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/page"
)

const (
	// rankUnit is a priority of 1 as a rank, which is whole so that a cursor holds it exactly.
	rankUnit = 1_000_000
	// outcomePrefix and a decision's id are the id of the outcome that its review gives.
	outcomePrefix = "review:"
)

// A standing is what the queue makes of one decision.
type standing struct {
	ID       uuid.UUID `ch:"decision_id"`
	Audit    bool      `ch:"is_audit"`
	Rank     int64     `ch:"rank"`
	Tiebreak string    `ch:"tiebreak"` // greater for an older decision
	State    string    `ch:"state"`
	Label    string    `ch:"label"` // the reviewer's, as JSON
}

// position has the rank where other lists have a time.
func (s standing) position() page.Position {
	return page.Position{Time: time.UnixMicro(s.Rank), ID: s.Tiebreak}
}

// A scope bounds the rows that standings reads of each table. Its strings are SQL.
type scope struct {
	table                                           string // decision_rows, or decision_audits if no other decision can be an item
	decisions, reports, outcomesByID, outcomesByRef string
	items                                           string // on a candidate

	ranked int  // how many candidates are kept, from the top
	busy   bool // there may be far more than a search needs
}

// standings returns a query with a standing for each item in scope. It is the
// one definition of the queue. It reads the tables, since the views would join
// all of a project's reports and references, and it lets outcomes stream past
// the candidates, so that its memory follows their number alone.
func standings(in scope) string {
	// A refusal is in no sample, so it is never an audit item. A subject is a
	// hash of one way in which an outcome can name a decision.
	const query = `
		WITH candidates AS (
			WITH @rule_ids AS ids, arrayEnumerate(ids) AS places,
				transform(question_id, ids, places, transform(family_id, ids, places, toUInt32(1))) AS place,
				if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit) AND notEmpty(probabilities) AS audited,
				multiIf(a.action_taken != '', a.action_taken, r.action_taken != '', r.action_taken, verdict) = 'ESCALATE' AS escalated,
				greatest(audited * arrayElement(@audit_days, place), escalated * arrayElement(@escalation_days, place)) AS days
			SELECT decision_id, question_id, toBool(audited) AS is_audit,
				toUnixTimestamp64Micro(ts) + toInt64(days) * 86400000000 <= @now AS lapsed,
				toInt64(round(@rank_unit * (if(isNaN(top_probability), 1, 1 - top_probability) + 2 * audited - 4 * (decision_id IN skipped)))) AS rank,
				concat(hex(bitNot(toUInt64(toUnixTimestamp64Micro(ts)))), toString(decision_id)) AS tiebreak,
				if(external_ref = '', [sipHash64(decision_id)], [sipHash64(decision_id), sipHash64(external_ref, 'id', question_id),
					sipHash64(external_ref, 'id', family_id), sipHash64(external_ref, 'name', question_name)]) AS subjects
			FROM %[6]s AS r
			LEFT ANY JOIN (SELECT decision_id, action_taken, audit FROM action_rows FINAL WHERE project_id = @project AND %[2]s) AS a USING (decision_id)
			WHERE project_id = @project AND %[1]s AND empty(shadow_of) AND days > 0 AND %[5]s
			ORDER BY rank DESC, tiebreak DESC LIMIT %[7]d
		), labels AS (
			SELECT sipHash64(decision_id) AS subject, toString(label_json) AS label_json, received_at,
				outcome_key = concat('i', @outcome_prefix, toString(decision_id)) AS reviewed
			FROM outcome_rows WHERE project_id = @project AND external_ref = '' AND %[3]s
			UNION ALL
			SELECT sipHash64(external_ref, way, value), toString(label_json), received_at, false
			FROM outcome_rows ARRAY JOIN ['id', 'name'] AS way, [toString(question_id), toString(question_name)] AS value
			WHERE project_id = @project AND external_ref != '' AND value != '' AND %[4]s
		)
		SELECT decision_id, is_audit, rank, tiebreak, label, multiIf(
			label != '', 'labeled',
			lapsed OR notEmpty(given) AND (empty(label_hashes) OR hasAny(label_hashes, given)), 'closed',
			decision_id IN held, 'claimed', 'queued') AS state
		FROM (
			SELECT decision_id, any(c.question_id) AS question_id, any(c.is_audit) AS is_audit, any(c.lapsed) AS lapsed,
				any(c.rank) AS rank, any(c.tiebreak) AS tiebreak, argMinIf(label_json, received_at, reviewed) AS label,
				groupUniqArrayIf(cityHash64(JSONExtractRaw(label_json)), label_json != '') AS given
			FROM labels RIGHT JOIN (SELECT * EXCEPT (subjects), arrayJoin(subjects) AS subject FROM candidates) AS c USING (subject)
			GROUP BY decision_id
		) AS items
		LEFT ANY JOIN (
			SELECT question_id, label_hashes FROM question_rows
			WHERE project_id = @project AND question_id IN (SELECT question_id FROM %[6]s WHERE project_id = @project AND %[1]s)
		) AS q USING (question_id)`
	return fmt.Sprintf(query, in.decisions, in.reports, in.outcomesByID, in.outcomesByRef, in.items, in.table, in.ranked)
}
