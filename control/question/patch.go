package question

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Patch changes a question. Each member is JSON, and nil when it is left alone.
type Patch struct {
	Name     json.RawMessage `json:"name,omitempty"`     // a string, or null to lift the pin
	Settings json.RawMessage `json:"settings,omitempty"` // a merge patch, or null for the defaults
	// SettingsFrom is another question, by name or id. What is set for it is set first.
	SettingsFrom string `json:"settings_from,omitempty"`
}

// A Change is what a patch would do to the meaning of a question's policies.
type Change struct {
	From, To *wire.Question // they differ when options_vary moves the settings
	Was, Is  Actions
	Cascade  bool // it is another, or none
}

// Patch changes the question with the given name or id, and returns the one
// that then has its name and settings: options_vary moves them to the family,
// and back to the family's newest question.
func (s *Service) Patch(ctx context.Context, a change.Actor, ref string, p Patch) (View, error) {
	if p.Name == nil && p.Settings == nil && p.SettingsFrom == "" {
		return s.Get(ctx, a.Project, ref)
	}
	found, err := s.Find(ctx, a.Project, ref)
	if err != nil {
		return View{}, err
	}
	var e edit
	catalog, err := s.updateCatalog(ctx, a.Project, func(c *Catalog) (err error) {
		e, err = s.apply(ctx, a, c, found, p)
		if err != nil {
			return err
		}
		return s.keepDefinition(ctx, a.Project, e.to)
	})
	if err != nil {
		return View{}, err
	}
	if err := s.Changed(ctx, change.Change{Actor: a, Action: "question.update", Target: found.Question.ID(), Before: e.before, After: e.after}); err != nil {
		return View{}, err
	}
	return s.view(ctx, a.Project, catalog, e.to)
}

// Preview returns the settings that Patch would leave, or its refusal, and stores nothing.
func (s *Service) Preview(ctx context.Context, a change.Actor, ref string, p Patch) (Settings, error) {
	c, err := s.Catalog(ctx, a.Project)
	if err != nil {
		return Settings{}, err
	}
	found, err := s.find(ctx, a.Project, c, ref)
	if err != nil {
		return Settings{}, err
	}
	if c.Entries == nil {
		c.Entries = map[string]Entry{}
	}
	e, err := s.apply(ctx, a, c, found, p)
	if err != nil {
		return Settings{}, err
	}
	return e.after.Settings(e.to)
}

// An edit is what a patch did to a catalog.
type edit struct {
	before, after Entry
	to            *wire.Question // that has the entry after it
}

func (s *Service) apply(ctx context.Context, a change.Actor, c *Catalog, found Found, p Patch) (e edit, err error) {
	from := found.Question
	e.before = c.Entries[from.ID()]
	inherited, err := s.inherit(ctx, a.Project, c, from, p.SettingsFrom)
	if err != nil {
		return e, err
	}
	e.after.Set, err = p.applySettings(inherited)
	if err != nil {
		return e, err
	}
	e.to, err = s.destination(ctx, a.Project, from, e.after)
	if err != nil {
		return e, err
	}
	delete(c.Entries, from.ID())
	// What the destination had set stays, unless this sets it too.
	if held := c.Entries[e.to.ID()].Set; held.Members != nil {
		e.after.Set, err = held.Patch("/settings", e.after.Set.Members, maxSettingsBytes)
		if err != nil {
			return e, err
		}
	}
	e.after.Name, err = p.chooseName(c, e.to.ID(), e.before.Name, found.AskedAs)
	if err != nil {
		return e, err
	}
	if err := s.admit(ctx, a, Found{Question: from, Entry: e.before}, e.to, &e.after); err != nil {
		return e, err
	}
	c.put(e.to.ID(), e.after)
	return e, nil
}

// inherit returns what is set for q, with what is set for another question over it. The reference may be empty.
func (s *Service) inherit(ctx context.Context, project uuid.UUID, c *Catalog, q *wire.Question, ref string) (strict.Overlay[Settings], error) {
	set := c.Entries[q.ID()].Set
	if ref == "" {
		return set, nil
	}
	other, err := s.Find(ctx, project, ref)
	switch {
	case err != nil:
		return set, err
	case other.Question.Type() != q.Type():
		return set, problem.At("/settings_from", "is a %s question, and this is a %s question", other.Question.Type(), q.Type())
	case other.Entry.Set.Members == nil:
		return set, nil
	}
	return set.Patch("/settings_from", other.Entry.Set.Members, maxSettingsBytes)
}

func (p Patch) applySettings(set strict.Overlay[Settings]) (strict.Overlay[Settings], error) {
	switch string(p.Settings) {
	case "":
		return set, nil
	case "null":
		return strict.Overlay[Settings]{}, nil
	}
	return set.Patch("/settings", p.Settings, maxSettingsBytes)
}

// destination returns the question that entry e of q belongs to.
func (s *Service) destination(ctx context.Context, project uuid.UUID, q *wire.Question, e Entry) (*wire.Question, error) {
	settings, err := e.Settings(q)
	switch {
	case err != nil:
		return nil, err
	case settings.OptionsVary == q.IsFamily():
		return q, nil
	case q.Type() != wire.Choice:
		return nil, problem.At("/settings/options_vary", "is for choice questions only")
	case settings.OptionsVary:
		return q.Family(), nil
	}
	member, err := s.newestMember(ctx, project, q.ID())
	if err == nil && member == nil {
		err = problem.At("/settings/options_vary", "cannot be false, since no list of options is on record")
	}
	return member, err
}

