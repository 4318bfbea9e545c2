package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// maxQuoted is how many characters of a model's error are passed on.
const maxQuoted = 300

// A Destination is where the gateway sends a call of its own.
type Destination struct {
	Upstream, Revision string
	Format             wire.Format
	Path               string
	Model              string // that is asked for; may be empty
}

// Destination returns where a project's live call for a model would go, unless an upstream is named,
// which the caller has found the project may use. An empty path is the usual one of the upstream's format.
func (p *Proxy) Destination(project *Project, name, path, model string) (Destination, error) {
	u := p.upstreams[cmp.Or(name, project.upstreamFor(path, func() string { return model }))]
	if u == nil {
		return Destination{}, errors.New("the project's upstream is gone, or it may no longer use it")
	}
	usual := "/v1/decisions"
	if u.Format == wire.SystemOne {
		usual = "/v1/systemone"
	}
	to := Destination{Upstream: u.Name, Revision: u.Revision, Format: u.Format, Path: cmp.Or(path, usual), Model: model}
	c := &call{model: u, out: upstream.Call{Target: []byte(to.Path)}}
	if !u.Takes(to.Path) || model != "" && !c.renameModel(model) { // A path may name the model.
		return to, fmt.Errorf("the upstream %s takes no decisions at %.300q", u.Name, c.out.Target)
	}
	to.Path = string(c.out.Target)
	return to, nil
}

// A ModelError is a call that gave no answer.
type ModelError struct {
	Status     int    // of the model's reply, or 0 if there was none
	RetryAfter string // its header
	Detail     string
}

func (e *ModelError) Error() string { return e.Detail }

// Ask sends a request with one question, under the operator's key, and returns what a live call would
// record of it but for ids, time and verdict. Nothing is gated, recorded, counted or sent to a fallback.
// Every error is a *ModelError.
func (p *Proxy) Ask(project *Project, to Destination, body []byte, timeout time.Duration) (*row.Call, error) {
	c := &call{
		// The clients of shadow calls, so that a failure here sets aside no replica of live calls.
		Proxy: p, project: project, model: p.shadows.upstreams[to.Upstream], body: body,
		from: &caller{request: request{path: []byte(to.Path)}},
	}
	c.memory = newMemory(8 * upstream.MaxReplyBytes) // Callers bound how many of these run at once.
	c.out.Deadline = time.Now().Add(min(timeout, project.Timeout))
	c.parseRequest()
	if c.unreadable != "" || len(c.asked) != 1 || c.asked[0].Question == nil {
		return nil, &ModelError{Status: http.StatusBadRequest, Detail: "the request is not one question in the upstream's format"}
	}
	if err := c.exchange(fasthttp.MethodPost, to.Path); err != nil {
		return nil, err
	}
	c.readReply(c.replyContent())
	if c.unreadable != "" || !c.reply.Answers[0].Valid() {
		return nil, &ModelError{Status: http.StatusOK, Detail: fmt.Sprintf("the reply of the upstream %s has no valid answer in the format %s", to.Upstream, to.Format)}
	}
	c.record.Decisions = []row.Decision{{Question: c.asked[0].Question, QuestionName: c.asked[0].Name, Probabilities: c.reply.Answers[0].Probabilities}}
	c.shareUsage()
	return &c.record, nil
}

// Models returns an upstream's reply to a request for its list of models.
func (p *Proxy) Models(name string, timeout time.Duration) ([]byte, error) {
	c := &call{Proxy: p, model: p.shadows.upstreams[name]}
	c.out.Deadline = time.Now().Add(timeout)
	err := c.exchange(fasthttp.MethodGet, modelsPath)
	return c.out.ReplyBody, err
}

// exchange sends a call that has no caller, and fails unless the reply is a success.
func (c *call) exchange(method, path string) error {
	c.out.Begin(method)
	c.addRequestHeaders([]field{{[]byte(fasthttp.HeaderContentType), []byte("application/json")}}, true)
	c.out.Request.SetBodyRaw(c.body)
	c.out.Target, c.out.Reply = []byte(path), new(fasthttp.ResponseHeader)
	start := time.Now()
	if err := c.model.Do(&c.out); err != nil {
		// The error names addresses, which are for the operator alone.
		c.log.Warn("a call to the model failed", zap.String("upstream", c.model.Name), zap.Error(err))
		return &ModelError{Detail: fmt.Sprintf("the upstream %s gave no reply; the gateway's log has the cause", c.model.Name)}
	}
	c.record.LatencyMS = milliseconds(time.Since(start))
	status := c.out.Reply.StatusCode()
	if status < http.StatusMultipleChoices {
		return nil
	}
	said := strings.ToValidUTF8(string(c.out.ReplyBody), "")
	if c.model.Key != "" {
		said = strings.ReplaceAll(said, c.model.Key, "…")
	}
	return &ModelError{
		Status: status, RetryAfter: string(c.out.Reply.Peek(fasthttp.HeaderRetryAfter)),
		Detail: fmt.Sprintf("the upstream %s answered %d: %.*s", c.model.Name, status, maxQuoted, strings.TrimSpace(said)),
	}
}
