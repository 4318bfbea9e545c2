-- Placement: first shard.
-- before and after are JSON.
CREATE TABLE IF NOT EXISTS audit_entries
(
    project_id UUID,
    at DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    id String,
    key_id UUID,
    action LowCardinality(String),
    target String CODEC(ZSTD(1)),
    before String CODEC(ZSTD(1)),
    after String CODEC(ZSTD(1))
)
ENGINE = MergeTree
ORDER BY (project_id, at, id)
SETTINGS index_granularity = 1024,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
