package console

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/proxy/apikey"
)

// pageSize is the length of a list.
const pageSize = 50

// A pageRequest is what a page is drawn for. Templates see its exported members.
type pageRequest struct {
	*directory.Grant // nil before the login
	Section, Notice  string
	Problem          *problem.Error // gives the status; Problems has the rest
	Confirm          *confirmation  // that a form waits for
	Done             string         // what the last action did
	Secret           string         // of a key that was just made
	Page             any

	session uuid.UUID
	faults  []*problem.Error // all that is wrong with a form
	ctx     context.Context
	http    *fasthttp.RequestCtx
}

func (v *pageRequest) project() uuid.UUID { return v.Actor.Project }

// Query returns a parameter of the address.
func (v *pageRequest) Query(name string) string {
	return strings.TrimSpace(string(v.http.QueryArgs().Peek(name)))
}

func (v *pageRequest) field(name string) string {
	// A browser sends every line break as CRLF.
	return strings.TrimSpace(strings.ReplaceAll(string(v.http.PostArgs().Peek(name)), "\r\n", "\n"))
}

// returned reports whether the page gives a form back, because it was refused or has to be confirmed.
func (v *pageRequest) returned() bool { return v.Problem != nil || v.Confirm != nil }

// Typed returns what was entered in a form that is given back, or else the field's usual value.
func (v *pageRequest) Typed(name, usual string) string {
	if v.returned() && v.http.PostArgs().Has(name) {
		return v.field(name)
	}
	return usual
}

// Refused reports whether the page is shown because the form with this action was refused.
func (v *pageRequest) Refused(do string) bool { return v.Problem != nil && v.field("do") == do }

func (v *pageRequest) param(name string) string { return strict.Param(v.http, name) }

func (v *pageRequest) paging() (page.Request, error) {
	return page.Parse(v.Query("cursor"), strconv.Itoa(pageSize))
}

// awaiting returns the address of the page while it waits for a job, with more changes as in With.
func (v *pageRequest) awaiting(j job.Job, more ...string) string {
	return v.With(append(more, "job", strconv.FormatInt(j.ID, 10))...)
}

// await returns the job that the page waits for, if any, and whether it still
// runs. While it does, the browser asks again each second.
func (c *Console) await(v *pageRequest) (done *job.Job, running bool, err error) {
	if v.Query("job") == "" || v.http.IsPost() {
		return nil, false, nil
	}
	id, _ := strconv.ParseInt(v.Query("job"), 10, 64) // No job has the id 0.
	j, err := c.Jobs.Get(v.ctx, v.project(), id)
	switch {
	case err != nil:
		return nil, false, err
	case j.Status == job.Succeeded:
		return &j, false, nil
	case j.Status == job.Failed:
		v.Problem = problem.Invalid.Errorf("%s", *j.Error)
		return nil, false, nil
	}
	v.http.Response.Header.Set("Refresh", "1")
	return nil, true, nil
}

// ReadOnly reports whether the visitor's key may change nothing.
func (v *pageRequest) ReadOnly() bool { return v.Grant != nil && v.Scope == apikey.Read }

type menuItem struct {
	Name, Path string
	scope      apikey.Scope
}

// Menu returns the sections that the session's key opens.
func (v *pageRequest) Menu() []menuItem {
	return slices.DeleteFunc([]menuItem{
		{"Overview", "", apikey.Read},
		{"Questions", "/questions", apikey.Read},
		{"Policies", "/policies", apikey.Read},
		{"Decisions", "/decisions", apikey.Read},
		{"Review", "/review", apikey.Review},
		{"Batches", "/batches", apikey.Read},
		{"Alerts", "/alerts", apikey.Read},
		{"SQL", "/sql", apikey.Read},
		{"Keys and settings", "/settings", apikey.Admin},
		{"Audit log", "/audit", apikey.Admin},
	}, func(item menuItem) bool { return v.Scope != apikey.Admin && v.Scope != item.scope })
}
