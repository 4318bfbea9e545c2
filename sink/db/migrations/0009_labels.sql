-- Placement: every node.
CREATE OR REPLACE VIEW outcomes
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    o.project_id AS project_id,
    -- Through a Distributed table, the column outcome_id would clash with this name.
    if(startsWith(o.outcome_key, 'i'), substring(o.outcome_key, 2), NULL) AS outcome_id,
    nullIf(o.decision_id, toUUID('00000000-0000-0000-0000-000000000000')) AS decision_id,
    nullIf(o.external_ref, '') AS external_ref,
    nullIf(if(o.question_name != '', o.question_name, o.question_id), '') AS question,
    if(startsWith(o.label_json, '"'), JSONExtractString(o.label_json), o.label_json) AS label,
    o.source AS source,
    o.observed_at AS observed_at,
    o.received_at AS received_at,
    nullIf(o.batch_id, toUUID('00000000-0000-0000-0000-000000000000')) AS batch_id
FROM outcome_rows AS o FINAL;

-- Placement: first shard.
-- decision_facts with the current label. The subquery l is what labeled in sink/store writes, and a test holds it to that.
CREATE OR REPLACE VIEW labeled_facts
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    l.* EXCEPT ('^(label_|primary_(decision_id|external_ref|question_id|family_id|question_name)$|classes$|options_vary$)'),
    l.label_json AS label_json,
    l.label_source AS label_source,
    l.label_observed_at AS observed_at,
    l.label_key_id AS label_key_id,
    if(startsWith(label_json, '"'), JSONExtractString(label_json), label_json) AS label,
    if(l.refusal, NULL, toBool(l.top_json = label_json)) AS correct,
    multiIf(
        startsWith(coalesce(l.verdict, l.action_taken, ''), 'SELECT:'),
            toBool(l.options_vary AND l.label_class < 0 OR substring(coalesce(l.verdict, l.action_taken), 8) != label),
        coalesce(l.verdict, l.action_taken, 'ESCALATE') = 'ESCALATE', NULL,
        l.type = 'choice', if(l.verdict_reason IS NULL, toBool(NOT correct), NULL),
        c.action = '', NULL,
        toBool((if(label_json = 'true', 1, toUInt8OrZero(label_json)) >= c.level) != c.at_least)) AS verdict_wrong
