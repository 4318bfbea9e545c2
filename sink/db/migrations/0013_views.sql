-- Placement: first shard.
-- A project's document also has the hashes of its keys, which stay out. settings holds only what was set.
CREATE VIEW IF NOT EXISTS projects
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    toUUIDOrZero(JSONExtractString(text, 'project_id')) AS project_id,
    id AS name,
    parseDateTime64BestEffortOrZero(JSONExtractString(text, 'created_at'), 6, 'UTC') AS created_at,
    if(JSONType(text, 'settings') = 'Object', JSONExtractRaw(text, 'settings'), '{}') AS settings
FROM (SELECT id, argMax(body, (version, bitNot(_block_number))) AS text FROM documents WHERE kind = 'project' GROUP BY id)
WHERE text != '';

-- Placement: first shard.
-- An event, unlike a condition, lapses after a day with no write, as it does in control/alert.
CREATE VIEW IF NOT EXISTS alerts
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS WITH
    JSONExtractString(alert, 'status') AS stored_status,
    kind IN ('silent_upgrade', 'policy_changed') AND stored_status != 'resolved' AND opened_at + INTERVAL 24 HOUR <= now64(6) AS lapsed
SELECT
    project_id,
    toUUIDOrZero(JSONExtractString(alert, 'alert_id')) AS alert_id,
    toUUIDOrNull(JSONExtractString(alert, 'rule_id')) AS rule_id,
    JSONExtractString(alert, 'kind') AS kind,
    JSONExtractString(alert, 'severity') AS severity,
    if(lapsed, 'resolved', stored_status) AS status,
    nullIf(JSONExtractString(alert, 'question_id'), '') AS question_id,
    toUUIDOrNull(JSONExtractString(alert, 'report_id')) AS report_id,
    JSONExtractString(alert, 'summary') AS summary,
    parseDateTime64BestEffortOrZero(JSONExtractString(alert, 'opened_at'), 6, 'UTC') AS opened_at,
    if(lapsed, opened_at + INTERVAL 24 HOUR, parseDateTime64BestEffortOrNull(JSONExtractString(alert, 'resolved_at'), 6, 'UTC')) AS resolved_at
FROM (SELECT project_id, argMax(body, (version, bitNot(_block_number))) AS text FROM documents WHERE kind = 'alert_thread' GROUP BY project_id, id)
ARRAY JOIN JSONExtractArrayRaw(text, 'alerts') AS alert;

-- Placement: first shard.
CREATE VIEW IF NOT EXISTS batches
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    project_id,
    toUUIDOrZero(JSONExtractString(text, 'batch_id')) AS batch_id,
    JSONExtractString(text, 'name') AS name,
    JSONExtractString(text, 'state') AS state,
    toUUIDOrZero(JSONExtractString(text, 'key_id')) AS key_id,
    parseDateTime64BestEffortOrZero(JSONExtractString(text, 'created_at'), 6, 'UTC') AS created_at,
    JSONExtract(text, 'counts', 'decisions', 'Nullable(UInt64)') AS decisions,
    JSONExtract(text, 'counts', 'outcomes', 'Nullable(UInt64)') AS outcomes,
    parseDateTime64BestEffortOrNull(JSONExtractString(text, 'withdrawal', 'at'), 6, 'UTC') AS withdrawn_at,
    nullIf(JSONExtractString(text, 'withdrawal', 'reason'), '') AS withdrawal_reason
FROM (SELECT project_id, argMax(body, (version, bitNot(_block_number))) AS text FROM documents WHERE kind = 'batch' GROUP BY project_id, id)
WHERE text != '' AND NOT (state = 'closed' AND ifNull(decisions + outcomes, 1) = 0);
