-- Placement: sharded by outcome_key.
-- The batch that an outcome came in, or zero.
ALTER TABLE outcome_rows ADD COLUMN IF NOT EXISTS batch_id UUID CODEC(ZSTD(1));

-- Placement: sharded by decision_id.
ALTER TABLE decision_rows
    ADD COLUMN IF NOT EXISTS session String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS trace_id String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS span_id String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS key_id UUID CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS stage UInt8 CODEC(ZSTD(1));

-- Placement: sharded by decision_id.
-- They index what the view decisions shows, so that a filter on the view reaches them.
ALTER TABLE decision_rows
    ADD INDEX IF NOT EXISTS by_session nullIf(session, '') TYPE bloom_filter(0.01) GRANULARITY 4,
    ADD INDEX IF NOT EXISTS by_trace_id nullIf(trace_id, '') TYPE bloom_filter(0.01) GRANULARITY 4;

-- Placement: sharded by request_id.
ALTER TABLE raw_states ADD COLUMN IF NOT EXISTS session String CODEC(ZSTD(1));

-- Placement: beside decision_rows.
-- The view decisions, and three columns that only trimset needs. project_id, ts and decision_id pass
-- through untouched, so that filters on them reach the indexes.
CREATE OR REPLACE VIEW decision_facts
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
    nullIf(r.session, '') AS session,
    nullIf(r.trace_id, '') AS trace_id,
    nullIf(r.span_id, '') AS span_id,
    nullIf(r.key_id, toUUID('00000000-0000-0000-0000-000000000000')) AS key_id,
    nullIf(r.stage, 0) AS stage,
    r.top_json AS top_json,
    if(empty(r.shadow_of), r.decision_id, r.shadow_of) AS primary_id,
    if(r.verdict = '' AND a.policy_fingerprint != '', a.policy_fingerprint, r.policy_fingerprint) AS judged_by
FROM decision_rows AS r FINAL
LEFT ANY JOIN action_rows AS a FINAL ON r.project_id = a.project_id AND r.decision_id = a.decision_id
SETTINGS do_not_merge_across_partitions_select_final = 1, join_use_nulls = 0;

-- Placement: every node.
CREATE OR REPLACE VIEW decisions
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT * EXCEPT (top_json, primary_id, judged_by) FROM decision_facts;

-- Placement: sharded by request_id.
CREATE TABLE IF NOT EXISTS failed_call_rows
(
    project_id UUID CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    request_id UUID CODEC(ZSTD(1)),
    upstream LowCardinality(String),
    model_requested LowCardinality(String),
    question_names Array(String) CODEC(ZSTD(1)),
    status UInt16,
    reason LowCardinality(String),
    latency_ms Float64 CODEC(ZSTD(1)),
    external_ref String CODEC(ZSTD(1)),
    session String CODEC(ZSTD(1)),
    trace_id String CODEC(ZSTD(1)),
    tag_keys Array(LowCardinality(String)) CODEC(ZSTD(1)),
    tag_values Array(String) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, ts, request_id)
SETTINGS old_parts_lifetime = 5, non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: every node.
CREATE VIEW IF NOT EXISTS failed_calls
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    f.project_id AS project_id,
    f.ts AS ts,
    f.request_id AS request_id,
    f.upstream AS upstream,
    f.model_requested AS model_requested,
    f.question_names AS question_names,
    f.status AS status,
    f.reason AS reason,
    f.latency_ms AS latency_ms,
    nullIf(f.external_ref, '') AS external_ref,
    nullIf(f.session, '') AS session,
    nullIf(f.trace_id, '') AS trace_id,
    CAST(mapFromArrays(f.tag_keys, f.tag_values), 'Map(String, String)') AS tags
FROM failed_call_rows AS f FINAL;
