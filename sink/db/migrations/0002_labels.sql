-- Placement: sharded by decision_id.
-- A report may come before its decision, so it is joined when read. Null is 0, '' or -1.
CREATE TABLE IF NOT EXISTS action_rows
(
    project_id UUID CODEC(ZSTD(1)),
    decision_id UUID CODEC(ZSTD(1)),
    action_taken LowCardinality(String),
    action_source LowCardinality(String),
    reason LowCardinality(String),
    policy_version UInt32,
    policy_fingerprint LowCardinality(String),
    audit Int8,
    -- The database's clock, so that reports through different gateways keep their order.
    received_at DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(received_at)
ORDER BY (project_id, decision_id)
SETTINGS index_granularity = 2048, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: sharded by outcome_key.
-- An outcome has a decision_id, or an external_ref with a question_id, a question_name or both.
CREATE TABLE IF NOT EXISTS outcome_rows
(
    project_id UUID CODEC(ZSTD(1)),
    -- 'i' and the outcome_id, or a random text for an outcome that has none.
    outcome_key String CODEC(ZSTD(1)),
    decision_id UUID CODEC(ZSTD(1)),
    external_ref String CODEC(ZSTD(1)),
    question_id LowCardinality(String),
    question_name LowCardinality(String),
    label_json LowCardinality(String),
    source LowCardinality(String),
    observed_at DateTime64(6, 'UTC') CODEC(ZSTD(1)),
    key_id UUID CODEC(ZSTD(1)),
    received_at DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1)),
    outcome_id String ALIAS if(startsWith(outcome_key, 'i'), substring(outcome_key, 2), ''),
    -- Of a decision's outcomes, that with the greatest precedence gives its label. Nothing in it depends on arrival.
    precedence Tuple(UInt8, DateTime64(6, 'UTC'), String, String, String) ALIAS (source != 'rule', observed_at, outcome_id, label_json, source),
    seniority UInt64 MATERIALIZED bitNot(toUInt64(toUnixTimestamp64Micro(received_at))) CODEC(ZSTD(1)),
    INDEX by_decision_id decision_id TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_external_ref external_ref TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = ReplacingMergeTree(seniority)
ORDER BY (project_id, outcome_key)
SETTINGS index_granularity = 2048, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
-- Finds the decisions that have a reference.
CREATE TABLE IF NOT EXISTS decision_refs
(
    project_id UUID CODEC(ZSTD(1)),
    external_ref String CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    decision_id UUID CODEC(ZSTD(1)),
    question_id LowCardinality(String),
    family_id LowCardinality(String),
    question_name LowCardinality(String),
    model_served LowCardinality(String),
    shadow Bool,
    refusal Bool,
    -- Equal for all the decisions of a group that share a reference, and quick to search by the million.
    case_hash UInt64 CODEC(NONE) SETTINGS (min_compress_block_size = 262144)
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, external_ref, ts, decision_id)
SETTINGS index_granularity = 256, min_compress_block_size = 8192, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE MATERIALIZED VIEW IF NOT EXISTS decision_refs_feed TO decision_refs
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, external_ref, ts, decision_id, question_id, family_id, question_name, model_served,
    notEmpty(shadow_of) AS shadow, empty(probabilities) AS refusal,
    sipHash64(project_id, external_ref, if(family_id = '', question_id, family_id), model_served) AS case_hash
FROM decision_rows
WHERE external_ref != '';

-- Placement: beside decision_rows.
-- Finds the decisions whose id does not tell the second of their ts. Any other is found by that second.
CREATE TABLE IF NOT EXISTS decision_strays
(
    project_id UUID CODEC(ZSTD(1)),
    decision_id UUID,
    ts DateTime64(6, 'UTC') CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, decision_id, ts)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
-- UUIDv7ToDateTime gives 1970 for any other version.
CREATE MATERIALIZED VIEW IF NOT EXISTS decision_strays_feed TO decision_strays
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, decision_id, ts
FROM decision_rows
WHERE toStartOfSecond(UUIDv7ToDateTime(decision_id, 'UTC')) != toStartOfSecond(ts);

-- Placement: beside decision_rows.
-- Copies of the audited decisions. Samples and the review queue want little else, and each granule of decision_rows has a few.
CREATE TABLE IF NOT EXISTS decision_audits
(
    project_id UUID CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    decision_id UUID,
    question_id LowCardinality(String),
    family_id LowCardinality(String),
    question_name LowCardinality(String),
    format LowCardinality(String),
    model_requested LowCardinality(String),
    model_served LowCardinality(String),
    probabilities Array(Float64) CODEC(ZSTD(1)),
    top_probability Float64 CODEC(ZSTD(1)),
    verdict LowCardinality(String),
    policy_version UInt32,
    policy_fingerprint LowCardinality(String),
    audit Bool,
    action_taken LowCardinality(String),
    action_source LowCardinality(String),
    external_ref String CODEC(ZSTD(1)),
    shadow_of UUID,
    seniority UInt64
)
ENGINE = ReplacingMergeTree(seniority)
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, ts, decision_id)
SETTINGS index_granularity = 2048, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE MATERIALIZED VIEW IF NOT EXISTS decision_audits_feed TO decision_audits
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, ts, decision_id, question_id, family_id, question_name, format, model_requested, model_served, probabilities, top_probability,
    verdict, policy_version, policy_fingerprint, audit, action_taken, action_source, external_ref, shadow_of, seniority
FROM decision_rows
WHERE audit;
