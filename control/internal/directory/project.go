package directory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// followed are the kinds of document that change. The definitions and policies
// that they refer to never do, and are fetched once.
var followed = []string{project.Kind, question.CatalogKind, policy.HistoryKind}

type documents map[db.Key]db.Document

// sorted gives bundles, and so their ETags, the same order on every gateway.
func (docs documents) sorted() []db.Document {
	return slices.SortedFunc(maps.Values(docs), func(a, b db.Document) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
	})
}

// A projectState is one project, ready to serve. It never changes once built.
type projectState struct {
	sources    documents // all that it was built from
	stored     project.Project
	settings   project.Settings
	available  []project.Upstream
	bundle     gate.Bundle
	bundleJSON []byte
	project    *proxy.Project // but for its Gate, which the cache holds
	cacheKey   string

	active    []activePolicy
	onSuspend map[string]*gate.OnSuspend // the setting, by question id
}

type activePolicy struct {
	*gate.Policy
	version *policy.Version
}

// A fetcher returns a document that never changes.
type fetcher func(db.Key) (db.Document, error)

// build makes a projectState from the followed documents among docs.
func (d *Directory) build(id uuid.UUID, generation uint64, docs documents, fetch fetcher) (*projectState, error) {
	key := wire.ProjectKey(d.config.Secret, id)
	t := &projectState{
		sources:   documents{},
		cacheKey:  fmt.Sprint(id, "/", generation),
		onSuspend: map[string]*gate.OnSuspend{},
		project: &proxy.Project{
			ID: id, Hasher: wire.NewStateHasher(key), AuditFractions: map[string]float64{},
			Shadows: map[string]proxy.Shadow{}, Cascades: map[string]proxy.Cascade{},
			DefaultAuditFraction: question.DefaultAuditFraction,
		},
		bundle: gate.Bundle{
			ProjectID:    id,
			GeneratedAt:  time.Now().Truncate(time.Second),
			StateHashKey: gate.StateHashKey{Alg: "hmac-sha256/1", Key: key},
			Questions:    map[string]gate.BundleQuestion{},
			RawStates:    gate.RawStates{gate.OtherQuestions: {Audits: true}},
		},
	}
	for _, doc := range docs.sorted() {
		var err error
		switch doc.Kind {
		case project.Kind:
			err = t.addProject(doc.Body, d.config.Upstreams)
		case question.CatalogKind:
			err = t.addCatalog(doc.Body, fetch)
		case policy.HistoryKind:
			err = t.addHistory(doc.Body, fetch)
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", doc.Kind, doc.ID, err)
		}
		t.sources[doc.Key] = doc
	}
	t.publishPolicies()
	if !t.project.StoreRawState {
		t.bundle.RawStates = nil
	}
	if err := t.bundle.Seal(); err != nil {
		return nil, err
	}
	var err error
	t.bundleJSON, err = json.Marshal(&t.bundle)
	if err == nil {
		_, err = d.bundles.load(t)
	}
	return t, err
}

func (t *projectState) addProject(body []byte, upstreams []project.Upstream) error {
	if err := json.Unmarshal(body, &t.stored); err != nil {
		return err
	}
	view, err := t.stored.View(upstreams)
	if err != nil {
		return err
	}
	t.settings, t.available = view.Settings, view.Available.Upstreams
	p, settings := t.project, view.Settings
	p.Upstream = view.Upstream()
	for _, r := range settings.Routes {
		p.Routes = append(p.Routes, proxy.Route{Path: *cmp.Or(r.Path, new("")), Model: *cmp.Or(r.Model, new("")), Upstream: view.Usable(r.Upstream)})
	}
	if f := settings.Upstream.Fallback; f != nil {
		after := time.Duration(*cmp.Or(f.AfterMS, new(0))) * time.Millisecond
		p.Fallback = proxy.Fallback{Upstream: view.Usable(f.Name), Model: *cmp.Or(f.Model, new("")), After: after}
	}
	p.Timeout = time.Duration(settings.Upstream.TimeoutMS) * time.Millisecond
	p.ServerCredentials = settings.Upstream.Credentials == project.ServerCredentials
	p.MaxBody = settings.ProxyMaxBodyMB << 20
	p.StoreRawState = settings.Privacy.StoreRawState
	p.Prices = make(map[string]proxy.Price, len(settings.Prices))
	for model, price := range settings.Prices {
		p.Prices[model] = proxy.Price{Input: price.Input, CachedInput: *price.CachedInput, Output: price.Output}
	}
	if allowed := settings.Privacy.TagAllowlist; allowed != nil {
		p.TagAllowlist = make(map[string]bool, len(allowed))
		for _, key := range allowed {
			p.TagAllowlist[key] = true
		}
	}
	return nil
}

