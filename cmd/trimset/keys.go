package main

import (
	"context"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type keysCmd struct {
	List   keysListCmd   `cmd:"" help:"List the keys."`
	Create keysCreateCmd `cmd:"" help:"Create a key. Its secret is shown this once."`
	Revoke keysRevokeCmd `cmd:"" help:"Revoke a key for good."`
}

type keysListCmd struct{ listFlags }

func (c *keysListCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("keys"), nil, "key_id", "scope", "prefix", "label", "created_at", "last_used_at", "revoked_at")
}

type keysCreateCmd struct {
	apiFlags
	Scope string `required:"" enum:"proxy,ingest,review,read,admin" help:"What the key may do: proxy, ingest, review, read or admin."`
	Label string `help:"What the key is for."`
}

func (c *keysCreateCmd) Run(ctx context.Context) error {
	return c.post(ctx, client.Admin("keys"), map[string]string{"scope": c.Scope, "label": c.Label})
}

type keysRevokeCmd struct {
	apiFlags
	ID string `arg:"" help:"The key's id, from 'trimset keys list'."`
}

func (c *keysRevokeCmd) Run(ctx context.Context) error {
	return c.delete(ctx, client.Admin("keys", c.ID), map[string]any{"key_id": c.ID, "revoked": true})
}
