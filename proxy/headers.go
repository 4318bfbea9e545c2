package proxy

import (
	"bytes"
	"slices"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/apikey"
)

// trimset's own headers, spelled as fasthttp normalises names.
const (
	headerPrefix     = "X-Trimset-"
	headerKey        = "X-Trimset-Key"
	headerRef        = "X-Trimset-External-Ref"
	headerTags       = "X-Trimset-Tags"
	headerVerdicts   = "X-Trimset-Verdicts"
	headerDecisionID = "X-Trimset-Decision-Id"
	headerAction     = "X-Trimset-Action"
	headerSource     = "X-Trimset-Source"
	headerRequestID  = "X-Trimset-Request-Id"
)

// ConsoleCookie names the console's cookie, which a model neither sees nor sets.
const ConsoleCookie = "trimset_console"

// A header is borrowed from the message that it is in.
type header struct{ name, value []byte }

// stopsHere reports whether a header is for this hop alone. connection lists
// the values of the message's Connection headers, separated by commas.
func stopsHere(name, connection []byte) bool {
	switch string(name) {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	for len(connection) > 0 {
		var token []byte
		if token, connection, _ = bytes.Cut(connection, []byte(",")); bytes.EqualFold(bytes.TrimSpace(token), name) {
			return true
		}
	}
	return bytes.HasPrefix(name, []byte(headerPrefix))
}

// note adds a header to c.headers, and to c.scratch the names that it lists if
// it is Connection.
func (c *call) note(name, value []byte) {
	c.headers = append(c.headers, header{name, value})
	if string(name) == fasthttp.HeaderConnection && string(value) != "keep-alive" {
		c.scratch = append(append(c.scratch, value...), ',')
	}
}

// filterRequestHeaders writes the headers that go on to the model, and reads
// those that are addressed to trimset.
func (c *call) filterRequestHeaders(key []byte) {
	c.headers, c.scratch = c.headers[:0], c.scratch[:0]
	if h := &c.ctx.Request.Header; h.Peek(fasthttp.HeaderCookie) == nil {
		for name, value := range h.All() {
			c.note(name, value)
		}
	} else { // All would rewrite the cookies. This way is slower.
		for name, value := range h.AllInOrder() {
			c.note(name, value)
		}
	}

	out := c.out.Header[:0]
	for _, h := range c.headers {
		switch string(h.name) {
		case fasthttp.HeaderHost, fasthttp.HeaderContentLength, fasthttp.HeaderExpect:
			continue // the body is already here, and the client frames it anew
		case fasthttp.HeaderAuthorization:
			if c.project.ServerCredentials || apikey.Resembles(bearer(h.value)) {
				continue
			}
		case fasthttp.HeaderCookie:
			if h.value = withoutConsoleCookie(h.value); len(h.value) == 0 {
				continue
			}
		case headerRef:
			c.readRef(h.value)
		case headerTags:
			c.readTags(h.value)
		case headerVerdicts:
			c.bodyVerdicts = bytes.EqualFold(h.value, []byte("body"))
		}
		if !stopsHere(h.name, c.scratch) && !bytes.Contains(h.value, key) {
			out = append(append(append(append(out, h.name...), ": "...), h.value...), "\r\n"...)
		}
	}
	if c.project.ServerCredentials {
		out = c.model.AppendKey(out)
	}
	c.out.Header = out
}

func withoutConsoleCookie(cookies []byte) []byte {
	if !bytes.Contains(cookies, []byte(ConsoleCookie)) {
		return cookies
	}
	others := slices.DeleteFunc(bytes.Split(cookies, []byte(";")), func(cookie []byte) bool {
		name, _, _ := bytes.Cut(cookie, []byte("="))
		return string(bytes.TrimSpace(name)) == ConsoleCookie
	})
	return bytes.TrimSpace(bytes.Join(others, []byte(";")))
}

// filterReplyHeaders turns the model's reply, read straight into the caller's
// response, into one that this hop may send.
func (c *call) filterReplyHeaders() {
	h := &c.ctx.Response.Header
	c.headers, c.scratch = c.headers[:0], c.scratch[:0]
	for name, value := range h.All() {
		c.note(name, value)
	}
	// fasthttp fills a deleted header's place with the last one. It moves no
	// bytes, so c.headers stays valid.
	kept, deleted, reordered := c.headers[:0], false, false
	for _, noted := range c.headers {
		if stopsHere(noted.name, c.scratch) {
			h.DelBytes(noted.name)
			deleted = true
		} else {
			kept, reordered = append(kept, noted), deleted
		}
	}
	if reordered {
		restoreRepeated(h, kept)
	}
	h.DelCookie(ConsoleCookie)
	h.SetProtocol(nil)
	if isMarkup(h.ContentType()) {
		h.Add(fasthttp.HeaderContentSecurityPolicy, "sandbox") // it shares an origin with the console
	}
}

// restoreRepeated puts the lines of each repeated header back in the order
// that they have in original, since that order is part of its meaning.
func restoreRepeated(h *fasthttp.ResponseHeader, original []header) {
	slices.SortStableFunc(original, func(a, b header) int { return bytes.Compare(a.name, b.name) })
	var repeated [][2]string
	for i, line := range original {
		if i > 0 && bytes.Equal(line.name, original[i-1].name) || i+1 < len(original) && bytes.Equal(line.name, original[i+1].name) {
			repeated = append(repeated, [2]string{string(line.name), string(line.value)})
		}
	}
	for i, line := range repeated {
		if i == 0 || line[0] != repeated[i-1][0] {
			h.Del(line[0])
		}
	}
	for _, line := range repeated {
		h.Add(line[0], line[1])
	}
}

func isMarkup(contentType []byte) bool {
	if string(contentType) == "application/json" {
		return false
	}
	contentType = bytes.ToLower(contentType)
	return bytes.Contains(contentType, []byte("html")) || bytes.Contains(contentType, []byte("xml"))
}
