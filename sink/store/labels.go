package store

import (
	"cmp"
	"strings"
)

// defaultRulePrefix and a decision's id are the key of the label that a default rule stored for it.
const defaultRulePrefix = "default_rule:"

// labelSettings must be among the settings of a query that is built on labeled
// or matches. They keep each join's sides as written, and let a large sort spill to disk.
const labelSettings = `join_use_nulls = 0, join_algorithm = 'hash', query_plan_join_swap_table = 0,
    max_bytes_before_external_sort = 268435456, max_bytes_ratio_before_external_sort = 0`

// A labelScope says what labeled and matches read, and how. Its strings are
// conditions, which must keep every row that bears on one of the decisions.
type labelScope struct {
	outcomes  string // on outcome_rows
	questions string // on question_rows
	catalogs  string // on documents

	// holdDecisions keeps the decisions in memory and streams the outcomes past them, for
	// when those may be far more. Otherwise it is the other way round.
	holdDecisions bool
	// ofPrimary gives each decision the outcomes of the one that its columns primary_decision_id, primary_external_ref,
	// primary_question_id, primary_family_id and primary_question_name describe, as befits a shadow.
	ofPrimary bool
	// onlyLabeled leaves out the decisions that have no label, and sooner than a filter would.
	onlyLabeled bool
	// key, if set, is one column that tells the decisions apart. labeled sorts by it, which is quicker for very many.
	key string
}

// ofQuestion is the scope for any number of decisions of the question or family
// @question in @project. It reads all of the project's outcomes.
func ofQuestion() labelScope {
	const project = "project_id = @project"
	return labelScope{outcomes: project, questions: project + " AND (question_id = @question OR family_id = @question)", catalogs: project}
}

// ofFew is the scope for a few decisions of @project, and reads every table through
// an index. Each argument may follow IN: a list's name, or a subquery in parentheses.
func ofFew(ids, refs, questions string) labelScope {
	// With FINAL the indexes on ids and references would bring along all that overlaps in other parts. So the keys are found first.
	return ofKeys("(SELECT outcome_key FROM "+namedBy(ids, refs)+")", questions)
}

// ofKeys is ofFew for when the outcomes' keys are known.
func ofKeys(keys, questions string) labelScope {
	const project = "project_id = @project"
	return labelScope{outcomes: project + " AND outcome_key IN " + keys, questions: project + " AND question_id IN " + questions, catalogs: project}
}

// namedBy follows FROM, for the outcomes in @project that have some ids or references.
func namedBy(ids, refs string) string {
	return "outcome_rows WHERE project_id = @project AND (decision_id IN " + ids + " OR external_ref != '' AND external_ref IN " + refs + ")"
}

// withoutDefaultRule passes over the labels that a default rule stored.
func (in labelScope) withoutDefaultRule() labelScope {
	in.outcomes += " AND NOT startsWith(outcome_key, '" + defaultRulePrefix + "')"
	return in
}

// labeled returns a query of decisions with their labels. With matches, it is
// the one definition of which outcome labels which decision.
//
// decisions is a subquery with at least the columns project_id, ts, decision_id,
// external_ref, question_id, family_id and question_name, none of them Nullable.
// The result has each decision once, with all of its columns and these:
//
//	label_json     '' for no label, and then the others that begin with label_ are zero too, but for
//	label_class    Int16: 1 for yes and 0 for no, or the index of the option or level in the
//	               decision's own question; -1 for no label; -2 for one that is not on its list
//	label_source, label_key_id, label_batch_id, label_received_at, label_observed_at, label_outcome_id
//	label_question how the outcome named the question; '' if it named the decision's id
//	classes        cityHash64(JSONExtractRaw(label)) of each class; empty if the question is not on record
//	options_vary   whether the question takes a label that is not among them, as it does when its family is in the catalog
//
// Its only parameters are those of the scope. For example, with @project and @question:
//
//	"SELECT label_class FROM (" + labeled(decisions, ofQuestion()) + ") SETTINGS " + labelSettings
//
// A filter on the result reaches the decisions' indexes if it is on project_id,
// ts, decision_id or question_id. Any other belongs in the subquery.
func labeled(decisions string, in labelScope) string {
	return matches(decisions, in) + `
ORDER BY ` + cmp.Or(in.key, "ts") + `, ` + byPrecedence + `
LIMIT 1 BY ` + cmp.Or(in.key, "project_id, ts, decision_id, question_id")
}

