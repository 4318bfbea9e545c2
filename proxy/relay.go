package proxy

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// fastCall is over before a caller would give up, so it is spared the system call that finds out.
const fastCall = 10 * time.Millisecond

// A call is the working state of one relayed request. Calls are pooled, and
// their buffers with them, so that an ordinary one allocates nothing.
type call struct {
	*Proxy
	from    *caller
	memory  *memory
	project *Project
	model   *upstream.Client
	route   route // that count is for
	count   *count

	out                 upstream.Call
	sent                time.Time // to the upstream whose reply is in out
	renamed             string    // the model that a fallback was asked for in the request's place
	fellBack            bool      // the reply is the fallback's
	body                []byte    // of the request, as are these
	encoding, mediaType []byte
	bodyVerdicts        bool
	unheard             bool // the caller has hung up, and acts on no verdict

	requestRead bool
	unreadable  unreadable
	scratch     int64 // held of memory's
	request     wire.Request
	recent      *parsedQuestions
	asked       []wire.Asked
	reply       wire.Reply
	record      row.Call
	gateTags    map[string]string // the tags that the project's policies read, recorded or not
	verdicts    []gate.Result     // one for each question asked, once the call is judged
	stages      []stage           // likewise, if any has a cascade
	only        []int             // the places of the questions that a rewritten request keeps, or nil for all
	waitedAgain time.Duration     // for second models

	text      []byte  // backs the record's strings that are not in the request
	decoded   []byte  // a compressed body's content
	rewritten []byte  // the reply's body, if it has a second model's answers or the verdicts in it
	value     []byte  // of a header that is being written
	fields    []field // those that go on to the model, until the reply's are filtered
}

func newCall(p *Proxy) *call {
	c := &call{Proxy: p, gateTags: map[string]string{}}
	c.out.Meanwhile = c.readRequest
	c.out.Watch = func() error { return c.from.watch() }
	return c
}

// relay serves a request that is for a model.
func (c *caller) relay(ctx *fasthttp.RequestCtx) {
	c.readDeadline()
	project, refusal := c.authenticate()
	err := budget.ErrNoRoom
	if refusal == nil && !c.spare {
		if c.call == nil {
			c.call = c.proxy.calls.Get().(*call)
		}
		c.share = c.memory.requestShare()
		c.call.body, err = c.readBody(ctx, c.call.body, project.MaxBody)
	}
	if err == nil {
		refusal = c.call.chooseUpstream(c, project, ctx.IsPost())
	}
	switch {
	case refusal != nil:
	case err == nil:
		c.call.begin(c, ctx, project)
		if f := c.call.forward(ctx); f != nil {
			c.call.fail(ctx, f)
		}
	case errors.Is(err, errNotSentYet):
		return
	case errors.Is(err, budget.ErrTooLarge):
		refusal = failTooLarge
	case errors.Is(err, budget.ErrNoRoom):
		refusal = failOverloaded
	}
	c.proxy.meter.requests.Inc()
	if refusal != nil {
		c.fail(ctx, project, refusal)
	}
}

func (c *call) begin(from *caller, ctx *fasthttp.RequestCtx, project *Project) {
	c.requestRead, c.unreadable, c.unheard = !ctx.IsPost(), "", false
	c.text, c.rewritten, c.verdicts = c.text[:0], c.rewritten[:0], c.verdicts[:0]
	c.fellBack, c.renamed, c.stages, c.waitedAgain = false, "", c.stages[:0], 0
	clear(c.gateTags)
	c.record = row.Call{
		Project:   project.ID,
		KeyID:     from.keyID,
		Format:    c.model.Format,
		Tags:      c.record.Tags[:0],
		Decisions: c.record.Decisions[:0],
	}
	c.out.Begin(borrow(ctx.Method()))
	c.out.Request.SetBodyRaw(c.body)
	c.out.Target = appendQuery(append(c.out.Target[:0], from.path...), ctx.RequestURI())
	c.out.Reply, c.out.Share = &ctx.Response.Header, &from.share
	c.filterRequestHeaders()
}

// forward calls the model and makes its reply ctx's, or says why not. A POST is first gated and recorded.
func (c *call) forward(ctx *fasthttp.RequestCtx) *failure {
	start := time.Now()
	c.setDeadline(start)
	c.sent = start
	if len(c.body) > smallBytes || len(c.encoding) > 0 {
		// There may be no room to read it, and that is better known before the model is paid.
		c.readRequest()
		if c.unreadable == noRoom {
			return failOverloaded
		}
		c.sent = time.Now()
	}
	if c.from.late() { // which is not held against the model
		return failTimeout
	}
	c.from.share.Ceiling = c.memory.replyCeiling
	firstSent := c.sent
	err := c.sendWithFallback()
	waited := time.Since(firstSent)
	if err != nil {
		return upstreamFailure(err)
	}

	switch status, arrived := c.out.Reply.StatusCode(), firstSent.Add(waited); {
	case !ctx.IsPost():
	case status < http.StatusMultipleChoices:
		c.unheard = waited > fastCall && c.from.watch() != nil
		c.judge(arrived, arrived.Sub(c.sent))
		waited += c.waitedAgain
	case modelFailed(status):
		c.judgeModelsError(status)
	}
	if c.unheard {
		return failCallerGone
	}
	c.filterReplyHeaders()
	ctx.Response.SetBodyRaw(c.out.ReplyBody)
	if len(c.rewritten) > 0 {
		ctx.Response.SetBodyRaw(c.rewritten)
	}
	took := time.Since(start)
	// A deadline also has fasthttp send the reply now, and not with that to a pipelined request.
	_ = ctx.SetWriteDeadline(start.Add(took + c.from.Limits.ReadTimeout))
	c.meter.upstream.observe(waited)
	c.meter.added.observe(took - waited)
	return nil
}

// send calls the model, and counts how that went.
func (c *call) send() error {
	err := c.model.Do(&c.out)
	switch {
	case err == nil:
		status := c.out.Reply.StatusCode()
		c.countCall(failedStatus(status))
		if status >= http.StatusBadRequest {
			c.meter.upstreamErrors.Inc()
		}
	case !givenUp(err):
		c.countCall(true)
		c.log.Warn("a call to the model failed", zap.String("upstream", c.model.Name), zap.Error(err))
	}
	return err
}

// givenUp reports whether the gateway ended a call, through no fault of the model's.
func givenUp(err error) bool {
	return errors.Is(err, upstream.ErrCallerGone) || errors.Is(err, budget.ErrNoRoom) ||
		errors.Is(err, upstream.ErrOvertaken) || errors.Is(err, context.Canceled)
}

func (c *call) release() {
	c.from, c.out.Reply, c.out.Share = nil, nil, nil
	clear(c.stages) // which refer to second models' replies
	if max(cap(c.body), cap(c.out.ReplyBody), cap(c.decoded)/2, cap(c.text), cap(c.rewritten), wire.Size(c.asked)) <= smallBytes {
		c.calls.Put(c)
	}
}
