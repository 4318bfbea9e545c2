package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
)

// A consoleClient uses the console as a browser without JavaScript would.
type consoleClient struct {
	t      *testing.T
	url    string
	client http.Client
	header http.Header
}

type webPage struct {
	*consoleClient
	status  int
	address *url.URL
	header  http.Header
	root    *html.Node
}

func logIn(t *testing.T, gateway, key string) *consoleClient {
	t.Helper()
	v := newConsoleClient(t, gateway)
	v.get("").submit("login", "key", key).shows("Log out")
	return v
}

func newConsoleClient(t *testing.T, gateway string) *consoleClient {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &consoleClient{t: t, url: gateway, client: http.Client{Jar: jar}, header: http.Header{}}
}

func (v *consoleClient) get(path string) *webPage {
	v.t.Helper()
	return v.send(http.MethodGet, "/console"+path, nil)
}

// send waits, as a browser does, for a page that asks to be refreshed.
func (v *consoleClient) send(method, path string, form url.Values) *webPage {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(form.Encode()))
	check(v.t, err)
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	check(v.t, err)
	defer response.Body.Close()
	root, err := html.Parse(response.Body)
	check(v.t, err)
	if response.Header.Get("Refresh") != "" {
		time.Sleep(500 * time.Millisecond)
		return v.send(http.MethodGet, response.Request.URL.RequestURI(), nil)
	}
	return &webPage{v, response.StatusCode, response.Request.URL, response.Header, root}
}

func attribute(n *html.Node, name string) (value string, ok bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func textOf(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "style" && n.Parent.Data != "script" {
			text.WriteString(n.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (p *webPage) shows(texts ...string) *webPage {
	p.t.Helper()
	for _, text := range texts {
		if all := textOf(p.root); !strings.Contains(all, text) {
			p.t.Fatalf("%s (status %d) does not show %q, but: %s", p.address, p.status, text, all)
		}
	}
	return p
}

func (p *webPage) is(status int) *webPage {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s has the status %d, want %d: %s", p.address, p.status, status, textOf(p.root))
	}
	return p
}

// submit sends the first form that can do something, with some fields typed in, as names and values in turn.
func (p *webPage) submit(do string, typed ...string) *webPage {
	p.t.Helper()
	for form := range p.root.Descendants() {
		if form.Data != "form" {
			continue
		}
		if values := valuesOf(form, do); values.Get("do") == do {
			for i := 0; i < len(typed); i += 2 {
				values.Set(typed[i], typed[i+1])
			}
			action, _ := attribute(form, "action")
			return p.send(http.MethodPost, p.resolve(action), values)
		}
	}
	p.t.Fatalf("%s has no form to %s: %s", p.address, do, textOf(p.root))
	return nil
}

// follow opens the first link with some text.
func (p *webPage) follow(text string) *webPage {
	p.t.Helper()
	for n := range p.root.Descendants() {
		if href, _ := attribute(n, "href"); n.Data == "a" && textOf(n) == text {
			return p.send(http.MethodGet, p.resolve(href), nil)
		}
	}
	p.t.Fatalf("%s has no link %q: %s", p.address, text, textOf(p.root))
	return nil
}

// resolve returns the path and query that one of the page's links leads to.
func (p *webPage) resolve(link string) string {
	p.t.Helper()
	to, err := p.address.Parse(link)
	check(p.t, err)
	if to.Host != p.address.Host {
		return ""
	}
	return to.RequestURI()
}

func valuesOf(form *html.Node, do string) url.Values {
	values := url.Values{}
	for n := range form.Descendants() {
		name, _ := attribute(n, "name")
		value, hasValue := attribute(n, "value")
		switch {
		case n.Type != html.ElementNode:
		case n.Data == "input", n.Data == "button" && value == do:
			values.Set(name, value)
		case n.Data == "textarea" && n.FirstChild != nil:
			values.Set(name, n.FirstChild.Data)
		case n.Data == "option":
			name, _ = attribute(n.Parent, "name")
			if !hasValue {
				value = textOf(n)
			}
			if _, selected := attribute(n, "selected"); selected || !values.Has(name) {
				values.Set(name, value)
			}
		}
	}
	return values
}
