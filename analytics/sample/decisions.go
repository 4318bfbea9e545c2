package sample

import (
	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/wire"
)

// A kind is what decides whether a decision counts. None depends on a label or on a verdict.
type kind = string

const (
	young    kind = "young" // not mature
	old      kind = "old"   // before the window
	imported kind = "imported"
	audited  kind = "audited"
	ungated  kind = "ungated" // made with no policy in force
	gated    kind = "gated"
)

// These queries read the tables and not the views, which would join the reports
// and labels of every project, and hide when a row was stored.
const (
	// asked picks the rows of a question or a family. An id is never both.
	asked = `project_id = @project AND (question_id = @question OR family_id = @question)
		AND empty(shadow_of) AND notEmpty(probabilities)`

	// These mark where window.bound puts its conditions.
	windowRows = `true /* window */`
	drawnRows  = `true /* drawn */`

	// window.bound can put likelyRows for allRows. They leave out the decisions
	// that a policy made and did not audit, which as a rule are nearly all.
	allRows    = `decision_rows AS r FINAL`
	likelyRows = `(
		SELECT ` + likelyColumns + ` FROM decision_audits FINAL WHERE ` + asked + `
		UNION ALL
		SELECT ` + likelyColumns + ` FROM decision_rows FINAL WHERE ` + asked + ` AND policy_version = 0 AND NOT audit) AS r`
	likelyColumns = `project_id, ts, decision_id, question_id, family_id, question_name, format, model_requested, model_served, probabilities,
		verdict, policy_version, policy_fingerprint, audit, action_taken, action_source, external_ref, shadow_of, seniority`

	// decisions has each decision once, with its action report applied as in decision_facts.
	decisions = `
		SELECT decision_id, ts, question_id, model_served, external_ref, probabilities,
			toInt64(bitNot(seniority)) AS stored_at,
			format = 'direct' AND model_requested = 'import' AS is_import,
			if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit) AS is_audit,
			r.policy_version != 0 OR r.policy_fingerprint != '' OR r.action_source = 'policy' OR a.under_policy AS under_policy,
			if(a.action_taken != '', a.action_taken = 'BLOCK', if(r.action_taken != '', r.action_taken = 'BLOCK', verdict = 'BLOCK')) AS blocked
		FROM ` + allRows + `
		LEFT ANY JOIN (
			SELECT decision_id, action_taken, audit,
				policy_version != 0 OR policy_fingerprint != '' OR action_source = 'policy' AS under_policy
			FROM action_rows FINAL WHERE project_id = @project
		) AS a USING (decision_id)
		WHERE ` + asked + ` AND ` + windowRows

	// group has the decisions of one model, each with its kind.
	group = `
		SELECT *, toUnixTimestamp64Micro(ts) + if(is_audit, @review, 0) AS due,
			CAST(multiIf(is_import, if(stored_at > @imported_after, 3, 2), due > @to, 1, due <= @from, 2, is_audit, 4, under_policy, 6, 5),
				'Enum8(\'young\' = 1, \'old\', \'imported\', \'audited\', \'ungated\', \'gated\')') AS kind
		FROM (` + decisions + `) WHERE model_served = @model`

	// options has the hashes of each question's labels, in the order of their classes.
	options = `
		SELECT question_id, if(type = 'noul', arrayReverse(label_hashes), label_hashes) AS classes
		FROM question_rows WHERE project_id = @project AND (question_id = @question OR family_id = @question)`

	// settings keep the decisions streaming past the joins, and make a large sample spill to disk.
	settings = `
		SETTINGS do_not_merge_across_partitions_select_final = 1, join_use_nulls = 0,
			join_algorithm = 'hash', query_plan_join_swap_table = 0,
			max_bytes_before_external_group_by = 268435456, max_bytes_before_external_sort = 268435456,
			max_bytes_ratio_before_external_sort = 0`
)

// arguments returns what the queries name with @, and more.
func (s Spec) arguments(w window, more ...any) []any {
	var rule DefaultRule // whose null label fits no question
	if s.DefaultRule != nil {
		rule = *s.DefaultRule
	}
	return append(more,
		clickhouse.Named("project", s.Project),
		clickhouse.Named("question", s.Question.ID()),
		clickhouse.Named("yes_or_no", s.Question.Type() == wire.Noul),
		clickhouse.Named("model", s.Model),
		clickhouse.Named("seed", s.Seed),
		clickhouse.Named("now", s.Now.UnixMicro()),
		clickhouse.Named("from", w.from.UnixMicro()),
		clickhouse.Named("to", w.to.UnixMicro()),
		clickhouse.Named("review", w.review.Microseconds()),
		clickhouse.Named("imported_after", w.importedAfter.UnixMicro()),
		clickhouse.Named("rule_days", rule.AfterDays),
		clickhouse.Named("rule_label", rule.Label.JSON()),
	)
}
