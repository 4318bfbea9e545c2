package console

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
)

const (
	sessionLength = 12 * time.Hour
	// The cookie outlasts its session, so that the login page can say that it has ended.
	cookieLength = 2 * sessionLength
	// logoutKind is the kind of the documents that end a session early, by its id.
	logoutKind = "console_logout"
)

// A session is encrypted into the cookie. Its key and its logout are looked up
// for every page, so any gateway can serve it, and none once it has ended.
type session struct {
	ID    uuid.UUID `json:"id"`
	Key   string    `json:"key"`
	Until time.Time `json:"until"`
}

func (s session) logout() db.Key { return db.Key{Kind: logoutKind, ID: s.ID.String()} }

var (
	errNoSession = problem.Unauthorized.Errorf("log in first")
	errExpired   = problem.Unauthorized.Errorf("your session has ended. Log in again.")
	errLoggedOut = problem.Unauthorized.Errorf("your session has ended, because it was logged out. Log in again.")
	errRevoked   = problem.Unauthorized.Errorf("your session has ended, because its key was revoked. Log in with another.")
)

// showLogin says, once, why the browser's session is over.
func (c *Console) showLogin(v *pageRequest) (ended any, _ error) {
	if v.http.IsPost() {
		return nil, nil
	}
	if _, err := c.resume(v); problem.Unauthorized.Is(err) && !errors.Is(err, errNoSession) {
		v.setSession("", -1)
		return err.Error(), nil
	}
	return nil, nil
}

func (c *Console) login(v *pageRequest) (string, error) {
	key := []byte(v.field("key"))
	grant, err := c.grant(key)
	if err != nil {
		return "", err
	}
	if grant == nil {
		return "", problem.Unauthorized.Errorf("the key is unknown or revoked")
	}
	if grant.Scope != apikey.Admin && grant.Scope != apikey.Review && grant.Scope != apikey.Read {
		return "", problem.Forbidden.Errorf("this is a key for %s, and the console takes an admin, a read or a review key", grant.Scope)
	}
	cookie, err := c.sealSession(session{uuid.New(), string(key), time.Now().Add(sessionLength)})
	if err != nil {
		return "", err
	}
	v.setSession(cookie, int(cookieLength.Seconds()))
	if next := v.Query("next"); strings.HasPrefix(next, root+"/") && !strings.ContainsAny(next, "\\\r\n\t") && !strings.Contains(next, "/.") {
		return next, nil
	}
	return root, nil
}

func (c *Console) logout(v *pageRequest) (string, error) {
	v.setSession("", -1)
	if s, ok := c.openSession(v.sessionCookie(), time.Now()); ok {
		defer c.DatabaseDisk.Borrow()()
		err := c.DB.Write(v.ctx, db.Document{Key: s.logout()}, map[string]string{"schema": logoutKind + "/1"})
		if err != nil && !errors.Is(err, db.ErrConflict) {
			c.Log.Warn("a logout could not be stored", zap.Error(err))
			return "", problem.Unavailable.Errorf("this browser is logged out, but the database did not record it, so a copy of its cookie may work until the session ends or the key is revoked")
		}
	}
	return root + "/login", nil
}

// resume returns the grant of the request's session, or an Unauthorized problem that says why there is none.
func (c *Console) resume(v *pageRequest) (*directory.Grant, error) {
	if v.sessionCookie() == "" {
		return nil, errNoSession
	}
	s, ok := c.openSession(v.sessionCookie(), time.Now())
	if !ok {
		return nil, errExpired
	}
	grant, err := c.grant([]byte(s.Key))
	if err := cmp.Or(err, c.checkDatabase()); err != nil {
		return nil, err
	}
	if grant == nil {
		return nil, errRevoked
	}
	switch _, err := c.DB.Get(v.ctx, s.logout()); {
	case err == nil:
		return nil, errLoggedOut
	case !errors.Is(err, db.ErrNotFound):
		return nil, err
	}
	v.session = s.ID
	return grant, nil
}