// chooseName returns the name to pin to question id. Only a name that the
// patch sets can be refused: a new wording can be set up while the old one
// still holds their key.
func (p Patch) chooseName(c *Catalog, id, pinned, askedAs string) (string, error) {
	if p.Name == nil {
		if c.holder(askedAs) != "" {
			askedAs = ""
		}
		return cmp.Or(pinned, c.Entries[id].Name, askedAs), nil
	}
	var name *string
	if err := json.Unmarshal(p.Name, &name); err != nil {
		return "", problem.At("/name", "must be a string or null")
	}
	if name == nil {
		return "", nil
	}
	if holder := c.holder(*name); holder != "" && holder != id {
		taken := problem.NameTaken.Errorf("the name %q is pinned to %s; rename that question first", *name, holder)
		taken.Pointer = "/name"
		return "", taken
	}
	return *name, validateName(*name)
}

func validateName(name string) error {
	if idPattern.MatchString(name) {
		return problem.At("/name", "must not look like a question's id")
	}
	return strict.Line("/name", name, 1, wire.MaxNameLen)
}

// admit checks the entry that a patch gives q, and notes a change of its audit fraction.
func (s *Service) admit(ctx context.Context, a change.Actor, before Found, q *wire.Question, after *Entry) error {
	was, err := before.Entry.Settings(before.Question)
	if err != nil {
		return err
	}
	is, err := after.Settings(q)
	if err != nil {
		return err
	}
	err = cmp.Or(
		s.checkUpstream(ctx, a, "/settings/shadow/upstream", was.Shadow.Upstream, is.Shadow.Upstream),
		s.checkUpstream(ctx, a, "/settings/cascade/upstream", was.Cascade.Upstream, is.Cascade.Upstream),
		is.validate(q),
	)
	if err != nil {
		return err
	}
	after.PastAudits = before.Entry.PastAudits
	if is.AuditFraction != was.AuditFraction {
		kept := after.PastAudits[max(0, len(after.PastAudits)+1-maxPastAudits):]
		after.PastAudits = append(slices.Clone(kept), PastAudit{was.AuditFraction, change.Now()})
	}
	return s.CheckChange(ctx, a.Project, Change{From: before.Question, To: q, Was: was.Actions, Is: is.Actions, Cascade: !reflect.DeepEqual(was.Cascade, is.Cascade)})
}

// checkUpstream returns a problem if a setting newly names an upstream that could not be sent the project's calls.
func (s *Service) checkUpstream(ctx context.Context, a change.Actor, at string, was, is *string) error {
	if is == nil || was != nil && *was == *is {
		return nil
	}
	p, err := s.Projects.Get(ctx, a)
	if err != nil {
		return err
	}
	if names := p.Alternatives(); !slices.Contains(names, *is) {
		return problem.At(at, "must be one of the project's available upstreams, in a format that its calls have: %s", strings.Join(names, ", "))
	}
	return nil
}

// Pin pins the key that a question is asked under to it, unless it has a
// pinned name. It takes the key from another wording, but not from the
// question's own family, which stands for other lists too.
func (s *Service) Pin(ctx context.Context, a change.Actor, f Found) error {
	if f.Entry.Name != "" || f.AskedAs == "" {
		return nil
	}
	if err := s.keepDefinition(ctx, a.Project, f.Question); err != nil {
		return err
	}
	id := f.Question.ID()
	var was, is string
	_, err := s.updateCatalog(ctx, a.Project, func(c *Catalog) error {
		was = c.holder(f.AskedAs)
		if c.Entries[id].Name == "" && (was == "" || was != f.Question.FamilyID()) {
			c.rename(was, "")
			c.rename(id, f.AskedAs)
			if err := c.passDefaultAction(was, f.Question); err != nil {
				return err
			}
		}
		is = c.holder(f.AskedAs)
		return nil
	})
	if err != nil || is == was {
		return err
	}
	return s.Changed(ctx, change.Change{Actor: a, Action: "name.pin", Target: f.AskedAs, Before: orNull(was), After: is})
}

// passDefaultAction gives a new wording the default action that its calls have been getting under
// the name, if it has none.
func (c *Catalog) passDefaultAction(from string, to *wire.Question) error {
	entry := c.Entries[to.ID()]
	old, errOld := c.Entries[from].Set.Over(Settings{})
	own, errOwn := entry.Set.Over(Settings{})
	if err := cmp.Or(errOld, errOwn); err != nil {
		return err
	}
	fits := validateDefaultAction(old.DefaultAction, to) == nil
	if own.DefaultAction != "" || !fits {
		return nil
	}
	patch, err := json.Marshal(map[string]gate.Action{"default_action": old.DefaultAction})
	if err == nil {
		entry.Set, err = entry.Set.Patch("/settings", patch, maxSettingsBytes)
	}
	c.put(to.ID(), entry)
	return err
}
