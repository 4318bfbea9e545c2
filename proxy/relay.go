package proxy

import (
	"bytes"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// maxPooledBytes is the size of a body past which the buffers that grew for it
// are left to the garbage collector.
const maxPooledBytes = 256 << 10

// A call is the working state of one relayed request. Calls are pooled, and
// their buffers with them, so that an ordinary one allocates nothing.
type call struct {
	*Proxy
	ctx     *fasthttp.RequestCtx
	project *Project
	model   *upstream.Client
	route   route // that count is for
	count   *count

	out          upstream.Request
	headers      []header // of the message that is being filtered
	bodyVerdicts bool

	requestRead bool
	unreadable  unreadable
	request     wire.Request
	asked       []wire.Asked
	reply       wire.Reply
	record      row.Call
	verdicts    []gate.Result // one for each question asked

	text    []byte // backs the record's strings that are not in the request
	decoded []byte // a compressed body's content
	scratch []byte
}

func newCall(p *Proxy) *call {
	c := &call{Proxy: p}
	c.out.Meanwhile = c.readRequest
	return c
}

// relay serves every route that reaches a model. A POST is also gated and
// recorded.
func (p *Proxy) relay(ctx *fasthttp.RequestCtx) {
	start := time.Now()
	p.meter.requests.Add(1)
	pathKey, path := splitKeyPath(ctx.URI().PathOriginal())
	key, project, refusal := p.authenticate(&ctx.Request.Header, pathKey)
	if refusal == nil && len(ctx.PostBody()) > project.MaxBody {
		refusal = failTooLarge
	}
	if refusal != nil {
		p.fail(ctx, project, refusal)
		return
	}

	c := p.calls.Get().(*call)
	defer c.release()
	c.begin(ctx, project)
	c.prepareRequest(path, key)

	sent := time.Since(start)
	err := c.model.Do(&c.out, &ctx.Response, start.Add(project.Timeout))
	c.countCall(err != nil || failedStatus(ctx.Response.StatusCode()))
	if err != nil {
		p.log.Warn("a call to the model failed", zap.String("upstream", c.model.Name), zap.String("cause", upstream.Cause(err)))
		p.fail(ctx, project, upstreamFailure(err))
		return
	}
	received := time.Since(start)
	c.filterReplyHeaders()

	switch status := ctx.Response.StatusCode(); {
	case status >= fasthttp.StatusBadRequest:
		p.meter.upstreamErrors.Add(1)
	case status < fasthttp.StatusMultipleChoices && ctx.IsPost():
		c.judge(start.Add(received), received-sent)
	}
	p.meter.upstream.observe(received - sent)
	p.meter.added.observe(time.Since(start) - (received - sent))
}

func (c *call) begin(ctx *fasthttp.RequestCtx, project *Project) {
	c.ctx, c.project, c.model = ctx, project, c.upstreams[project.Upstream]
	c.requestRead, c.unreadable, c.bodyVerdicts = !ctx.IsPost(), "", false
	c.text = c.text[:0]
	c.record = row.Call{
		Project:   project.ID,
		Format:    c.model.Format,
		Tags:      c.record.Tags[:0],
		Decisions: c.record.Decisions[:0],
	}
}

func (c *call) prepareRequest(path, key []byte) {
	req := &c.ctx.Request
	c.out.Method, c.out.Body = req.Header.Method(), req.Body()
	c.out.Target = append(c.out.Target[:0], path...)
	if uri := req.Header.RequestURI(); bytes.IndexByte(uri, '?') >= 0 {
		c.out.Target = append(c.out.Target, uri[bytes.IndexByte(uri, '?'):]...)
	}
	c.filterRequestHeaders(key)
}

func (c *call) release() {
	if max(len(c.out.Body), len(c.ctx.Response.Body()), cap(c.decoded), cap(c.text), cap(c.scratch)) <= maxPooledBytes {
		c.calls.Put(c)
	}
}
