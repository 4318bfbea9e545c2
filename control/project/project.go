// Package project keeps projects, their settings, keys and audit logs. The first three
// are one document, so a project never exists without a live admin key.
package project

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
)

// Kind is the kind of the documents that hold a Project. They are keyed by
// name alone, which is what makes names unique.
const Kind = "project"

const schema = "project/1"

// A Project owns keys, questions and decisions, which no other can see. This is its stored form.
type Project struct {
	Schema    string                   `json:"schema"`
	ID        uuid.UUID                `json:"project_id"`
	Name      string                   `json:"name"`
	CreatedAt time.Time                `json:"created_at"`
	Settings  strict.Overlay[Settings] `json:"settings"`
	Keys      []StoredKey              `json:"keys"`
}

// A View is a project as its admins see it.
type View struct {
	ID        uuid.UUID `json:"project_id"`
	Name      string    `json:"name"`
	Settings  Settings  `json:"settings"`
	Available Available `json:"available"`
}

// Available lists what the operator lets a project choose from.
type Available struct {
	Upstreams     []Upstream     `json:"upstreams"`
	AlertChannels []AlertChannel `json:"alert_channels"`
}

// An AlertChannel is a destination for alerts that the operator defined.
type AlertChannel struct {
	Name     string   `json:"name"`
	Kind     string   `json:"kind"`
	Projects []string `json:"-"` // names or ids of those that may use it; empty for all
}

// View returns the project with its defaults filled in, given all the
// upstreams that the operator defined. Only a Service knows the alert channels.
func (p *Project) View(upstreams []Upstream) (View, error) {
	available := p.available(upstreams)
	settings, err := resolve(p.Settings, available)
	return View{
		ID: p.ID, Name: p.Name, Settings: settings,
		Available: Available{Upstreams: available, AlertChannels: []AlertChannel{}},
	}, err
}

// A Service reads and changes projects.
type Service struct {
	DB            *db.DB
	Ballast       *disk.Ballast // lends room for a revocation
	Upstreams     []Upstream
	AlertChannels []AlertChannel
	Changed       change.Hook
	// OnPrices, unless it is nil, is called once changed prices are in effect.
	OnPrices func(context.Context, change.Actor) error
	// CheckPrivacy, unless it is nil, may refuse a changed list of tags.
	CheckPrivacy func(ctx context.Context, project uuid.UUID, privacy Privacy) error
}

// Get returns the actor's project.
func (s *Service) Get(ctx context.Context, a change.Actor) (View, error) {
	p, err := s.load(ctx, a)
	if err != nil {
		return View{}, err
	}
	return s.view(&p)
}

// Patch applies a JSON merge patch to the settings of the actor's project.
func (s *Service) Patch(ctx context.Context, a change.Actor, patch []byte) (View, error) {
	var before, after View
	err := s.update(ctx, a, func(p *Project) (err error) {
		before, after, err = s.apply(ctx, p, patch)
		return err
	})
	if err != nil {
		return View{}, err
	}
	err = s.Changed(ctx, change.Change{
		Actor: a, Action: "project.update", Target: a.Project.String(), Before: before.Settings, After: after.Settings,
	})
	if s.OnPrices != nil && len(after.Settings.Prices) > 0 && !reflect.DeepEqual(before.Settings.Prices, after.Settings.Prices) {
		err = cmp.Or(err, s.OnPrices(ctx, a))
	}
	return after, err
}

// Preview returns the settings that Patch would leave, or its refusal, and stores nothing.
func (s *Service) Preview(ctx context.Context, a change.Actor, patch []byte) (Settings, error) {
	p, err := s.load(ctx, a)
	if err != nil {
		return Settings{}, err
	}
	_, after, err := s.apply(ctx, &p, patch)
	return after.Settings, err
}

func (s *Service) apply(ctx context.Context, p *Project, patch []byte) (before, after View, err error) {
	before, err = p.View(s.Upstreams)
	if err != nil {
		return before, after, err
	}
	p.Settings, err = p.Settings.Patch("", patch, maxSettingsBytes)
	if err != nil {
		return before, after, err
	}
	after, err = s.view(p)
	if err != nil {
		return before, after, err
	}
	// An upstream that the operator took away does not hold up other changes.
	was, is := before.Settings.Upstream, after.Settings.Upstream
	if was.Name != is.Name || was.Credentials != is.Credentials {
		err = is.validate(after.Available.Upstreams)
	}
	if privacy := after.Settings.Privacy; s.CheckPrivacy != nil && !reflect.DeepEqual(before.Settings.Privacy.TagAllowlist, privacy.TagAllowlist) {
		err = cmp.Or(err, s.CheckPrivacy(ctx, p.ID, privacy))
	}
	return before, after, cmp.Or(
		err,
		after.Settings.validate(),
		validateRouteUpstreams(&before.Settings, &after.Settings, after.Available.Upstreams),
		validateFallbackUpstream(was, is, after.Available.Upstreams),
	)
}

func (s *Service) view(p *Project) (View, error) {
	v, err := p.View(s.Upstreams)
	for _, c := range s.AlertChannels {
		if Among(c.Projects, p.ID, p.Name) {
			v.Available.AlertChannels = append(v.Available.AlertChannels, c)
		}
	}
	return v, err
}

func documentKey(name string) db.Key { return db.Key{Kind: Kind, ID: name} }

func (s *Service) load(ctx context.Context, a change.Actor) (Project, error) {
	var p Project
	doc, err := s.DB.Get(ctx, documentKey(a.ProjectName))
	if err := cmp.Or(err, doc.Decode(&p)); err != nil {
		return p, fmt.Errorf("reading project %s: %w", a.ProjectName, err)
	}
	return p, p.is(a)
}

func (s *Service) update(ctx context.Context, a change.Actor, edit func(*Project) error) error {
	_, err := db.Update(ctx, s.DB, documentKey(a.ProjectName), func(p *Project, _ bool) error {
		if err := p.is(a); err != nil {
			return err
		}
		return edit(p)
	})
	return err
}

// is guards against a key from a snapshot of another database.
func (p *Project) is(a change.Actor) error {
	if p.ID != a.Project {
		return problem.Unauthorized.Errorf("the key's project is not in the database")
	}
	return nil
}