// admit gives the request its grant, or says where the browser must go instead.
func (c *Console) admit(v *pageRequest, needed apikey.Scope) (_ redirect, err error) {
	v.Grant, err = c.resume(v)
	switch over := problem.Unauthorized.Is(err); {
	case over && v.With() == root:
		return root + "/login", nil
	case over:
		return redirect(address(root+"/login", url.Values{"next": {v.With()}})), nil
	case err != nil:
		return "", err
	case v.ReadOnly() && (needed != apikey.Read && needed != anyScope || !v.http.IsGet() && v.path() != sqlPath):
		return "", problem.Forbidden.Errorf("a read key changes nothing, and opens no settings, review queue or audit log")
	case v.Scope == apikey.Admin || v.Scope == needed || needed == anyScope:
		return "", nil
	case v.http.IsGet():
		return root + "/review", nil
	}
	return "", problem.Forbidden.Errorf("a review key can only review")
}

// grant returns nil for a key that opens nothing.
func (c *Console) grant(key []byte) (*directory.Grant, error) {
	if _, ok := apikey.ScopeOf(key); !ok {
		return nil, nil
	}
	grant, err := c.Directory.Grant(key)
	if errors.Is(err, proxy.ErrUnknownKey) {
		return nil, nil
	}
	return grant, err
}

// cipher gives each purpose a key of its own.
func (c *Console) cipher(purpose string) cipher.AEAD {
	// None of these can fail with a key of 32 bytes.
	key, _ := hkdf.Key(sha256.New, []byte(c.Secret), nil, purpose, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

const sessionPurpose = "console-session/2"

func (c *Console) sealSession(s session) (cookie string, err error) {
	plain, err := json.Marshal(s)
	return base64.RawURLEncoding.EncodeToString(c.cipher(sessionPurpose).Seal(nil, nil, plain, nil)), err
}

// openSession reports whether the cookie is genuine and current.
func (c *Console) openSession(cookie string, now time.Time) (s session, ok bool) {
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie) // Open refuses what is damaged.
	plain, err := c.cipher(sessionPurpose).Open(nil, nil, sealed, nil)
	ok = err == nil && json.Unmarshal(plain, &s) == nil && now.Before(s.Until)
	return s, ok
}

func (v *pageRequest) sessionCookie() string {
	return string(v.http.Request.Header.Cookie(proxy.ConsoleCookie))
}

// setSession is for the login page alone. It names no path, so the browser
// takes that page's folder: /console, under any prefix.
func (v *pageRequest) setSession(value string, maxAge int) {
	v.setCookie(http.Cookie{Name: proxy.ConsoleCookie, Value: value, MaxAge: maxAge})
}

func (v *pageRequest) secure() bool {
	return v.http.IsTLS() || string(v.http.Request.Header.Peek("X-Forwarded-Proto")) == "https"
}

func (v *pageRequest) setCookie(cookie http.Cookie) {
	// Lax lets a link from an alert open its page. No GET changes anything.
	cookie.HttpOnly, cookie.Secure, cookie.SameSite = true, v.secure(), http.SameSiteLaxMode
	v.http.Response.Header.Set(fasthttp.HeaderSetCookie, cookie.String())
}

// checkOrigin refuses a form that another site sent, or another port of this host.
func (v *pageRequest) checkOrigin() error {
	request := http.Request{Method: string(v.http.Method()), Host: string(v.http.Host()), URL: &url.URL{}, Header: http.Header{}}
	for _, name := range []string{"Sec-Fetch-Site", "Origin"} {
		request.Header.Set(name, string(v.http.Request.Header.Peek(name)))
	}
	if err := new(http.CrossOriginProtection).Check(&request); err != nil {
		return problem.Forbidden.Errorf("the form was sent from another site; behind a load balancer without HTTPS, pass the Host header on")
	}
	return nil
}
