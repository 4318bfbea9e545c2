-- Placement: beside decision_rows.
-- The name that each of the groups was asked under. It is null, or missing, for one that was counted before this.
ALTER TABLE rollup_slices ADD COLUMN IF NOT EXISTS question_names Array(Nullable(String)) CODEC(ZSTD(1));

-- Placement: every node.
-- A group that was counted with no name kept has that of its question.
CREATE OR REPLACE VIEW decisions_hourly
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
    toFloat64(sum(g.cost_femto_usd)) / 1e15 AS cost_usd,
    nullIf(coalesce(asked_as, known_as, ''), '') AS question_name
FROM
(
    SELECT project_id, slice, g, asked_as
    FROM rollup_slices FINAL
    ARRAY JOIN groups AS g, arrayResize(question_names, length(groups)) AS asked_as
) AS counted
LEFT ANY JOIN (SELECT project_id AS project, question_id AS question, name AS known_as FROM questions) AS named
    ON project_id = project AND g.question_id = question
GROUP BY project_id, hour, question_id, family_id, model_served, role, verdict, verdict_reason, question_name
SETTINGS do_not_merge_across_partitions_select_final = 1, distributed_product_mode = 'global';
