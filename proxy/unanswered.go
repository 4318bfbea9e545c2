package proxy

import (
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// Why a call with no answers gets the default actions.
const (
	reasonDeadline       gate.Reason = "deadline"
	reasonUpstreamFailed gate.Reason = "upstream_failed"
)

// modelFailed reports whether a status is no fault of the request. Any other error gets no
// verdict, or a state that a model rejects would be a way to the default action.
func modelFailed(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// fail answers a call that has begun with one of trimset's own errors.
func (c *call) fail(ctx *fasthttp.RequestCtx, f *failure) {
	reason := reasonUpstreamFailed
	if f == failTimeout && c.from.late() {
		f, reason = failDeadline, reasonDeadline
	}
	c.from.fail(ctx, c.project, f)
	_ = ctx.SetWriteDeadline(time.Now().Add(c.from.Limits.ReadTimeout)) // as in forward
	if !ctx.IsPost() || f == failCallerGone {
		return
	}
	c.judgeFailure(f.status, reason)
	if len(c.verdicts) == 0 {
		return
	}
	c.addVerdictHeaders(&ctx.Response.Header)
	if c.bodyVerdicts {
		c.addVerdictsToBody(ctx.Response.Body())
		ctx.Response.SetBodyRaw(c.rewritten)
	}
}

// judgeModelsError is judgeFailure for an error that is relayed.
func (c *call) judgeModelsError(status int) {
	c.judgeFailure(status, reasonUpstreamFailed)
	if !c.bodyVerdicts || len(c.verdicts) == 0 {
		return
	}
	defer c.contain()
	defer c.dropScratch()
	if body := c.replyContent(); c.unreadable == "" && hasMembers(body) {
		c.addVerdictsToBody(body)
	}
}

// hasMembers reports whether text is a JSON object that is not empty.
func hasMembers(text []byte) bool {
	whole, start := injson.New(text), injson.New(text)
	whole.Skip()
	return whole.Finish() == nil && start.Peek() == '{' && start.Enter('{')
}

// judgeFailure records a call that got no answers, and gives each of its
// questions the default action. One that cannot be read has no questions.
func (c *call) judgeFailure(status int, reason gate.Reason) {
	defer c.contain()
	if !c.finishReading() {
		c.record.ModelRequested, c.asked = c.model.Name, nil
	}
	for _, asked := range c.asked {
		// The gate answers a refusal with the question's default action, whatever policies there are.
		v := c.project.Gate.Decide(gate.Call{Name: asked.Name, Question: asked.Question, Answer: wire.Answer{Refusal: true}})
		c.verdicts = append(c.verdicts, gate.Result{Action: v.Action, Source: gate.SourceDefault, Reason: reason})
	}
	c.meter.addVerdicts(c.verdicts)
	c.recordFailure(status, reason)
}

func (c *call) recordFailure(status int, reason gate.Reason) {
	f := row.Failure{Upstream: c.model.Name, Status: uint16(status), Reason: string(reason)}
	for _, asked := range c.asked {
		f.QuestionNames = append(f.QuestionNames, asked.Name)
	}
	now := time.Now()
	c.record.Time, c.record.RequestID, c.record.LatencyMS = now, wire.NewDecisionID(now), milliseconds(now.Sub(c.sent))
	c.recorder.RecordFailure(&c.record, &f)
}
