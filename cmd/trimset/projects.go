package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
)

type projectsCmd struct {
	Create projectsCreateCmd `cmd:"" help:"Create a project and print its admin key, this once."`
	List   projectsListCmd   `cmd:"" help:"List the projects."`
	Show   projectsShowCmd   `cmd:"" help:"Show the settings of the key's project."`
	Set    projectsSetCmd    `cmd:"" help:"Change the settings of the key's project."`
}

type projectsShowCmd struct{ apiFlags }

func (c *projectsShowCmd) Run(ctx context.Context) error { return c.get(ctx, client.Admin("project")) }

type projectsSetCmd struct {
	apiFlags
	Settings []string `arg:"" sep:"none" name:"setting=value" help:"Such as retention_days=90 or prices.my-model.input=0.1. null restores a default."`
}

func (c *projectsSetCmd) Run(ctx context.Context) error {
	patch, err := client.MergePatch(c.Settings)
	if err != nil {
		return err
	}
	return c.show(client.Patch[json.RawMessage](ctx, c.api, client.Admin("project"), patch))
}

type projectsCreateCmd struct {
	storageFlags
	output
	Name    string `arg:"" help:"Lower-case letters, digits, '_', '.' and '-'."`
	Recover bool   `help:"Give the existing project of that name another admin key."`
}

func (c *projectsCreateCmd) Run(ctx context.Context) error {
	return c.withDB(ctx, noticeLog(), func(d *db.DB) (err error) {
		if err := secret.Reserve(ctx, d); err != nil {
			return err
		}
		id, adminKey := uuid.New(), apikey.New(apikey.Admin)
		key := project.NewKey(adminKey, "projects create")
		if c.Recover {
			id, err = project.Grant(ctx, d, c.Name, key)
		} else if err = project.Create(ctx, d, id, c.Name, key); errors.Is(err, project.ErrExists) {
			err = fmt.Errorf("%w (add --recover to give it another admin key)", err)
		}
		if err != nil {
			return err
		}
		return c.show(json.Marshal(map[string]any{"project_id": id, "name": c.Name, "admin_key": adminKey}))
	})
}

type projectsListCmd struct {
	storageFlags
	output
}

func (c *projectsListCmd) Run(ctx context.Context) error {
	return c.withDB(ctx, noticeLog(), func(d *db.DB) error {
		projects, err := project.List(ctx, d)
		if err != nil {
			return err
		}
		items := make([]json.RawMessage, len(projects))
		for i, p := range projects {
			if items[i], err = json.Marshal(map[string]any{"project_id": p.ID, "name": p.Name, "created_at": p.CreatedAt}); err != nil {
				return err
			}
		}
		return c.table(items, "project_id", "name", "created_at")
	})
}
