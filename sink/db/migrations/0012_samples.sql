-- Placement: beside decision_rows.
-- Copies of the audits, and of one decision in 32 by a hash of its id. In decision_rows each granule has a few of them.
-- Here they are sorted by that hash's magnitude, so that drawing any share of a question reads little more than it takes.
CREATE TABLE IF NOT EXISTS decision_samples
(
    project_id UUID CODEC(ZSTD(1)),
    audit Bool,
    -- The id of the question's family, or else its own.
    family_or_question LowCardinality(String),
    -- The top 16 bits of the hash, rounded down to a power of two.
    tier UInt16 CODEC(ZSTD(1)),
    ts DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    decision_id UUID,
    request_id UUID,
    question_id LowCardinality(String),
    family_id LowCardinality(String),
    question_name LowCardinality(String),
    format LowCardinality(String),
    model_requested LowCardinality(String),
    model_served LowCardinality(String),
    probabilities Array(Float64),
    top_probability Float64,
    verdict LowCardinality(String),
    verdict_reason LowCardinality(String),
    policy_version UInt32,
    policy_fingerprint LowCardinality(String),
    action_taken LowCardinality(String),
    action_source LowCardinality(String),
    external_ref String,
    session String,
    tag_keys Array(LowCardinality(String)),
    tag_values Array(String),
    shadow_of UUID,
    stage UInt8,
    seniority UInt64
)
ENGINE = ReplacingMergeTree(seniority)
PARTITION BY toYYYYMM(ts)
ORDER BY (project_id, audit, family_or_question, tier, ts, decision_id)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 16777216, old_parts_lifetime = 5,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Placement: beside decision_rows.
CREATE MATERIALIZED VIEW IF NOT EXISTS decision_samples_feed TO decision_samples
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT project_id, audit, if(family_id = '', question_id, family_id) AS family_or_question,
    toUInt16(roundToExp2(bitShiftRight(sipHash64(decision_id, 'sample'), 48))) AS tier,
    ts, decision_id, request_id, question_id, family_id, question_name, format, model_requested, model_served, probabilities, top_probability,
    verdict, verdict_reason, policy_version, policy_fingerprint, action_taken, action_source, external_ref, session, tag_keys, tag_values, shadow_of, stage, seniority
FROM decision_rows
WHERE audit OR tier < 2048;

-- Placement: beside decision_rows.
-- A row that the view has copied too is merged away.
INSERT INTO decision_samples
SELECT project_id, audit, if(family_id = '', question_id, family_id),
    toUInt16(roundToExp2(bitShiftRight(sipHash64(decision_id, 'sample'), 48))) AS tier,
    ts, decision_id, request_id, question_id, family_id, question_name, format, model_requested, model_served, probabilities, top_probability,
    verdict, verdict_reason, policy_version, policy_fingerprint, action_taken, action_source, external_ref, session, tag_keys, tag_values, shadow_of, stage, seniority
FROM decision_rows
WHERE audit OR tier < 2048;

-- Placement: beside decision_rows.
DROP VIEW IF EXISTS decision_audits_feed;

-- Placement: beside decision_rows.
DROP TABLE IF EXISTS decision_audits SYNC;

-- Placement: every node.
DROP VIEW IF EXISTS outcome_targets;
