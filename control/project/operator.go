package project

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

// The functions in this file are the operator's. They take the database in
// place of a key.

// ErrExists reports that a project's name is in use.
var ErrExists = errors.New("the project exists")

var projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

// Create stores a new project with the given keys, one of which must be an admin key.
func Create(ctx context.Context, d *db.DB, id uuid.UUID, name string, keys ...StoredKey) error {
	if !projectName.MatchString(name) {
		return problem.Invalid.Errorf("a project's name has up to 64 lower-case letters, digits, '_', '.' and '-', and starts with a letter or digit")
	}
	_, err := db.Update(ctx, d, documentKey(name), func(p *Project, exists bool) error {
		if exists {
			return fmt.Errorf("%w: %s", ErrExists, name)
		}
		*p = Project{Schema: schema, ID: id, Name: name, CreatedAt: change.Now(), Keys: keys}
		return nil
	})
	return err
}

// Grant adds keys to the named project, and returns its id. It skips a key
// that the project has, and is not held to the limit on keys.
func Grant(ctx context.Context, d *db.DB, name string, keys ...StoredKey) (uuid.UUID, error) {
	p, err := db.Update(ctx, d, documentKey(name), func(p *Project, exists bool) error {
		if !exists {
			return problem.NotFound.Errorf("no project is named %q; trimset projects list shows them", name)
		}
		for _, key := range keys {
			if !slices.ContainsFunc(p.Keys, func(k StoredKey) bool { return k.Hash == key.Hash }) {
				p.Keys = append(p.Keys, key)
			}
		}
		return nil
	})
	return p.ID, err
}

// List returns all projects, newest first.
func List(ctx context.Context, d *db.DB) ([]Project, error) {
	projects, err := db.DecodeAll[Project](d.List(ctx, Kind, uuid.Nil))
	slices.SortFunc(projects, func(a, b Project) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return projects, err
}

// Each calls do for every project. One project's failure does not hold up the rest.
func Each(ctx context.Context, d *db.DB, do func(*Project) error) error {
	projects, failures := List(ctx, d)
	for _, p := range projects {
		if err := do(&p); err != nil {
			failures = errors.Join(failures, fmt.Errorf("project %s: %w", p.Name, err))
		}
	}
	return failures
}
