-- Placement: beside decision_rows.
-- A slice of five minutes is stale while its marks do not sum to zero. A change adds a random number, and a rebuild
-- takes away the sum that it saw before it began, so no clock decides which changes it has covered.
CREATE TABLE IF NOT EXISTS rollup_marks
(
    project_id UUID,
    slice DateTime('UTC'),
    written UInt64,
    deleted UInt64
)
ENGINE = SummingMergeTree
ORDER BY (project_id, slice)
SETTINGS old_parts_lifetime = 5, fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE MATERIALIZED VIEW IF NOT EXISTS rollup_decisions_feed TO rollup_marks
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, toStartOfFiveMinutes(ts) AS slice, rand64() AS written
FROM decision_rows
GROUP BY project_id, slice;

-- Placement: beside decision_rows.
-- Both mentions of action_rows stand for the rows being inserted.
CREATE MATERIALIZED VIEW IF NOT EXISTS rollup_actions_feed TO rollup_marks
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT a.project_id AS project_id, toStartOfFiveMinutes(arrayJoin([toDateTime64(UUIDv7ToDateTime(a.decision_id, 'UTC'), 6, 'UTC'), s.ts])) AS slice, rand64() AS written
FROM action_rows AS a
LEFT JOIN
(
    SELECT project_id, decision_id, ts FROM decision_strays
    WHERE (project_id, decision_id) IN (SELECT project_id, decision_id FROM action_rows)
) AS s ON a.project_id = s.project_id AND a.decision_id = s.decision_id
GROUP BY project_id, slice
HAVING slice > 0;

-- Placement: beside decision_rows.
-- Covers a report that was stored an instant before its decision could be found.
CREATE MATERIALIZED VIEW IF NOT EXISTS rollup_strays_feed TO rollup_marks
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, toStartOfFiveMinutes(ts) AS slice, rand64() AS written
FROM decision_strays
GROUP BY project_id, slice;

-- Placement: beside decision_rows.
-- A slice is one row, so that it is replaced at a stroke.
CREATE TABLE IF NOT EXISTS rollup_slices
(
    project_id UUID,
    slice DateTime('UTC') CODEC(Delta, ZSTD(1)),
    -- When the last of the counted rows was stored, in microseconds.
    counted_through UInt64 CODEC(ZSTD(1)),
    groups Array(Tuple(
        question_id String, family_id String, model_served String, shadow Bool, verdict String, verdict_reason String,
        decisions UInt64, audited UInt64, escalated UInt64,
        input_tokens Nullable(Int64), cached_tokens Nullable(Int64), output_tokens Nullable(Int64),
        -- Whole numbers add up alike in any order.
        cost_femto_usd Nullable(Int128),
        latency_buckets Array(Float32), latency_counts Array(UInt64))) CODEC(ZSTD(1)),
    built_at DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(built_at)
PARTITION BY toYYYYMM(slice)
ORDER BY (project_id, slice)
SETTINGS index_granularity = 256, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: every node.
-- A quantile over many rows is quantileExactWeightedArray(0.99)(latency_ms_buckets, latency_ms_counts).
CREATE VIEW IF NOT EXISTS decisions_hourly
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS WITH sumMap(g.latency_buckets, g.latency_counts) AS latencies
SELECT
    project_id,
    toStartOfHour(slice) AS hour,
    g.question_id AS question_id,
    nullIf(g.family_id, '') AS family_id,
    g.model_served AS model_served,
    if(g.shadow, 'shadow', 'primary') AS role,
    nullIf(g.verdict, '') AS verdict,
    nullIf(g.verdict_reason, '') AS verdict_reason,
    sum(g.decisions) AS decisions,
    sum(g.audited) AS audited,
    sum(g.escalated) AS escalated,
    if(empty(latencies.1), NULL, toFloat64(quantileExactWeightedArray(0.5)(g.latency_buckets, g.latency_counts))) AS latency_ms_p50,
    if(empty(latencies.1), NULL, toFloat64(quantileExactWeightedArray(0.95)(g.latency_buckets, g.latency_counts))) AS latency_ms_p95,
    if(empty(latencies.1), NULL, toFloat64(quantileExactWeightedArray(0.99)(g.latency_buckets, g.latency_counts))) AS latency_ms_p99,
    latencies.1 AS latency_ms_buckets,
    latencies.2 AS latency_ms_counts,
    sum(g.input_tokens) AS input_tokens,
    sum(g.cached_tokens) AS cached_tokens,
    sum(g.output_tokens) AS output_tokens,
    toFloat64(sum(g.cost_femto_usd)) / 1e15 AS cost_usd
FROM rollup_slices FINAL
ARRAY JOIN groups AS g
GROUP BY project_id, hour, question_id, family_id, model_served, role, verdict, verdict_reason
SETTINGS do_not_merge_across_partitions_select_final = 1;
