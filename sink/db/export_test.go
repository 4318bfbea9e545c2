package db

import "context"

// Claim is the second half of Swap, as run by a writer that paused after the first.
func (d *DB) Claim(ctx context.Context, doc Document) error { return d.claim(ctx, doc) }
