package proxy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/proxy/internal/http1"
)

// The request headers that are addressed to trimset, as http1 spells names.
const (
	headerPrefix   = "x-trimset-"
	headerKey      = "x-trimset-key"
	headerRef      = "x-trimset-external-ref"
	headerTags     = "x-trimset-tags"
	headerVerdicts = "x-trimset-verdicts"
)

// ConsoleCookie names the console's cookie, which a model neither sees nor sets.
const ConsoleCookie = "trimset_console"

func passesOn(m *http1.Message, name string) bool {
	return !m.EndsHere(name) && !strings.HasPrefix(name, headerPrefix)
}

// filterRequestHeaders writes the headers that go on to the model, and reads
// those that trimset needs.
func (c *call) filterRequestHeaders(key []byte) {
	c.encoding, c.mediaType, c.bodyVerdicts = nil, nil, false
	out := c.out.Header[:0]
	for _, f := range c.in.Fields {
		switch f.Name {
		case "host":
			continue
		case "authorization":
			if c.project.ServerCredentials || apikey.Resembles(bearer(f.Value)) {
				continue
			}
		case "cookie":
			if bytes.Contains(f.Value, []byte(ConsoleCookie)) {
				others := slices.DeleteFunc(bytes.Split(f.Value, []byte(";")), isConsoleCookie)
				if len(others) == 0 {
					continue
				}
				f.Line = append([]byte("Cookie: "), bytes.TrimSpace(bytes.Join(others, []byte(";")))...)
			}
		case "content-encoding":
			c.encoding = f.Value
		case "content-type":
			c.mediaType = f.Value
		case headerRef:
			c.readRef(f.Value)
		case headerTags:
			c.readTags(f.Value)
		case headerVerdicts:
			c.bodyVerdicts = bytes.EqualFold(f.Value, []byte("body"))
		}
		if passesOn(c.in, f.Name) && !bytes.Contains(f.Line, key) {
			out = f.AppendTo(out)
		}
	}
	if c.project.ServerCredentials {
		out = c.model.AppendKey(out)
	}
	c.out.Header = out
}

func isConsoleCookie(cookie []byte) bool {
	name, _, _ := bytes.Cut(cookie, []byte("="))
	return string(bytes.TrimSpace(name)) == ConsoleCookie
}

// appendReplyHead appends the model's status and headers, the verdicts, and this hop's own headers.
func (c *call) appendReplyHead(head []byte, length int, connection string) []byte {
	head = strconv.AppendInt(append(head, "HTTP/1.1 "...), int64(c.back.Status), 10)
	head = append(append(append(head, ' '), c.back.Reason...), "\r\n"...)
	for i := range c.back.Fields {
		f := &c.back.Fields[i]
		switch f.Name {
		case "set-cookie":
			if isConsoleCookie(f.Value) {
				continue
			}
		case "content-type":
			if isMarkup(f.Value) { // it shares an origin with the console
				head = append(head, "Content-Security-Policy: sandbox\r\n"...)
			}
		case "content-encoding", "etag", "content-md5", "content-digest", "repr-digest", "digest":
			if len(c.rewritten) > 0 {
				continue
			}
		}
		if passesOn(&c.back, f.Name) {
			head = f.AppendTo(head)
		}
	}
	if len(c.verdicts) > 0 {
		head = c.appendVerdictHeaders(head)
	}
	if connection != "" {
		head = append(append(append(head, "Connection: "...), connection...), "\r\n"...)
	}
	if c.back.Bodiless() {
		return head
	}
	return http1.AppendLength(head, length)
}

func isMarkup(contentType []byte) bool {
	if bytes.HasPrefix(contentType, []byte("application/json")) && bytes.IndexByte(contentType, ',') < 0 {
		return false
	}
	contentType = bytes.ToLower(contentType)
	return bytes.Contains(contentType, []byte("html")) || bytes.Contains(contentType, []byte("xml"))
}