// precedence is greatest, column by column, for the match that prevails. Nothing in it depends on arrival.
var precedence = []string{"label_json != ''", "label_source != 'rule'", "label_observed_at", "label_outcome_id", "label_json", "label_source"}

// byPrecedence sorts a decision's matches, the one that prevails first.
var byPrecedence = strings.Join(precedence, " DESC, ") + " DESC"

// matches is labeled with a row for every outcome that names a decision and fits
// it. Unless the scope is onlyLabeled, a decision may also have rows with no label.
//
// An outcome names a decision by its id, or by its reference together with the
// id, family or name of its question. It fits if its label is one of the
// question's, or is any option at all in a family whose options vary, or if the
// question is not on record. One that came before its decision may not fit.
func matches(decisions string, in labelScope) string {
	named := ""
	if in.ofPrimary {
		named = "primary_"
	}
	// A subject is the hash of an id or a reference, so that one join finds both.
	// Names and labels are hashed too, which is done once for each distinct value.
	d := `(
    SELECT *, sipHash64(` + named + `decision_id) AS id_subject,
        arrayJoin(if(` + named + `external_ref = '', [id_subject], [id_subject, sipHash64(` + named + `external_ref, 'ref')])) AS subject
    FROM (` + decisions + `)
) AS d`
	o := `(
    SELECT project_id AS o_project, if(external_ref = '', sipHash64(decision_id), sipHash64(external_ref, 'ref')) AS o_subject,
        toUInt64(if(question_id = '', 0, sipHash64(question_id))) AS o_question_id, toUInt64(if(question_name = '', 0, sipHash64(question_name))) AS o_question_name,
        if(question_name != '', question_name, question_id) AS o_question, match(label_json, '^[0-9]') AS o_level,
        label_json AS o_label, cityHash64(JSONExtractRaw(label_json)) AS o_hash, source AS o_source, key_id AS o_key, batch_id AS o_batch,
        received_at AS o_received, observed_at AS o_observed, if(startsWith(outcome_key, 'i'), substring(outcome_key, 2), '') AS o_id
    FROM outcome_rows FINAL WHERE ` + in.outcomes + `
) AS o`
	left, join, right, keep := d, "LEFT", o, "fits OR subject = id_subject"
	if in.holdDecisions {
		left, join, right = o, "RIGHT", d
	}
	if in.onlyLabeled {
		join, keep = "INNER", "fits"
	}
	return `
WITH
    o_label != '' AND (subject = id_subject OR o_question_id = sipHash64(` + named + `question_id) OR o_question_id = sipHash64(` + named + `family_id)
        OR o_question_name = sipHash64(` + named + `question_name)) AS names_it,
    toInt16(indexOf(classes, o_hash) - 1) AS listed_as,
    names_it AND (listed_as >= 0 OR empty(classes) OR options_vary AND NOT o_level) AS fits
SELECT d.* EXCEPT (subject, id_subject), classes, options_vary,
    if(fits, toString(o_label), '') AS label_json,
    toInt16(multiIf(NOT fits, -1, listed_as < 0, -2, listed_as)) AS label_class,
    if(fits, toString(o_source), '') AS label_source,
    if(fits, o_key, defaultValueOfTypeName('UUID')) AS label_key_id,
    if(fits, o_batch, defaultValueOfTypeName('UUID')) AS label_batch_id,
    if(fits, o_received, toDateTime64(0, 6, 'UTC')) AS label_received_at,
    if(fits, o_observed, toDateTime64(0, 6, 'UTC')) AS label_observed_at,
    if(fits, o_id, '') AS label_outcome_id,
    if(fits, toString(o_question), '') AS label_question
FROM ` + left + `
` + join + ` JOIN ` + right + ` ON project_id = o_project AND subject = o_subject
LEFT ANY JOIN (
    SELECT project_id AS q_project, question_id AS q_id, if(type = 'noul', arrayReverse(label_hashes), label_hashes) AS classes,
        (project_id, family_id) GLOBAL IN (
            SELECT project_id, known
            FROM (
                SELECT project_id, argMax(body, (version, bitNot(_block_number))) AS catalog
                FROM documents WHERE kind = 'question_catalog' AND ` + in.catalogs + ` GROUP BY project_id)
            ARRAY JOIN JSONExtractKeys(catalog, 'entries') AS known) AS options_vary
    FROM question_rows WHERE ` + in.questions + `
) AS q ON project_id = q_project AND question_id = q_id
WHERE ` + keep
}
