package project

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// An Upstream is a model's address, as much of it as a project may know.
type Upstream struct {
	Name      string      `json:"name"`
	Format    wire.Format `json:"format"`
	ServerKey bool        `json:"server_key"`
	Projects  []string    `json:"-"` // names or ids of those that may use it; empty for all
}

// Among reports whether an operator's list of names and ids admits a project.
// An empty list admits all.
func Among(list []string, id uuid.UUID, name string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(s string) bool {
		return strings.EqualFold(s, name) || strings.EqualFold(s, id.String())
	})
}

// available returns the upstreams that p may use, by name.
func (p *Project) available(all []Upstream) []Upstream {
	allowed := []Upstream{}
	for _, u := range all {
		if Among(u.Projects, p.ID, p.Name) {
			allowed = append(allowed, u)
		}
	}
	slices.SortFunc(allowed, func(a, b Upstream) int { return strings.Compare(a.Name, b.Name) })
	return allowed
}

func findUpstream(upstreams []Upstream, name string) (Upstream, bool) {
	i := slices.IndexFunc(upstreams, func(u Upstream) bool { return u.Name == name })
	if i < 0 {
		return Upstream{}, false
	}
	return upstreams[i], true
}

func defaultUpstream(available []Upstream) string {
	if u, ok := findUpstream(available, "default"); ok {
		return u.Name
	}
	if len(available) > 0 {
		return available[0].Name
	}
	return ""
}

// Upstream returns the name of the upstream that takes the project's calls. It
// is empty when the chosen one is gone or forbidden: a call carries the
// caller's credentials, and must not go to another instead.
func (v *View) Upstream() string { return v.Usable(v.Settings.Upstream.Name) }

// Usable returns name if the project may use that upstream, and otherwise "".
func (v *View) Usable(name string) string {
	u, _ := findUpstream(v.Available.Upstreams, name)
	return u.Name
}

// Alternatives names the upstreams that could be sent some of the project's calls again: those with the format of one in use.
func (v *View) Alternatives() (names []string) {
	formats := map[wire.Format]bool{}
	for _, u := range v.Available.Upstreams {
		routed := slices.ContainsFunc(v.Settings.Routes, func(r Route) bool { return r.Upstream == u.Name })
		formats[u.Format] = formats[u.Format] || routed || u.Name == v.Settings.Upstream.Name
	}
	for _, u := range v.Available.Upstreams {
		if formats[u.Format] {
			names = append(names, u.Name)
		}
	}
	return names
}
