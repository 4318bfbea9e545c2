-- Placement: every node.
-- project_id, ts and decision_id pass through untouched, so that filters on them reach the indexes.
CREATE VIEW IF NOT EXISTS decisions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    r.project_id AS project_id,
    'record/1' AS schema,
    r.decision_id AS decision_id,
    r.ts AS ts,
    nullIf(r.request_id, toUUID('00000000-0000-0000-0000-000000000000')) AS request_id,
    r.question_id AS question_id,
    nullIf(r.family_id, '') AS family_id,
    nullIf(r.question_name, '') AS question_name,
    r.type AS type,
    nullIf(r.format, '') AS format,
    r.model_requested AS model_requested,
    r.model_served AS model_served,
    r.probabilities AS probabilities,
    toBool(empty(r.probabilities)) AS refusal,
    multiIf(r.top_json IN ('', 'null'), NULL, startsWith(r.top_json, '"'), JSONExtractString(r.top_json), r.top_json) AS top_option,
    if(isNaN(r.top_probability), NULL, r.top_probability) AS top_probability,
    if(isNaN(r.latency_ms), NULL, r.latency_ms) AS latency_ms,
    if(isNaN(r.cost_usd), NULL, r.cost_usd) AS cost_usd,
    nullIf(r.input_tokens, -1) AS input_tokens,
    nullIf(r.cached_tokens, -1) AS cached_tokens,
    nullIf(r.output_tokens, -1) AS output_tokens,
    nullIf(r.verdict, '') AS verdict,
    nullIf(r.verdict_reason, '') AS verdict_reason,
    if(isNaN(r.scalar), NULL, r.scalar) AS scalar,
    nullIf(r.guarantee_status, '') AS guarantee_status,
    nullIf(r.policy_version, 0) AS policy_version,
    nullIf(r.policy_fingerprint, '') AS policy_fingerprint,
    r.audit AS audit,
    nullIf(r.action_taken, '') AS action_taken,
    nullIf(r.action_source, '') AS action_source,
    nullIf(r.external_ref, '') AS external_ref,
    CAST(mapFromArrays(r.tag_keys, r.tag_values), 'Map(String, String)') AS tags,
    nullIf(lower(hex(r.state_hash)), '') AS state_hash,
    if(empty(r.state_hash), NULL, 'hmac-sha256/1') AS state_hash_alg,
    if(empty(r.shadow_of), 'primary', 'shadow') AS role,
    nullIf(r.shadow_of, toUUID('00000000-0000-0000-0000-000000000000')) AS shadow_of
FROM decision_rows AS r FINAL
SETTINGS do_not_merge_across_partitions_select_final = 1;

-- Placement: every node.
CREATE VIEW IF NOT EXISTS questions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    q.project_id AS project_id,
    q.question_id AS question_id,
    nullIf(q.family_id, '') AS family_id,
    nullIf(s.newest_name, '') AS name,
    q.type AS type,
    q.definition AS definition,
    s.earliest AS first_seen
FROM question_rows AS q FINAL
LEFT JOIN
(
    SELECT
        project_id,
        question_id,
        argMaxIf(question_name, (named_at, question_name), question_name != '') AS newest_name,
        toNullable(min(named_at)) AS earliest
    FROM
    (
        SELECT project_id, question_id, question_name, toDateTime64(min(first_seen), 6, 'UTC') AS named_at
        FROM question_sightings
        GROUP BY project_id, question_id, question_name
    )
    GROUP BY project_id, question_id
) AS s ON q.project_id = s.project_id AND q.question_id = s.question_id;
