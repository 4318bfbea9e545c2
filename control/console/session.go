package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
)

// A session is the key and an expiry, encrypted into the cookie. The key is
// looked up for every page, so any gateway can serve it and a revocation ends it.
const sessionLength = 12 * time.Hour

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
	v.setCookie(c.seal(key, time.Now().Add(sessionLength)), int(sessionLength.Seconds()))
	if next := v.Query("next"); strings.HasPrefix(next, root+"/") && !strings.ContainsAny(next, "\\\r\n\t") && !strings.Contains(next, "/.") {
		return next, nil
	}
	return root, nil
}

func logout(v *pageRequest) (string, error) {
	v.setCookie("", -1)
	return root + "/login", nil
}

// admit gives the request its grant, or says where the browser must go instead.
func (c *Console) admit(v *pageRequest, needed apikey.Scope) (_ redirect, err error) {
	v.Grant, err = c.grant(c.unseal(string(v.http.Request.Header.Cookie(proxy.ConsoleCookie)), time.Now()))
	switch {
	case err != nil:
		return "", err
	case v.Grant == nil && v.With() == root:
		return root + "/login", nil
	case v.Grant == nil:
		return redirect(address(root+"/login", url.Values{"next": {v.With()}})), nil
	case v.ReadOnly() && (needed != apikey.Read && needed != anyScope || !v.http.IsGet()):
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

func (c *Console) cipher() cipher.AEAD {
	// None of these can fail with a key of 32 bytes.
	key, _ := hkdf.Key(sha256.New, []byte(c.Secret), nil, "console-session/1", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func (c *Console) seal(key []byte, until time.Time) string {
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(until.Unix())), key...)
	return base64.RawURLEncoding.EncodeToString(c.cipher().Seal(nil, nil, plain, nil))
}

// unseal returns nil unless the cookie is genuine and current.
func (c *Console) unseal(cookie string, now time.Time) (key []byte) {
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie) // Open refuses what is damaged.
	plain, err := c.cipher().Open(nil, nil, sealed, nil)
	if err != nil || now.Unix() >= int64(binary.BigEndian.Uint64(plain)) {
		return nil
	}
	return plain[8:]
}

func (v *pageRequest) secure() bool {
	return v.http.IsTLS() || string(v.http.Request.Header.Peek("X-Forwarded-Proto")) == "https"
}

func (v *pageRequest) setCookie(value string, maxAge int) {
	// Lax lets a link from an alert open its page. No GET changes anything.
	cookie := http.Cookie{Name: proxy.ConsoleCookie, Value: value, Path: root, MaxAge: maxAge, HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode}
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
