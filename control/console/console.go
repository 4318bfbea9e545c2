// Package console is the web console: pages rendered on the server from the
// services that the REST API calls. A page is read with GET, which changes
// nothing, and its forms post back to its own address.
//
// What every page and form needs is done for them: a form acts once (once.go),
// comes back with all its faults (refusal.go) and changes only what the person
// changed (form.go), a message is shown once (message.go), and links keep a
// reverse proxy's prefix (link.go).
package console

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/fasthttp/router"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
)

const (
	root = "/console"
	// timeout leaves room for a curve that has to be simulated anew.
	timeout = 50 * time.Second
	// After an outage this long, a page says so at once.
	outage = 10 * time.Second
)

// A Console serves the pages.
type Console struct {
	*services.Services
	DB     *db.DB
	Secret string // seals the cookie
	Notice string // shown on every page
	Status func() proxy.Status
}

// anyScope is that of a page for whoever has logged in.
const anyScope apikey.Scope = "any"

// A screen is one address.
type screen struct {
	path     string
	template string
	section  string       // of the menu
	scope    apikey.Scope // an admin key opens any; empty for none needed
	show     func(*pageRequest) (any, error)
	actions  actions // by the form's "do"
}

// An action returns where to go next, or "" to have its page shown in reply.
// With "" it must have changed nothing, unless it made the request's Secret.
type (
	action  func(*pageRequest) (next string, err error)
	actions map[string]action
)

// A redirect is what a page returns when there is another to show.
type redirect string

func (c *Console) screens() []screen {
	const admin, read, review = apikey.Admin, apikey.Read, apikey.Review
	return []screen{
		{"/login", "login", "", "", c.showLogin, actions{"login": c.login, "logout": c.logout}},
		{"", "overview", "Overview", read, c.showOverview, nil},
		{"/questions", "questions", "Questions", read, c.showQuestions, nil},
		{"/questions/{q}", "question", "Questions", read, c.showQuestion, actions{"fit": c.fit, "check": c.check}},
		{"/questions/{q}/labels", "labels", "Questions", read, c.showLabels, nil},
		{"/questions/{q}/cascade", "cascade", "Questions", read, c.showCascade, nil},
		{"/questions/{q}/settings", "question-settings", "Questions", admin, c.showQuestionSettings, actions{"save": c.saveQuestion}},
		{"/questions/{q}/policy", "policy", "Questions", read, c.showPolicy, actions{
			"compile": c.compile, "rollback": c.rollBack, "approve": c.move, "activate": c.move, "reject": c.move, "retire": c.move, "resume": c.move,
		}},
		{"/policies", "policies", "Policies", read, c.showPolicies, nil},
		{"/decisions", "decisions", "Decisions", read, c.showDecisions, actions{"delete": c.deleteDecisions}},
		{"/decisions/{id}", "decision", "Decisions", read, c.showDecision, nil},
		{"/review", "queue", "Review", review, c.showQueue, actions{"next": c.nextItem, "free": c.free}},
		{"/review/{id}", "item", "Review", review, c.showItem, actions{"label": c.label, "correct": c.correct, "skip": c.skip, "stop": c.stop, "free": c.free, "next": c.nextItem}},
		{"/batches", "batches", "Batches", read, c.showBatches, nil},
		{"/batches/{id}", "batch", "Batches", read, c.showBatch, actions{"withdraw": c.withdraw}},
		{"/upload", "upload", "Batches", admin, c.showUpload, actions{"preview": justShow, "import": c.importFile}},
		{"/session", "steps", "Decisions", read, c.showSteps, nil},
		{"/sql", "sql", "SQL", read, c.showSQL, actions{"run": justShow}},
		{"/start", "start", "Overview", read, c.showStart, actions{"first-key": c.makeFirstKey}},
		{"/start/{q}", "start", "Overview", read, c.showStages, nil},
		{"/alerts", "alerts", "Alerts", read, c.showAlerts, actions{"acknowledge": c.acknowledge, "add-rule": c.addRule, "remove-rule": c.removeRule}},
		{"/settings", "settings", "Keys and settings", admin, c.showSettings, actions{"make-key": c.makeChosenKey, "revoke": c.revokeKey, "save": c.saveProject}},
		{"/audit", "audit", "Audit log", admin, c.showAudit, nil},
	}
}

// Mount adds the console to r, and has GET / lead to it.
func (c *Console) Mount(r *router.Router) {
	r.GET("/", func(ctx *fasthttp.RequestCtx) { seeOther(ctx, root) })
	otherwise := r.NotFound
	r.NotFound = func(ctx *fasthttp.RequestCtx) {
		switch path := string(ctx.URI().PathOriginal()); {
		case path == root+"/":
			seeOther(ctx, root)
		case strings.HasPrefix(path, root+"/") && ctx.IsGet():
			c.serve(ctx, screen{scope: anyScope, show: func(*pageRequest) (any, error) { return nil, problem.NotFound.Errorf("the console has no such page") }})
		default:
			otherwise(ctx)
		}
	}
	for _, s := range c.screens() {
		handler := func(ctx *fasthttp.RequestCtx) { c.serve(ctx, s) }
		r.GET(root+s.path, handler)
		if s.actions != nil {
			r.POST(root+s.path, handler)
		}
	}
}

func (c *Console) serve(request *fasthttp.RequestCtx, s screen) {
	// Not derived from the request, which ends when a shutdown begins and is then reused.
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	v := &pageRequest{ctx: ctx, http: request, Section: s.section, Notice: c.Notice}
	data, err := c.run(v, s)
	if next, ok := data.(redirect); ok {
		v.goTo(string(next))
		return
	}
	if err != nil {
		s.template, v.Problem, v.faults = "problem", c.Explain(err, s.path), nil
	}
	if err := v.render(s.template, data); err != nil {
		c.Log.Error("a page of the console could not be drawn", zap.String("page", s.path), zap.Error(err))
		request.Error("the page could not be drawn", http.StatusInternalServerError)
	}
}

func (c *Console) run(v *pageRequest, s screen) (any, error) {
	if err := v.checkOrigin(); err != nil {
		return nil, err
	}
	if s.scope != "" {
		if next, err := c.admit(v, s.scope); next != "" {
			return next, nil
		} else if err != nil {
			return nil, err
		}
	}
	if v.http.IsPost() {
		v.readMultipart()
		act := s.actions[v.field("do")]
		if act == nil {
			return nil, problem.Malformed.Errorf("this page has no such form")
		}
		if next, err := c.once(v, act); err != nil {
			v.refuse(c.Explain(err, s.path), err)
		} else if next != "" {
			return redirect(next), nil
		}
	}
	return s.show(v)
}

// checkDatabase spares a page the wait for a database that is known to be down.
func (c *Console) checkDatabase() error {
	if status := c.Status(); !status.DatabaseUp && status.BundleAge > outage {
		return problem.Unavailable.Errorf("the database does not answer. Calls are still relayed and gated: this gateway's spool holds %s, and has dropped %d decisions",
			humanize.IBytes(uint64(status.Spool.Bytes)), status.Spool.Dropped)
	}
	return nil
}

// Tidy removes the records of forms and logouts that no browser can still send.
func Tidy(ctx context.Context, d *db.DB) error {
	// By whole days, so that the table is rewritten once a day at most.
	before := time.Now().Add(-keepForms).Truncate(day)
	return errors.Join(d.Expire(ctx, formKind, uuid.Nil, before), d.Expire(ctx, logoutKind, uuid.Nil, before))
}
