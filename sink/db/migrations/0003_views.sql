-- Placement: beside decision_rows.
-- The view decisions, and three columns that only trimset needs. project_id, ts and decision_id pass
-- through untouched, so that filters on them reach the indexes.
CREATE VIEW IF NOT EXISTS decision_facts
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
    nullIf(if(a.policy_version != 0, a.policy_version, r.policy_version), 0) AS policy_version,
    nullIf(if(a.policy_fingerprint != '', a.policy_fingerprint, r.policy_fingerprint), '') AS policy_fingerprint,
    toBool(if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit)) AS audit,
    nullIf(if(a.action_taken != '', a.action_taken, r.action_taken), '') AS action_taken,
    nullIf(if(a.action_taken != '', a.action_source, r.action_source), '') AS action_source,
    nullIf(a.reason, '') AS action_reason,
    nullIf(r.external_ref, '') AS external_ref,
    CAST(mapFromArrays(r.tag_keys, r.tag_values), 'Map(String, String)') AS tags,
    nullIf(lower(hex(r.state_hash)), '') AS state_hash,
    if(empty(r.state_hash), NULL, 'hmac-sha256/1') AS state_hash_alg,
    if(empty(r.shadow_of), 'primary', 'shadow') AS role,
    nullIf(r.shadow_of, toUUID('00000000-0000-0000-0000-000000000000')) AS shadow_of,
    r.top_json AS top_json,
    if(empty(r.shadow_of), r.decision_id, r.shadow_of) AS primary_id,
    if(r.verdict = '' AND a.policy_fingerprint != '', a.policy_fingerprint, r.policy_fingerprint) AS judged_by
FROM decision_rows AS r FINAL
LEFT ANY JOIN action_rows AS a FINAL ON r.project_id = a.project_id AND r.decision_id = a.decision_id
SETTINGS do_not_merge_across_partitions_select_final = 1, join_use_nulls = 0;

-- Placement: every node.
CREATE VIEW IF NOT EXISTS decisions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT * EXCEPT (top_json, primary_id, judged_by) FROM decision_facts;

-- Placement: every node.
CREATE VIEW IF NOT EXISTS outcomes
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
    o.received_at AS received_at
FROM outcome_rows AS o FINAL;

-- Placement: every node.
-- Each outcome beside the id of each decision that it names. One that names an id is here before that decision is.
CREATE VIEW IF NOT EXISTS outcome_targets
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, decision_id, outcome_key, label_json, source, observed_at, key_id, precedence
FROM outcome_rows FINAL
WHERE external_ref = ''
UNION ALL
SELECT o.project_id, r.decision_id, o.outcome_key, o.label_json, o.source, o.observed_at, o.key_id, o.precedence
FROM (SELECT * FROM decision_refs WHERE external_ref IN (SELECT external_ref FROM outcome_rows WHERE external_ref != '')) AS r
INNER JOIN outcome_rows AS o FINAL ON r.project_id = o.project_id AND r.external_ref = o.external_ref
WHERE o.external_ref != '' AND NOT r.shadow AND (
    o.question_id != '' AND (o.question_id = r.question_id OR o.question_id = r.family_id)
    OR o.question_name != '' AND o.question_name = r.question_name)
SETTINGS distributed_product_mode = 'global';

-- Placement: first shard.
-- Every version of every policy. policy is the whole document.
CREATE VIEW IF NOT EXISTS policies
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS WITH newest AS
(
    SELECT kind, project_id, id, argMax(body, (version, bitNot(_block_number))) AS text
    FROM documents
    WHERE kind IN ('policy', 'policy_history')
    GROUP BY kind, project_id, id
)
SELECT
    p.project_id AS project_id,
    toUUIDOrZero(p.id) AS policy_id,
    JSONExtractString(p.text, 'question_id') AS question_id,
    nullIf(JSONExtractString(p.text, 'question_name'), '') AS question_name,
    JSONExtractString(p.text, 'model_served') AS model_served,
    JSONExtractString(p.text, 'type') AS type,
    toUInt32(JSONExtractUInt(p.text, 'version')) AS version,
    JSONExtractString(h.entry, 'state') AS state,
    if(JSONLength(h.entry, 'suspended_by') > 0, 'suspended', JSONExtractString(p.text, 'guarantee', 'status')) AS guarantee_status,
    JSONExtract(p.text, 'guarantee', 'alpha', 'Nullable(Float64)') AS alpha,
    JSONExtract(p.text, 'guarantee', 'delta', 'Nullable(Float64)') AS delta,
    JSONExtractFloat(p.text, 'audit_fraction') AS audit_fraction,
    parseDateTime64BestEffortOrZero(JSONExtractString(p.text, 'created_at'), 6, 'UTC') AS created_at,
    JSONExtractString(p.text, 'fingerprint') AS fingerprint,
    p.text AS policy
