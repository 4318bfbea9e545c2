package e2e

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// logInAndOut returns a copy of the cookie that the browser had.
func logInAndOut(b *browser) (cookie string) {
	b.follow(chromedp.Navigate(b.front.url+"/")).follow(chromedp.SendKeys(chromedp.CSS("#key"), b.AdminKey+kb.Enter)).shows("h1", "Overview")
	jar, err := chromedp.Call(b.tab, network.GetCookies, network.GetCookiesParams{})
	check(b.t, err)
	if len(jar.Cookies) != 1 || jar.Cookies[0].Path != prefix+"/console" {
		b.t.Fatalf("the cookies are %+v, want one for the console alone", jar.Cookies)
	}
	b.press("logout").shows("h1", "Log in").lacks(".message")
	return jar.Cookies[0].Name + "=" + jar.Cookies[0].Value
}

func aCopiedCookieEndsWithItsLogout(b *browser, cookie string) {
	elsewhere := newConsoleClient(b.t, b.peer)
	elsewhere.header.Set("Cookie", cookie)
	elsewhere.get("/settings").shows("Admin, read or review key", "it was logged out")

	evaluate[string](b, `document.cookie = %q`, cookie)
	b.open("/alerts").shows(".message", "Your session has ended, because it was logged out").fitsAPhone("login")
	b.fill("key", b.AdminKey).press("login").shows("h1", "Alerts")
}

func keysOpenTheirOwnPages(s *scene) {
	t := s.t
	stranger := newConsoleClient(t, s.URL)
	for _, path := range sections {
		stranger.get(path).shows("Admin, read or review key")
	}
	login := stranger.send(http.MethodGet, "/", nil).shows("Admin, read or review key")
	login.submit("login", "key", "tsa_guess").is(401)
	login.submit("login", "key", s.ProxyKey).is(403).shows("takes an admin, a read or a review key")
	if at := stranger.get("/login?next=//example.com/console/").submit("login", "key", s.AdminKey).address; at.String() != s.URL+"/console" {
		t.Errorf("the login led to %s", at)
	}
	newConsoleClient(t, s.URL).get("/alerts?status=open").submit("login", "key", s.AdminKey).shows("No open alerts")

	direct := newConsoleClient(t, s.URL)
	direct.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	cookie, err := http.ParseSetCookie(direct.get("/login").submit("login", "key", s.AdminKey).header.Get("Set-Cookie"))
	check(t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "" || strings.Contains(cookie.Value, s.AdminKey) {
		t.Errorf("the cookie is %v", cookie)
	}

	reader := logIn(t, s.URL, s.newKey("read", ""))
	if text := textOf(reader.get("/alerts?status=open").shows("No open alerts").root); strings.Contains(text, "Audit log") {
		t.Errorf("a reader sees %s", text)
	}
	for _, path := range []string{"/settings", "/review", "/audit"} {
		reader.get(path).is(403)
	}
	reader.send(http.MethodPost, "/console/start", url.Values{"do": {"first-key"}}).is(403).shows("changes nothing")

	reviewKey := s.newKey("review", "")
	reviewer := logIn(t, s.URL, reviewKey)
	for _, path := range sections {
		if text := textOf(reviewer.get(path).shows("The queue is empty").root); strings.Contains(text, "Audit log") {
			t.Errorf("a reviewer sees %s", text)
		}
	}
	reviewer.send(http.MethodPost, "/console/settings", url.Values{"do": {"make-key"}, "scope": {"admin"}}).is(403)

	admin := logIn(t, s.URL, s.AdminKey)
	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"} {
		admin.header = http.Header{name: {value}}
		admin.get("/settings").submit("make-key", "label", "forged").is(403)
	}
	admin.header = http.Header{"Origin": {s.URL}}
	if strings.Contains(textOf(admin.get("/settings").root), "forged") {
		t.Error("a form from another site made a key")
	}
	admin.get("/settings").submit("revoke").shows("The key is revoked") // The newest is the first.
	reviewer.get("/review").shows("Admin, read or review key", "its key was revoked")
	admin.get("/nowhere").is(404).shows("no such page")
	admin.get("").submit("logout")
	admin.get("").shows("Admin, read or review key")
}
