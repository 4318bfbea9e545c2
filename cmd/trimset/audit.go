package main

import (
	"context"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type auditCmd struct {
	listFlags
	periodFlags
}

func (c *auditCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("audit-log"), c.during(map[string]string{}), "at", "key_id", "action", "target")
}
