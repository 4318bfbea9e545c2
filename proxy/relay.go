package proxy

import (
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/internal/http1"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

const openAIPath, modelsPath, healthPath, metricsPath = "/v1/decisions", "/v1/models", "/health", "/metrics"

// relayedMethod returns the method with which a path reaches a model, if one does.
// Under a key in the path, all that a vendor's client may ask for is the model's.
func relayedMethod(path []byte, underKey bool) string {
	switch string(path) {
	case "/v1/systemone", "/", "/v3/compat/v1/systemone", openAIPath:
		return http.MethodPost
	case modelsPath:
		return http.MethodGet
	case healthPath, metricsPath:
		if underKey {
			return http.MethodGet
		}
	}
	return ""
}

// A call is the working state of one relayed request. Calls are pooled, and
// their buffers with them, so that an ordinary one allocates nothing.
type call struct {
	*Proxy
	in      *http1.Message
	project *Project
	model   *upstream.Client
	route   route // that count is for
	count   *count

	out                 upstream.Request
	encoding, mediaType []byte // of the request
	bodyVerdicts        bool
	back                http1.Message // from the model

	requestRead bool
	unreadable  unreadable
	request     wire.Request
	recent      *parsedQuestions
	asked       []wire.Asked
	reply       wire.Reply
	record      row.Call
	gateTags    map[string]string // the tags that the project's policies read, recorded or not
	verdicts    []gate.Result     // one for each question asked, once the call is judged

	text      []byte // backs the record's strings that are not in the request
	decoded   []byte // a compressed body's content
	rewritten []byte // the reply's body with the verdicts in it, if that was asked for
	head      []byte // of the reply
}

func newCall(p *Proxy) *call {
	c := &call{Proxy: p, gateTags: map[string]string{}}
	c.out.Meanwhile = c.readRequest
	return c
}

// relay serves a request that is for a model.
func (c *caller) relay() {
	p := c.proxy
	p.meter.requests.Add(1)
	key, project, refusal := c.authenticate()
	if refusal != nil {
		c.fail(project, refusal)
		return
	}
	err := http1.ErrNoRoom
	if !c.spare {
		err = c.readBody(project.MaxBody)
	}
	switch {
	case err == nil:
		call := p.calls.Get().(*call)
		call.begin(c, project, key)
		call.forward(c)
		call.release()
	case errors.Is(err, http1.ErrLongBody):
		c.fail(project, failTooLarge)
	case errors.Is(err, http1.ErrNoRoom):
		c.fail(project, failOverloaded)
	}
}

func (c *call) begin(from *caller, project *Project, key []byte) {
	c.in, c.project, c.model = &from.request, project, c.upstreams[project.Upstream]
	c.requestRead, c.unreadable = string(c.in.Method) != http.MethodPost, ""
	c.text, c.rewritten, c.verdicts = c.text[:0], c.rewritten[:0], c.verdicts[:0]
	clear(c.gateTags)
	c.record = row.Call{
		Project:   project.ID,
		Format:    c.model.Format,
		Tags:      c.record.Tags[:0],
		Decisions: c.record.Decisions[:0],
	}
	c.out.Method, c.out.Body = c.in.Method, c.in.Body
	c.out.Target = append(append(c.out.Target[:0], from.path...), from.query...)
	c.filterRequestHeaders(key)
}

// forward calls the model and sends its reply on. A POST is first gated and recorded.
func (c *call) forward(to *caller) {
	start := time.Now()
	err := c.model.Do(&c.out, &c.back, start.Add(c.project.Timeout))
	latency := time.Since(start)
	c.countCall(err != nil || failedStatus(c.back.Status))
	switch {
	case err != nil:
		c.log.Warn("a call to the model failed", zap.String("upstream", c.model.Name), zap.Error(err))
		to.fail(c.project, upstreamFailure(err))
		return
	case c.back.Status >= http.StatusBadRequest:
		c.meter.upstreamErrors.Add(1)
	case c.back.Status < http.StatusMultipleChoices && string(c.in.Method) == http.MethodPost:
		c.judge(start.Add(latency), latency)
	}
	body := c.back.Body
	if len(c.rewritten) > 0 {
		body = c.rewritten
	}
	c.head = c.appendReplyHead(c.head[:0], len(body), to.connection())
	c.meter.upstream.observe(latency)
	c.meter.added.observe(time.Since(start) - latency)
	if c.head, err = http1.Write(to.conn, c.head, body); err != nil {
		to.last = true
	}
}

func (c *call) release() {
	size := max(len(c.out.Body), len(c.back.Body), cap(c.decoded), cap(c.text), cap(c.rewritten))
	if c.back.Release(); size <= http1.MaxPooled {
		c.calls.Put(c)
	}
}
