-- Placement: every node.
CREATE TABLE IF NOT EXISTS schema_versions
(
    version UInt32,
    -- That the tables are sharded over, if any.
    cluster String,
    applied_at DateTime('UTC') DEFAULT now()
)
ENGINE = ReplacingMergeTree
ORDER BY version
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Placement: first shard.
-- Its block numbers put all writes in one order.
-- Of the rows with one version, the one with the lowest _block_number counts.
CREATE TABLE IF NOT EXISTS documents
(
    kind LowCardinality(String),
    project_id UUID,
    id String,
    version UInt64,
    writer UUID,
    body String CODEC(ZSTD(1)),
    written_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = MergeTree
ORDER BY (kind, project_id, id, version)
SETTINGS enable_block_number_column = 1, index_granularity = 256,
    non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: sharded by decision_id.
-- Null is stored as an empty string, 0, the zero UUID, NaN or -1.
CREATE TABLE IF NOT EXISTS decision_rows
(
    project_id UUID CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    decision_id UUID CODEC(ZSTD(1)),
    request_id UUID CODEC(ZSTD(1)),
    question_id LowCardinality(String),
    family_id LowCardinality(String),
    question_name LowCardinality(String),
    type LowCardinality(String),
    format LowCardinality(String),
    model_requested LowCardinality(String),
    model_served LowCardinality(String),
    probabilities Array(Float64) CODEC(ZSTD(1)),
    top_json LowCardinality(String),
    top_probability Float64 CODEC(ZSTD(1)),
    latency_ms Float64 CODEC(ZSTD(1)),
    cost_usd Float64 CODEC(ZSTD(1)),
    input_tokens Int64 CODEC(ZSTD(1)),
    cached_tokens Int64 CODEC(ZSTD(1)),
    output_tokens Int64 CODEC(ZSTD(1)),
    verdict LowCardinality(String),
    verdict_reason LowCardinality(String),
    scalar Float64 CODEC(ZSTD(1)),
    guarantee_status LowCardinality(String),
    policy_version UInt32,
    policy_fingerprint LowCardinality(String),
    audit Bool,
    action_taken LowCardinality(String),
    action_source LowCardinality(String),
    external_ref String CODEC(ZSTD(1)),
    tag_keys Array(LowCardinality(String)) CODEC(ZSTD(1)),
    tag_values Array(String) CODEC(ZSTD(1)),
    state_hash String CODEC(LZ4),
    shadow_of UUID,
    -- The highest seniority survives a merge, and it falls with time: the first insert wins.
    seniority UInt64 MATERIALIZED bitNot(toUInt64(toUnixTimestamp64Micro(now64(6)))),
    INDEX by_decision_id decision_id TYPE bloom_filter(0.01) GRANULARITY 4,
    INDEX by_policy policy_version TYPE minmax GRANULARITY 16,
    INDEX by_role shadow_of TYPE minmax GRANULARITY 16,
    -- One such row would fail every query of the tags.
    CONSTRAINT tags_pair_up CHECK length(tag_keys) = length(tag_values)
)
ENGINE = ReplacingMergeTree(seniority)
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, ts, decision_id)
SETTINGS index_granularity = 2048, min_compress_block_size = 16384, min_bytes_for_wide_part = 67108864, old_parts_lifetime = 5,
    non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: sharded by question_id.
CREATE TABLE IF NOT EXISTS question_rows
(
    project_id UUID,
    question_id String,
    family_id String,
    type LowCardinality(String),
    definition String CODEC(ZSTD(1)),
    -- A hash of each label that fits, as JSONExtractRaw spells it.
    label_hashes Array(UInt64) MATERIALIZED arrayMap(label -> cityHash64(label), multiIf(
        type = 'noul', ['true', 'false'],
        type = 'score', arrayMap(i -> toString(i), range(JSONLength(definition, 'levels'))),
        arrayMap(option -> JSONExtractRaw(option, 'value'), JSONExtractArrayRaw(definition, 'options'))))
)
ENGINE = ReplacingMergeTree
ORDER BY (project_id, question_id)
SETTINGS index_granularity = 1024, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE TABLE IF NOT EXISTS question_sightings
(
    project_id UUID,
    question_id String,
    family_id String,
    question_name String,
    model_requested String,
    model_served String,
    first_seen SimpleAggregateFunction(min, DateTime64(6, 'UTC'))
)
ENGINE = AggregatingMergeTree
ORDER BY (project_id, question_id, family_id, question_name, model_requested, model_served)
SETTINGS old_parts_lifetime = 5, non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE MATERIALIZED VIEW IF NOT EXISTS question_sightings_feed TO question_sightings
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, question_id, family_id, question_name, model_requested, model_served, min(ts) AS first_seen
FROM decision_rows
WHERE empty(shadow_of)
GROUP BY project_id, question_id, family_id, question_name, model_requested, model_served;

-- Placement: sharded by request_id.
CREATE TABLE IF NOT EXISTS raw_states
(
    project_id UUID CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    request_id UUID CODEC(ZSTD(1)),
    external_ref String CODEC(ZSTD(1)),
    state String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, ts, request_id)
SETTINGS old_parts_lifetime = 5, non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
