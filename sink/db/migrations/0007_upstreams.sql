-- Placement: sharded by count_id.
-- A row is one gateway's calls to an upstream in the 15 seconds before ts.
CREATE TABLE IF NOT EXISTS upstream_counts
(
    project_id UUID,
    ts DateTime64(6, 'UTC'),
    count_id UUID,
    upstream LowCardinality(String),
    calls UInt32,
    failed UInt32
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, ts, count_id)
TTL toDateTime(ts) + INTERVAL 30 DAY
SETTINGS old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
