package main

import (
	"context"

	"trimset.dev/trimset/control/client"
)

func init() {
	register("audit", "List who changed what, and who read a raw state.", &auditCmd{})
}

type auditCmd struct {
	listFlags
	periodFlags
}

func (c *auditCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("audit-log"), c.during(map[string]string{}), "at", "key_id", "action", "target")
}