func (t *projectState) addCatalog(body []byte, fetch fetcher) error {
	var catalog question.Catalog
	if err := json.Unmarshal(body, &catalog); err != nil {
		return err
	}
	for id, entry := range catalog.Entries {
		q := new(wire.Question)
		if err := t.read(fetch, question.DefinitionKey(t.project.ID, id), q); err != nil {
			return err
		}
		settings, err := entry.Settings(q)
		if err != nil {
			return err
		}
		t.project.AuditFractions[id], t.onSuspend[id] = settings.AuditFraction, settings.OnSuspend
		t.addOtherModels(id, &settings)
		t.bundle.RawStates[id] = gate.Reviewed{Audits: settings.Review.QueueAudit, Escalations: settings.Review.QueueEscalated}
		if entry.Name != "" {
			t.bundle.Questions[entry.Name] = gate.BundleQuestion{
				QuestionID: id, Definition: q, DefaultAction: settings.DefaultAction,
				OnSuspend: *cmp.Or(settings.OnSuspend, new(gate.OnSuspendKeep)),
			}
		}
	}
	return nil
}

func (t *projectState) addHistory(body []byte, fetch fetcher) error {
	var history policy.History
	if err := json.Unmarshal(body, &history); err != nil {
		return err
	}
	active := history.Active()
	if active == nil {
		return nil
	}
	p := new(gate.Policy)
	if err := t.read(fetch, policy.Key(t.project.ID, active.PolicyID), p); err != nil {
		return err
	}
	t.active = append(t.active, activePolicy{p, active})
	return nil
}

// publishPolicies tells the bundle which suspended policies give way to the
// default action. That is said of a name, so it holds for all of a question's
// suspended policies, and one whose question has no name is left out instead.
func (t *projectState) publishPolicies() {
	names := make(map[string]string, len(t.bundle.Questions))
	for name, q := range t.bundle.Questions {
		names[q.QuestionID] = name
	}
	for _, p := range t.active {
		if p.version.Stops(t.onSuspend[p.QuestionID]) {
			name, named := names[p.QuestionID]
			if !named {
				continue
			}
			q := t.bundle.Questions[name]
			q.OnSuspend = gate.OnSuspendDefault
			t.bundle.Questions[name] = q
		}
		list := &t.bundle.Policies
		if p.IsJoint() {
			list = &t.bundle.Cascades
		}
		*list = append(*list, gate.BundlePolicy{Policy: p.Policy, GuaranteeStatus: p.version.GuaranteeStatus(p.Policy)})
	}
}

func (t *projectState) read(fetch fetcher, key db.Key, v any) error {
	doc, err := fetch(key)
	if err != nil {
		return fmt.Errorf("fetching %s %s: %w", key.Kind, key.ID, err)
	}
	t.sources[key] = doc
	return json.Unmarshal(doc.Body, v)
}

// addOtherModels sets a question's candidate and its second model, unless the operator has
// taken their upstreams away from the project. The project's document has been read by now.
func (t *projectState) addOtherModels(id string, set *question.Settings) {
	usable := func(model, upstream *string) (name string, ok bool) {
		name = *cmp.Or(upstream, new(""))
		return name, model != nil && (name == "" || slices.ContainsFunc(t.available, func(u project.Upstream) bool { return u.Name == name }))
	}
	s := set.Shadow
	if name, ok := usable(s.Model, s.Upstream); ok {
		t.project.Shadows[id] = proxy.Shadow{Model: *s.Model, Upstream: name, Share: s.Share, Audits: s.Audits, DailyCap: *cmp.Or(s.DailyCap, new(0))}
	}
	if name, ok := usable(set.Cascade.Model, set.Cascade.Upstream); ok {
		t.project.Cascades[id] = proxy.Cascade{Model: *set.Cascade.Model, Upstream: name}
	}
}
