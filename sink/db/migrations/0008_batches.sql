-- Placement: sharded by outcome_key.
-- The batch that an outcome came in, or zero.
ALTER TABLE outcome_rows ADD COLUMN IF NOT EXISTS batch_id UUID CODEC(ZSTD(1));
