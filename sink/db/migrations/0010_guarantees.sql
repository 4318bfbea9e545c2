-- Placement: first shard.
-- Every version of every policy. policy is the whole document, whose own guarantee never changes.
CREATE OR REPLACE VIEW policies
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS WITH newest AS
(
    SELECT kind, project_id, id, argMax(body, (version, bitNot(_block_number))) AS text
    FROM documents
    WHERE kind IN ('policy', 'policy_history')
    GROUP BY kind, project_id, id
)
SELECT
    p.project_id AS project_id,
    toUUIDOrZero(p.id) AS policy_id,
    JSONExtractString(p.text, 'question_id') AS question_id,
    nullIf(JSONExtractString(p.text, 'question_name'), '') AS question_name,
    JSONExtractString(p.text, 'model_served') AS model_served,
    JSONExtractString(p.text, 'type') AS type,
    toUInt32(JSONExtractUInt(p.text, 'version')) AS version,
    JSONExtractString(h.entry, 'state') AS state,
    multiIf(
        JSONLength(h.entry, 'suspended_by') + JSONLength(h.entry, 'retired_under') > 0, 'suspended',
        JSONExtractString(h.entry, 'recheck') = 'unsound' OR NOT JSONHas(h.entry, 'recheck') AND state != 'active', 'none',
        JSONExtractString(p.text, 'guarantee', 'status')) AS guarantee_status,
    JSONExtract(p.text, 'guarantee', 'alpha', 'Nullable(Float64)') AS alpha,
    JSONExtract(p.text, 'guarantee', 'delta', 'Nullable(Float64)') AS delta,
    JSONExtractFloat(p.text, 'audit_fraction') AS audit_fraction,
    parseDateTime64BestEffortOrZero(JSONExtractString(p.text, 'created_at'), 6, 'UTC') AS created_at,
    JSONExtractString(p.text, 'fingerprint') AS fingerprint,
    p.text AS policy
FROM newest AS p
INNER JOIN
(
    SELECT project_id, arrayJoin(JSONExtractArrayRaw(text, 'versions')) AS entry, JSONExtractString(entry, 'policy_id') AS id
    FROM newest
    WHERE kind = 'policy_history'
) AS h ON p.project_id = h.project_id AND p.id = h.id
WHERE p.kind = 'policy';

-- Placement: first shard.
-- What firing claims, for each rule on a yes-or-no or a score: that the label is at least level, or is below it.
-- The rules of a policy's segments and stages differ only in their thresholds.
CREATE OR REPLACE VIEW rule_claims
DEFINER = CURRENT_USER SQL SECURITY DEFINER
AS SELECT
    project_id,
    JSONExtractString(body, 'fingerprint') AS fingerprint,
    JSONExtractString(rule, 'action') AS action,
    JSONExtractString(rule, 'op') = 'ge' AS at_least,
    if(JSONExtractString(body, 'type') = 'noul', 1, JSONExtractUInt(rule, 'scalar', 'tail_ge')) AS level
FROM documents
ARRAY JOIN arrayConcat(
    JSONExtractArrayRaw(body, 'rules'),
    JSONExtractArrayRaw(body, 'second', 'rules'),
    JSONExtractArrayRaw(body, 'segments', 'rest'),
    arrayFlatten(arrayMap(segment -> JSONExtractArrayRaw(segment, 'rules'), JSONExtractArrayRaw(body, 'segments', 'values')))) AS rule
WHERE kind = 'policy' AND JSONExtractString(body, 'type') != 'choice';
