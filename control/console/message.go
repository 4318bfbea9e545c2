package console

import (
	"net/http"
	"net/url"
	"strings"
)

// An action asks for a message with done=NAME in the address that it returns.
// The name travels in a cookie that the next page spends, so no reload,
// bookmark or link shows the message again.
const messageCookie = "trimset_done"

var messages = map[string]string{
	"saved":     "The settings are saved.",
	"question":  "The settings are saved. An active policy keeps its rules and its audit fraction until another is activated.",
	"approve":   "The policy is approved. It gates nothing until it is activated.",
	"activate":  "The policy is active, and gates calls from now on.",
	"reject":    "The policy is rejected.",
	"retire":    "The policy is retired. Calls get the default action.",
	"resume":    "The guarantee is in force again.",
	"rollback":  "This earlier policy is active again.",
	"withdrawn": "The batch is withdrawn, and any guarantee that rested on it is suspended.",
	"imported":  "The file is imported.",
	"withheld":  "The file is imported, except for the rows whose time, reference or session a deletion covers.",
	"erased":    "The decisions are deleted.",
	"revoked":   "The key is revoked.",
	"key-made":  "The key was made when this form was first sent, and is not shown again.",
	"checked":   "The checks have run.",
	"freed":     "The item is free for anyone to take.",
}

// goTo sends the browser to one of the console's addresses.
func (v *pageRequest) goTo(to string) {
	path, rawQuery, _ := strings.Cut(to, "?")
	query, _ := url.ParseQuery(rawQuery) // It keeps what it can read.
	if done := query.Get("done"); done != "" {
		v.setCookie(http.Cookie{Name: messageCookie, Value: url.QueryEscape(done + " " + path), Path: "/", MaxAge: 60})
		query.Del("done")
	}
	seeOther(v.http, address(path, query))
}

// takeMessage spends the message that was left for this page, if there is one.
func (v *pageRequest) takeMessage() {
	left, _ := url.QueryUnescape(string(v.http.Request.Header.Cookie(messageCookie))) // It is empty if it is damaged.
	if done, path, _ := strings.Cut(left, " "); path == v.path() {
		v.setCookie(http.Cookie{Name: messageCookie, Path: "/", MaxAge: -1})
		if v.Problem == nil {
			v.Done = messages[done]
		}
	}
}