FROM newest AS p
INNER JOIN
(
    SELECT project_id, arrayJoin(JSONExtractArrayRaw(text, 'versions')) AS entry, JSONExtractString(entry, 'policy_id') AS id
    FROM newest
    WHERE kind = 'policy_history'
) AS h ON p.project_id = h.project_id AND p.id = h.id
WHERE p.kind = 'policy';

-- Placement: first shard.
-- What firing claims, for each rule on a yes-or-no or a score: that the label is at least level, or is below it.
CREATE VIEW IF NOT EXISTS rule_claims
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    project_id,
    JSONExtractString(body, 'fingerprint') AS fingerprint,
    JSONExtractString(rule, 'action') AS action,
    JSONExtractString(rule, 'op') = 'ge' AS at_least,
    if(JSONExtractString(body, 'type') = 'noul', 1, JSONExtractUInt(rule, 'scalar', 'tail_ge')) AS level
FROM documents
ARRAY JOIN JSONExtractArrayRaw(body, 'rules') AS rule
WHERE kind = 'policy' AND JSONExtractString(body, 'type') != 'choice';

-- Placement: first shard.
-- decision_facts with the current label. An outcome that came before its decision may not fit it, and is passed over.
CREATE VIEW IF NOT EXISTS labeled_facts
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    d.* EXCEPT (current),
    d.current.1 AS label_json,
    d.current.2 AS label_source,
    d.current.3 AS observed_at,
    d.current.4 AS label_key_id,
    if(startsWith(label_json, '"'), JSONExtractString(label_json), label_json) AS label,
    if(d.refusal, NULL, toBool(d.top_json = label_json)) AS correct,
    multiIf(
        startsWith(coalesce(d.verdict, d.action_taken, ''), 'SELECT:'), toBool(substring(coalesce(d.verdict, d.action_taken), 8) != label),
        coalesce(d.verdict, d.action_taken, 'ESCALATE') = 'ESCALATE', NULL,
        d.type = 'choice', if(d.verdict_reason IS NULL, toBool(NOT correct), NULL),
        c.action = '', NULL,
        toBool((if(label_json = 'true', 1, toUInt8OrZero(label_json)) >= c.level) != c.at_least)) AS verdict_wrong
FROM
(
    SELECT
        f.* EXCEPT (candidates),
        arrayFirst(o -> empty(q.label_hashes) OR has(q.label_hashes, cityHash64(JSONExtractRaw(o.1))), f.candidates) AS current
    FROM
    (
        SELECT facts.*, candidates
        FROM decision_facts AS facts
        INNER JOIN
        (
            SELECT project_id, decision_id AS primary_id,
                arrayReverseSort((o, precedence) -> precedence, groupArray((toString(label_json), toString(source), observed_at, key_id)), groupArray(precedence)) AS candidates
            FROM outcome_targets
            GROUP BY project_id, decision_id
        ) AS l USING (project_id, primary_id)
    ) AS f
    LEFT ANY JOIN (SELECT project_id, question_id, label_hashes FROM question_rows) AS q USING (project_id, question_id)
) AS d
LEFT ANY JOIN rule_claims AS c
    ON d.project_id = c.project_id AND d.judged_by = c.fingerprint AND coalesce(d.verdict, d.action_taken, '') = c.action
WHERE label_json != ''
SETTINGS join_use_nulls = 0;

-- Placement: first shard.
CREATE VIEW IF NOT EXISTS labeled_decisions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT * EXCEPT (top_json, primary_id, judged_by, label_json, label_key_id) FROM labeled_facts;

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
) AS s ON q.project_id = s.project_id AND q.question_id = s.question_id
SETTINGS distributed_product_mode = 'global';
