package proxy

import (
	"bytes"
	"slices"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/internal/splice"
	"trimset.dev/trimset/wire"
)

// ofTheFirstSend lists the headers that do not hold for a rewritten request.
var ofTheFirstSend = map[string]bool{
	"Content-Encoding": true, "Content-Digest": true, "Content-Md5": true, "Accept-Encoding": true, "Idempotency-Key": true,
}

// forAnyUpstream lists the headers that are known to hold no credential.
var forAnyUpstream = map[string]bool{"Content-Type": true, "Content-Encoding": true, headerModel: true, headerTrace: true}

// copyHead gives c the headers and the target of first's request. The caller's headers
// and query may hold credentials, so they go only to the upstream that they were meant for.
func (c *call) copyHead(first *call, rewritten bool) {
	home := c.model.Name == first.model.Name
	fields := slices.DeleteFunc(slices.Clone(first.fields), func(f field) bool {
		return rewritten && ofTheFirstSend[string(f.name)] || !home && !forAnyUpstream[string(f.name)]
	})
	c.out.Begin(fasthttp.MethodPost)
	c.addRequestHeaders(fields, !home || c.project.ServerCredentials)
	c.out.Target = bytes.Clone(first.out.Target)
	if !home {
		c.out.Target, _, _ = bytes.Cut(c.out.Target, []byte("?"))
	}
}

// rewrite makes the request ask for a model, uncompressed, and with c.only just those of the questions.
func (c *call) rewrite(model string) bool {
	defer c.dropScratch()
	body := c.content(c.encoding, c.body, c.project.MaxBody, largeRequest, badRequestEncoding)
	if c.unreadable != "" || !c.out.Share.Take(len(body)-budget.FreeBytes) {
		return false
	}
	object, err := wire.JSONPart(string(c.mediaType), body)
	if err != nil || !bytes.Contains(body, object) {
		return false
	}
	request := splice.WithModel(object, model)
	if c.only != nil {
		request = splice.WithQuestions(request, c.asked, c.only)
		all := c.asked
		c.asked = nil
		for _, i := range c.only {
			c.asked = append(c.asked, all[i])
		}
	}
	c.out.Request.SetBodyRaw(bytes.Replace(body, object, request, 1))
	return true
}

// repeat makes first's request c's, and reports whether c's upstream may be sent it.
func (c *call) repeat(first *call, model string) bool {
	c.copyHead(first, model != "")
	path := borrow(c.from.path)
	if !c.model.Takes(path) || !c.mayUseOperatorsKey(path) {
		return false
	}
	if model != "" {
		return c.renameModel(model) && c.rewrite(model)
	}
	c.out.Request.SetBodyRaw(c.body)
	return true
}
