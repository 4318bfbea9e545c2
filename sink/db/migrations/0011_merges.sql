-- Placement: sharded by decision_id.
-- Merges cost more than inserts. Taking ten parts at a time instead of five rewrites a row less often,
-- and makes a busy table's first merge large enough to go column by column.
ALTER TABLE decision_rows MODIFY SETTING merge_selector_base = 10;