FROM
(
WITH
    project_outcomes AS (
        SELECT * FROM outcome_rows FINAL WHERE true),
    ref_outcomes AS (SELECT external_ref, question_id, question_name FROM outcome_rows WHERE true AND external_ref != ''),
    answer_lists AS (
        SELECT project_id AS q_project, question_id AS q_id, if(type = 'noul', arrayReverse(label_hashes), label_hashes) AS classes,
            (project_id, family_id) GLOBAL IN (
                SELECT project_id, arrayJoin(JSONExtractKeys(argMax(body, (version, bitNot(_block_number))), 'entries'))
                FROM documents WHERE kind = 'question_catalog' AND true GROUP BY project_id) AS options_vary
        FROM question_rows WHERE true),
    outranked AS (
        SELECT project_id, outcome_key FROM project_outcomes
        WHERE external_ref GLOBAL IN (
            SELECT any(external_ref) FROM ref_outcomes GROUP BY sipHash64(external_ref, question_id, question_name) HAVING count() > 4)
        QUALIFY 1 < row_number() OVER (
            PARTITION BY project_id, external_ref, question_id, question_name,
                if(cityHash64(JSONExtractRaw(label_json)) GLOBAL IN (SELECT arrayJoin(classes) FROM answer_lists WHERE NOT options_vary),
                    label_json, toString(match(label_json, '^[0-9]')))
            ORDER BY source != 'rule' DESC, observed_at DESC, if(startsWith(outcome_key, 'i'), substring(outcome_key, 2), '') DESC, label_json DESC, source DESC)),
    namings AS (SELECT DISTINCT arrayJoin([sipHash64(question_id), sipHash64(question_name, 'name')]) FROM ref_outcomes),
    o AS (
        SELECT project_id AS o_project, outcome_key AS o_key, label_json AS o_label, source AS o_source,
            key_id AS o_key_id, batch_id AS o_batch_id, received_at AS o_received_at, observed_at AS o_observed_at,
            arrayJoin(arrayFilter(subject -> subject != 0, [
                if(external_ref = '', sipHash64(decision_id), 0),
                if(external_ref != '' AND question_id != '', sipHash64(external_ref, question_id), 0),
                if(external_ref != '' AND question_name != '', sipHash64(external_ref, question_name, 'name'), 0)])) AS o_subject
        FROM project_outcomes WHERE external_ref = '' OR (project_id, outcome_key) GLOBAL NOT IN outranked),
    d AS (
        SELECT *, sipHash64(primary_decision_id) AS id_subject,
            arrayJoin(arrayFilter(subject -> subject != 0, [
                id_subject,
                if(primary_external_ref != '' AND sipHash64(primary_question_id) GLOBAL IN namings,
                    sipHash64(primary_external_ref, primary_question_id), 0),
                if(primary_external_ref != '' AND primary_family_id != '' AND sipHash64(primary_family_id) GLOBAL IN namings,
                    sipHash64(primary_external_ref, primary_family_id), 0),
                if(primary_external_ref != '' AND primary_question_name != '' AND sipHash64(primary_question_name, 'name') GLOBAL IN namings,
                    sipHash64(primary_external_ref, primary_question_name, 'name'), 0)])) AS subject
        FROM (
        SELECT f.*, f.primary_id AS primary_decision_id,
            toString(if(f.role = 'primary', ifNull(f.external_ref, ''), p.ref)) AS primary_external_ref,
            toString(if(f.role = 'primary', f.question_id, p.question)) AS primary_question_id,
            toString(if(f.role = 'primary', ifNull(f.family_id, ''), p.family)) AS primary_family_id,
            toString(if(f.role = 'primary', ifNull(f.question_name, ''), p.name)) AS primary_question_name
        FROM (SELECT * FROM decision_facts) AS f
        LEFT ANY JOIN (
            SELECT project_id AS project, decision_id AS id, external_ref AS ref, question_id AS question, family_id AS family, question_name AS name
            FROM decision_refs WHERE NOT shadow AND external_ref GLOBAL IN (SELECT external_ref FROM outcome_rows WHERE external_ref != '')
        ) AS p ON f.project_id = p.project AND f.primary_id = p.id)),
    toInt16(indexOf(classes, cityHash64(JSONExtractRaw(o_label))) - 1) AS listed_as,
    o_label != '' AND (listed_as >= 0 OR empty(classes) OR options_vary AND NOT match(o_label, '^[0-9]')) AS fits
SELECT d.* EXCEPT (subject, id_subject), classes, options_vary,
    if(fits, toString(o_label), '') AS label_json,
    toInt16(multiIf(NOT fits, -1, listed_as < 0, -2, listed_as)) AS label_class,
    if(fits, toString(o_source), '') AS label_source,
    if(fits, o_key_id, defaultValueOfTypeName('UUID')) AS label_key_id,
    if(fits, o_batch_id, defaultValueOfTypeName('UUID')) AS label_batch_id,
    if(fits, o_received_at, toDateTime64(0, 6, 'UTC')) AS label_received_at,
    if(fits, o_observed_at, toDateTime64(0, 6, 'UTC')) AS label_observed_at
FROM d INNER JOIN o ON project_id = o_project AND subject = o_subject
LEFT ANY JOIN answer_lists ON project_id = q_project AND question_id = q_id
WHERE fits
ORDER BY ts, fits DESC, label_source != 'rule' DESC, label_observed_at DESC,
    if(startsWith(o_key, 'i'), substring(o_key, 2), '') DESC, label_json DESC, label_source DESC
LIMIT 1 BY project_id, ts, decision_id, question_id
) AS l
LEFT ANY JOIN (SELECT project_id AS project, fingerprint, action, at_least, level FROM rule_claims) AS c
    ON l.project_id = c.project AND l.judged_by = c.fingerprint AND coalesce(l.verdict, l.action_taken, '') = c.action
SETTINGS distributed_product_mode = 'global', join_use_nulls = 0, join_algorithm = 'hash', query_plan_join_swap_table = 0,
    max_bytes_before_external_sort = 268435456, max_bytes_ratio_before_external_sort = 0;

-- Placement: first shard.
-- A view keeps the columns that it was created with.
CREATE OR REPLACE VIEW labeled_decisions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT * EXCEPT (top_json, primary_id, judged_by, label_json, label_key_id) FROM labeled_facts;
