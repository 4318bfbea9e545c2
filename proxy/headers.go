package proxy

import (
	"bytes"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/wire"
)

// The request headers that are addressed to trimset, as fasthttp spells names.
const (
	headerPrefix   = "X-Trimset-"
	headerKey      = "X-Trimset-Key"
	headerRef      = "X-Trimset-External-Ref"
	headerSession  = "X-Trimset-Session"
	headerDeadline = "X-Trimset-Deadline-Ms"
	headerTrace    = "Traceparent" // which goes on to the model too
	headerTags     = "X-Trimset-Tags"
	headerVerdicts = "X-Trimset-Verdicts"
)

// ConsoleCookie names the console's cookie, which a model neither sees nor sets.
const ConsoleCookie = "trimset_console"

// endsHere reports whether a header is for this hop or for trimset. named is what namedByConnection gives.
func endsHere(name string, named map[string]bool) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect":
		return true
	}
	return strings.HasPrefix(name, headerPrefix) || named != nil && named[strings.ToLower(name)]
}

// namedByConnection returns the other headers that a message keeps to one hop. Mostly there are none.
func namedByConnection(fields []field) (named map[string]bool) {
	for _, f := range fields {
		value := borrow(f.value)
		if string(f.name) != fasthttp.HeaderConnection || strings.EqualFold(value, "keep-alive") || value == "close" {
			continue
		}
		if named == nil {
			named = make(map[string]bool)
		}
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			named[strings.TrimSpace(name)] = true
		}
	}
	return named
}

// filterRequestHeaders writes the headers that go on to the model, and reads
// those that trimset needs.
func (c *call) filterRequestHeaders() {
	c.encoding, c.mediaType, c.bodyVerdicts = nil, nil, false
	c.fields = c.fields[:0]
	named, traces := namedByConnection(c.from.fields), 0
	for _, f := range c.from.fields {
		switch string(f.name) {
		case fasthttp.HeaderHost, fasthttp.HeaderContentLength:
			continue
		case fasthttp.HeaderAuthorization:
			if c.project.ServerCredentials || apikey.Resembles(bearer(f.value)) {
				continue
			}
		case fasthttp.HeaderCookie:
			if bytes.Contains(f.value, []byte(ConsoleCookie)) {
				others := slices.DeleteFunc(bytes.Split(f.value, []byte(";")), isConsoleCookie)
				if len(others) == 0 {
					continue
				}
				f.value = bytes.TrimSpace(bytes.Join(others, []byte(";")))
			}
		case fasthttp.HeaderContentEncoding:
			c.encoding = f.value
		case fasthttp.HeaderContentType:
			c.mediaType = f.value
		case headerRef:
			c.record.ExternalRef = c.readText(f.value, wire.MaxRefLen, malformedRef)
		case headerSession:
			c.record.Session = c.readSession(f.value)
		case headerTrace:
			traces++
			c.readTraceparent(f.value, traces)
		case headerTags:
			c.readTags(f.value)
		case headerVerdicts:
			c.bodyVerdicts = bytes.EqualFold(f.value, []byte("body"))
		}
		if !endsHere(borrow(f.name), named) && !apikey.Within(f.value) {
			c.fields = append(c.fields, f)
		}
	}
	c.addRequestHeaders(c.fields, c.project.ServerCredentials)
}

func (c *call) addRequestHeaders(fields []field, operatorsKey bool) {
	h := &c.out.Request.Header
	for _, f := range fields {
		h.AddBytesKV(f.name, f.value)
	}
	if operatorsKey && c.model.Key != "" {
		h.Add(fasthttp.HeaderAuthorization, "Bearer "+c.model.Key)
	}
}

// appendQuery appends the query of a request's target, less any parameter that holds a key.
func appendQuery(dst, target []byte) []byte {
	_, query, found := bytes.Cut(target, []byte("?"))
	if !found {
		return dst
	}
	if apikey.Within(query) {
		query = bytes.Join(slices.DeleteFunc(bytes.Split(query, []byte("&")), apikey.Within), []byte("&"))
	}
	return append(append(dst, '?'), query...)
}

func isConsoleCookie(cookie []byte) bool {
	name, _, _ := bytes.Cut(cookie, []byte("="))
	return string(bytes.TrimSpace(name)) == ConsoleCookie
}

// filterReplyHeaders makes the model's headers the caller's, and adds the verdicts.
func (c *call) filterReplyHeaders() {
	h := c.out.Reply
	h.DisableNormalizing() // The names from here on need none.
	c.fields = c.fields[:0]
	for name, value := range h.All() {
		c.fields = append(c.fields, field{name, value})
	}
	named := namedByConnection(c.fields)
	deleteFields(h, c.fields, func(f field) bool {
		switch string(f.name) {
		case fasthttp.HeaderSetCookie:
			if isConsoleCookie(f.value) {
				return true
			}
		case fasthttp.HeaderContentEncoding, "Etag", "Content-Md5", "Content-Digest", "Repr-Digest", "Digest":
			if len(c.rewritten) > 0 {
				return true
			}
		}
		return endsHere(borrow(f.name), named)
	})
	h.SetProtocol(nil)
	if isMarkup(h.ContentType()) { // it shares an origin with the console
		h.Add(fasthttp.HeaderContentSecurityPolicy, "sandbox")
	}
	if len(c.verdicts) > 0 {
		c.addVerdictHeaders(h)
	}
}

// deleteFields deletes the unwanted ones among the fields of h.
//
// fasthttp deletes by name, and fills the gap with the last field. Fields that
// share a name must keep their order, so they are taken out and put back.
func deleteFields(h *fasthttp.ResponseHeader, fields []field, unwanted func(field) bool) {
	names := make([][]byte, 0, 8)
	var again []field
	for i, f := range fields {
		namesake := func(other field) bool { return bytes.Equal(other.name, f.name) }
		switch {
		case unwanted(f):
		case slices.ContainsFunc(fields[:i], namesake), slices.ContainsFunc(fields[i+1:], namesake):
			again = append(again, field{bytes.Clone(f.name), bytes.Clone(f.value)})
		default:
			continue
		}
		names = append(names, f.name)
	}
	for _, name := range names {
		h.DelBytes(name)
	}
	for _, f := range again {
		h.AddBytesKV(f.name, f.value)
	}
}

func isMarkup(contentType []byte) bool {
	if bytes.HasPrefix(contentType, []byte("application/json")) && bytes.IndexByte(contentType, ',') < 0 {
		return false
	}
	contentType = bytes.ToLower(contentType)
	return bytes.Contains(contentType, []byte("html")) || bytes.Contains(contentType, []byte("xml"))
}
