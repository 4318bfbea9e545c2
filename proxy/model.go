package proxy

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"trimset.dev/trimset/wire"
)

// Where two hosts name the model outside the body: Vercel in a header, and
// Cloudflare at the end of the path.
const (
	headerModel      = "Ai-Model-Id"
	cloudflareModels = "/@cf/"
)

// modelOutsideBody returns the model that the header or the path names, or "".
// It is valid until the request ends.
func (r *request) modelOutsideBody() string {
	if model := r.header(headerModel); len(model) > 0 {
		return borrow(model)
	}
	path := borrow(r.path)
	if i := strings.Index(path, cloudflareModels); i >= 0 {
		return path[i+len("/"):]
	}
	return ""
}

// findModelOutsideBody records the model of a request whose body names none. It
// reports whether that is a name that can be stored.
func (c *call) findModelOutsideBody() bool {
	model := c.from.modelOutsideBody()
	c.record.ModelRequested = cmp.Or(model, c.model.Name)
	return utf8.ValidString(model) && utf8.RuneCountInString(model) <= wire.MaxModelLen
}

// renameModel makes the outgoing header and path ask for model, where they name
// one. It reports whether the call can then be sent to its upstream.
func (c *call) renameModel(model string) bool {
	if h := &c.out.Request.Header; len(h.Peek(headerModel)) > 0 {
		if !httpguts.ValidHeaderFieldValue(model) {
			return false
		}
		h.Set(headerModel, model)
	}
	target := string(c.out.Target)
	path, _, _ := strings.Cut(target, "?")
	query := target[len(path):]
	if i := strings.Index(path, cloudflareModels); i >= 0 {
		if !strings.HasPrefix("/"+model, cloudflareModels) { // then it is the id's last segment
			i = strings.LastIndexByte(path, '/')
		}
		path = path[:i+len("/")] + model
		c.out.Target = append(append(c.out.Target[:0], path...), query...)
	}
	return c.model.Takes(path)
}
