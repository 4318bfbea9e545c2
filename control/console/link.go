package console

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/valyala/fasthttp"
)

// Pages and actions write addresses from the gateway's root, as /console/….
// They are made relative as they leave, so the console works under whatever
// prefix a reverse proxy gives it, without being told.

// toRoot returns the way from the request's address up to the gateway's root.
func toRoot(ctx *fasthttp.RequestCtx) string {
	return strings.Repeat("../", strings.Count(string(ctx.URI().PathOriginal()), "/")-1)
}

// ownAddress cannot match a user's text, whose quotation marks are escaped.
var ownAddress = regexp.MustCompile(`(\s(?:href|action|formaction)=")/(console\b)`)

func relativeLinks(ctx *fasthttp.RequestCtx, page []byte) []byte {
	return ownAddress.ReplaceAll(page, []byte("${1}"+toRoot(ctx)+"${2}"))
}

func seeOther(ctx *fasthttp.RequestCtx, to string) {
	ctx.Response.Header.Set("Location", toRoot(ctx)+strings.TrimPrefix(to, "/"))
	ctx.SetStatusCode(http.StatusSeeOther)
}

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
	return address(v.path(), query)
}

func (v *pageRequest) path() string { return string(v.http.URI().PathOriginal()) }

func address(path string, query url.Values) string {
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// Gateway returns the gateway's URL as far as the request shows it. In text
// of the class "copy", the script puts the one that the browser knows in its place.
func (v *pageRequest) Gateway() string {
	if v.secure() {
		return "https://" + string(v.http.Host())
	}
	return "http://" + string(v.http.Host())
}
