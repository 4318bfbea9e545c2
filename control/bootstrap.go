package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/disk"
)

const firstProject = "default"

// ErrAdminKey reports that Bootstrap was given something other than an admin
// key. Unlike its other errors, trying again does not help.
var ErrAdminKey = errors.New("TRIMSET_ADMIN_KEY must be tsa_ and 32 letters or digits")

// ErrHandOver reports that OnFirstKeys failed. Each further try would add keys that nobody has.
var ErrHandOver = errors.New("handing over the first keys")

// FirstKeys are the keys of the first project. They cannot be shown again.
type FirstKeys struct{ Admin, Proxy string }

// Bootstrap makes the first project if the database has none, with adminKey
// unless that is empty. It returns nil if there already is a project, also to
// all but one of several gateways that start at once. Either way the database's
// keys work on this gateway when it returns.
//
// Until the keys are returned, a file in the data folder holds the id meant for
// the project. A call that finds a project with that id knows that an earlier
// one died or failed before it could hand the keys over, and issues new ones.
func (p *Plane) Bootstrap(ctx context.Context, adminKey string) (*FirstKeys, error) {
	if scope, _ := apikey.ScopeOf([]byte(adminKey)); adminKey != "" && scope != apikey.Admin {
		return nil, ErrAdminKey
	}
	path := filepath.Join(p.config.DataDir, "first-project")
	pending, err := readOrCreate(path, uuid.NewString())
	if disk.NoSpace(err) && p.services.Directory.Sync(ctx) == nil && p.Status().Ready {
		return nil, nil // There is a project, and no note of keys that nobody has.
	}
	if err != nil {
		return nil, fmt.Errorf("noting the first project: %w", err)
	}
	id, err := uuid.Parse(pending)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, and can be removed: %w", path, err)
	}
	keys, err := p.issueFirstKeys(ctx, id, adminKey)
	if err != nil {
		return nil, fmt.Errorf("making the first project: %w", err)
	}
	if err := p.services.Directory.Sync(ctx); err != nil {
		return nil, err
	}
	if keys != nil && p.config.OnFirstKeys != nil {
		if err := p.config.OnFirstKeys(*keys); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrHandOver, err)
		}
	}
	if err := os.Remove(path); err != nil {
		return nil, fmt.Errorf("noting the first project: %w", err)
	}
	return keys, nil
}

func (p *Plane) issueFirstKeys(ctx context.Context, id uuid.UUID, adminKey string) (*FirstKeys, error) {
	projects, err := project.List(ctx, p.config.DB)
	if err != nil {
		return nil, err
	}
	keys := &FirstKeys{Admin: cmp.Or(adminKey, apikey.New(apikey.Admin)), Proxy: apikey.New(apikey.Proxy)}
	stored := []project.StoredKey{project.NewKey(keys.Admin, "first start"), project.NewKey(keys.Proxy, "first start")}
	if len(projects) == 0 {
		err := project.Create(ctx, p.config.DB, id, firstProject, stored...)
		if !errors.Is(err, project.ErrExists) {
			return keys, err
		}
		// Another gateway won, or an earlier try of this one arrived late.
		if projects, err = project.List(ctx, p.config.DB); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(projects, func(p project.Project) bool { return p.ID == id }) {
		return nil, nil
	}
	_, err = project.Grant(ctx, p.config.DB, firstProject, stored...)
	return keys, err
}

// LoadSecret returns the secret that is kept in the data folder, and makes one
// if there is none. The caller holds the folder's lock.
func LoadSecret(dataDir string) (string, error) {
	path := filepath.Join(dataDir, "secret")
	secret, err := readOrCreate(path, rand.Text()+rand.Text())
	if err != nil {
		return "", fmt.Errorf("keeping the secret: %w", err)
	}
	if secret == "" {
		return "", fmt.Errorf("%s is empty: restore it, or write a new secret there and run trimset secret change", path)
	}
	return secret, nil
}

// readOrCreate returns the line in a private file, which is fresh if it is new.
func readOrCreate(path, fresh string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, renameio.WriteFile(path, []byte(fresh+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	return strings.TrimSpace(string(text)), err
}
