package proxy

import (
	"bytes"
	"errors"

	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/proxy/internal/http1"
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

// authenticate finds the caller's key, which is borrowed from the request, and
// its project. The project may be known even when the call is refused.
func (p *Proxy) authenticate(h *http1.Head, pathKey []byte) (key []byte, project *Project, refusal *failure) {
	inPath := false
	if key = h.Get(headerKey); len(key) == 0 {
		key, inPath = pathKey, len(pathKey) > 0
	}
	if len(key) == 0 {
		if key = bearer(h.Get("authorization")); !apikey.Resembles(key) {
			return nil, nil, failNoKey
		}
	}
	scope, ok := apikey.ScopeOf(key)
	if !ok {
		return nil, nil, failBadKey
	}
	switch project, err := p.directory.Project(key); {
	case errors.Is(err, ErrUnknownKey):
		return nil, nil, failBadKey
	case err != nil:
		return nil, nil, failUnavailable
	case scope == apikey.Review:
		return key, project, failReviewKey
	case inPath && scope != apikey.Proxy:
		return key, project, failKeyInPath
	case p.upstreams[project.Upstream] == nil:
		return key, project, failNoUpstream
	default:
		return key, project, nil
	}
}
