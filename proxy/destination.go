package proxy

import (
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/hosts"
)

// A Route sends the calls that match its path and its model to an upstream. In
// both, "*" is any text, and an empty one matches every call.
type Route struct {
	Path, Model string
	Upstream    string // empty if the project may no longer use the one that it chose
}

// upstreamFor names the upstream of a call. model is called only if a route needs it.
func (p *Project) upstreamFor(path string, model func() string) string {
	name, known := "", false
	for _, r := range p.Routes {
		if r.Path != "" && !matchWildcards(r.Path, path) {
			continue
		}
		if r.Model != "" && !known {
			name, known = model(), true
		}
		if r.Model == "" || matchWildcards(r.Model, name) {
			return r.Upstream
		}
	}
	return p.Upstream
}

// matchWildcards reports whether text is pattern with any text for each "*".
func matchWildcards(pattern, text string) bool {
	piece, pattern, more := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, piece)
	if !more {
		return found && text == ""
	}
	for found {
		piece, pattern, more = strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, piece)
		}
		_, text, found = strings.Cut(text, piece)
	}
	return false
}

// chooseUpstream says where a call whose body has been read goes, or why it goes nowhere.
func (c *call) chooseUpstream(from *caller, project *Project, post bool) *failure {
	c.from, c.memory, c.project, c.unreadable = from, from.memory, project, ""
	path := borrow(from.path)
	c.model = c.upstreams[project.upstreamFor(path, c.peekModel)]
	from.destination = c.model
	if c.model == nil {
		return failNoUpstream
	}
	taken := !post || c.model.Takes(path) && (!project.ServerCredentials || c.mayUseOperatorsKey(path))
	switch {
	case c.unreadable == noRoom:
		return failOverloaded
	case !taken:
		return failNotRelayed
	}
	return nil
}

// mayUseOperatorsKey holds a call to being a decision where its path does not.
func (c *call) mayUseOperatorsKey(path string) bool {
	run, _, _ := strings.Cut(path, cloudflareModels)
	if !upstream.MatchPath(hosts.CloudflareRun, run) {
		return true
	}
	defer c.dropScratch()
	return c.request.Read(c.model.Format, c.peek()) == nil
}

// peekModel returns the model that the call asks for, or "".
func (c *call) peekModel() string {
	defer c.dropScratch()
	if model := wire.ModelOf(c.peek()); len(model) > 0 {
		return borrow(model) // The bytes outlive the scratch space that is counted for them.
	}
	return c.from.modelOutsideBody()
}

// peek returns the request's JSON before the call has begun, or nil. It is valid until dropScratch.
func (c *call) peek() []byte {
	c.setDeadline(time.Now())
	body := c.content(c.from.header(fasthttp.HeaderContentEncoding), c.body, c.project.MaxBody, largeRequest, badRequestEncoding)
	if c.unreadable != "" {
		return nil
	}
	body, _ = wire.JSONPart(borrow(c.from.header(fasthttp.HeaderContentType)), body) // The model will say what is wrong with it.
	return body
}

// formatFor returns the format that a caller expects, as far as that is known.
func (c *caller) formatFor(project *Project) wire.Format {
	u := c.destination
	if u == nil && project != nil {
		u = c.proxy.upstreams[project.upstreamFor(borrow(c.path), c.modelOutsideBody)]
	}
	switch path := string(c.path); {
	case u != nil:
		return u.Format
	case path == "/v1/decisions", path == "/decisions", path == modelsPath: // Every client that lists models can read OpenAI's errors.
		return wire.OpenAIDecisions
	}
	return wire.SystemOne
}
