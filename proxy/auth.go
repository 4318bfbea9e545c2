package proxy

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"errors"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/apikey"
)

// splitKeyPath takes /p/{key} off the front of a path. Both results are parts
// of it, but for the "/" that stands for an empty rest.
func splitKeyPath(path []byte) (key, rest []byte) {
	key, ok := bytes.CutPrefix(path, []byte("/p/"))
	if !ok {
		return nil, path
	}
	if i := bytes.IndexByte(key, '/'); i >= 0 {
		return key[:i], key[i:]
	}
	return key, rootPath
}

var rootPath = []byte("/")

// bearer returns the token of an Authorization value, or nil.
func bearer(authorization []byte) []byte {
	const scheme = "Bearer "
	if len(authorization) < len(scheme) || !bytes.EqualFold(authorization[:len(scheme)], []byte(scheme)) {
		return nil
	}
	return bytes.TrimLeft(authorization[len(scheme):], " ")
}

// A keyMemo keeps the hash of the last key, since a connection mostly has one.
type keyMemo struct {
	key  []byte
	hash [sha256.Size]byte
}

func (m *keyMemo) hashOf(key []byte) [sha256.Size]byte {
	if subtle.ConstantTimeCompare(key, m.key) == 0 {
		m.key, m.hash = append(m.key[:0], key...), apikey.Hash(key)
	}
	return m.hash
}

// authenticate finds the project of the caller's key. It may be known even
// when the call is refused.
func (c *caller) authenticate() (project *Project, refusal *failure) {
	p := c.proxy
	key, inPath := c.header(headerKey), false
	if len(key) == 0 {
		key, inPath = c.pathKey, len(c.pathKey) > 0
	}
	if len(key) == 0 {
		key = bearer(c.header(fasthttp.HeaderAuthorization))
		if !apikey.Resembles(key) {
			return nil, failNoKey
		}
	}
	scope, ok := apikey.ScopeOf(key)
	if !ok {
		return nil, failBadKey
	}
	project, keyID, err := p.directory.Project(c.lastKey.hashOf(key))
	c.keyID = keyID
	switch {
	case errors.Is(err, ErrUnknownKey):
		return nil, failBadKey
	case err != nil:
		return nil, failUnavailable
	case scope == apikey.Review, scope == apikey.Read:
		return project, failScope
	case inPath && scope != apikey.Proxy:
		return project, failKeyInPath
	case p.upstreams[project.Upstream] == nil && len(project.Routes) == 0:
		return project, failNoUpstream
	default:
		return project, nil
	}
}
