-- Placement: first shard.
-- report is the whole drift_report/1 document.
CREATE TABLE IF NOT EXISTS drift_report_rows
(
    project_id UUID,
    created_at DateTime64(6, 'UTC'),
    report_id UUID,
    kind LowCardinality(String),
    question_id LowCardinality(String),
    model_served LowCardinality(String),
    triggered Bool,
    report String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(created_at)
ORDER BY (project_id, created_at, report_id)
SETTINGS old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: first shard.
CREATE VIEW IF NOT EXISTS drift_reports
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    r.project_id AS project_id,
    r.report_id AS report_id,
    r.created_at AS created_at,
    r.kind AS kind,
    nullIf(r.question_id, '') AS question_id,
    nullIf(r.model_served, '') AS model_served,
    r.triggered AS triggered,
    JSONExtractRaw(r.report, 'stats') AS stats,
    JSONExtractRaw(r.report, 'thresholds') AS thresholds,
    r.report AS report
FROM drift_report_rows AS r FINAL;
