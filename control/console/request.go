package console

import (
	"context"
	"net/url"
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
	Problem          *problem.Error
	Secret           string // of a key that was just made
	Page             any

	ctx  context.Context
	http *fasthttp.RequestCtx
}

func (v *pageRequest) project() uuid.UUID { return v.Actor.Project }

// Query returns a parameter of the address.
func (v *pageRequest) Query(name string) string {
	return strings.TrimSpace(string(v.http.QueryArgs().Peek(name)))
}

func (v *pageRequest) field(name string) string {
	return strings.TrimSpace(string(v.http.PostArgs().Peek(name)))
}

// Typed returns what was entered in a form that was refused, or else the field's usual value.
func (v *pageRequest) Typed(name, usual string) string {
	if v.Problem != nil && v.http.PostArgs().Has(name) {
		return v.field(name)
	}
	return usual
}

// Refused reports whether the page is shown because the form with this action was refused.
func (v *pageRequest) Refused(do string) bool { return v.Problem != nil && v.field("do") == do }

// With returns the page's own address with some parameters changed, given as
// names and values in turn. It leaves out those that are for one view only.
func (v *pageRequest) With(changes ...string) string {
	query, _ := url.ParseQuery(string(v.http.URI().QueryString())) // It keeps what it can read.
	for _, name := range []string{"cursor", "done", "job"} {
		query.Del(name)
	}
	for i := 0; i+1 < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
	}
	return address(string(v.http.URI().PathOriginal()), query)
}

func address(path string, query url.Values) string {
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

var confirmations = map[string]string{
	"saved":     "The settings are saved.",
	"question":  "The settings are saved. An active policy keeps its rules and its audit fraction until another is activated.",
	"approve":   "The policy is approved. It gates nothing until it is activated.",
	"activate":  "The policy is active, and gates calls from now on.",
	"reject":    "The policy is rejected.",
	"retire":    "The policy is retired. Calls get the default action.",
	"resume":    "The guarantee is in force again.",
	"rollback":  "This earlier policy is active again.",
	"withdrawn": "The batch is withdrawn, and any guarantee that rested on it is suspended.",
	"erased":    "The decisions are deleted.",
	"revoked":   "The key is revoked.",
	"checked":   "The checks have run.",
	"empty":     "Nothing more waits for a label.",
}

// Done returns the confirmation that the address asks for. An address cannot put words of its own on a page.
func (v *pageRequest) Done() string {
	if v.Problem != nil {
		return ""
	}
	return confirmations[v.Query("done")]
}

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
		{"Keys and settings", "/settings", apikey.Admin},
		{"Audit log", "/audit", apikey.Admin},
	}, func(item menuItem) bool { return v.Scope != apikey.Admin && v.Scope != item.scope })
}
