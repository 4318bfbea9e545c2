package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/wire"
)

// A failure is one of trimset's own errors, in the shape that each vendor's
// client library reads.
type failure struct {
	status            int
	code              string
	systemOne, openAI string
}

var (
	failNoKey       = newFailure(401, "unauthorized", "no key: send a proxy key in X-Trimset-Key, or put /p/<key> in the base URL")
	failBadKey      = newFailure(401, "unauthorized", "the key is unknown or revoked")
	failScope       = newFailure(403, "forbidden", "a review key or a read key cannot call the model: use a proxy key")
	failKeyInPath   = newFailure(403, "forbidden", "only a proxy key may stand in the path, because URLs get logged")
	failNoUpstream  = newFailure(403, "forbidden", "the project's upstream is not defined or not open to it: set upstream.name or routes in its settings")
	failNotRelayed  = newFailure(404, "not_relayed", "this route is not relayed: only decisions and /v1/models are, and the operator adds paths with TRIMSET_UPSTREAM_<NAME>_PATHS")
	failTooLarge    = newFailure(413, "too_large", "the request is larger than the project's proxy_max_body_mb")
	failCallerGone  = newFailure(499, "caller_gone", "the caller closed its side of the connection, so the call was given up")
	failUpstream    = newFailure(502, "upstream_failed", "the model could not be reached, or its reply broke off")
	failLargeReply  = newFailure(502, "reply_too_large", "the model's reply is larger than 32 MiB")
	failUnavailable = newFailure(503, "unavailable", "the key cannot be checked while the database does not answer")
	failOverloaded  = newFailure(503, "overloaded", "the gateway has as many connections or bytes in flight as it may")
	failDeadline    = newFailure(504, "deadline", "the model did not answer within X-Trimset-Deadline-Ms")
	failTimeout     = newFailure(504, "upstream_timeout", "the model did not answer within the project's upstream.timeout_ms")
)

// codeAcceptFailed is counted for a connection that could not be taken, and so got no reply.
const codeAcceptFailed = "accept_failed"

// newFailure takes plain ASCII, which Go and JSON quote alike.
func newFailure(status int, code, message string) *failure {
	message = "trimset: " + message
	return &failure{
		status:    status,
		code:      code,
		systemOne: fmt.Sprintf(`{"error":%q,"detail":%[1]q}`, message),
		openAI:    fmt.Sprintf(`{"error":{"message":%q,"type":"trimset_error","code":%q}}`, message, code),
	}
}

func upstreamFailure(err error) *failure {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return failTimeout
	case errors.Is(err, budget.ErrTooLarge):
		return failLargeReply
	case errors.Is(err, budget.ErrNoRoom):
		return failOverloaded
	case errors.Is(err, upstream.ErrCallerGone):
		return failCallerGone
	}
	return failUpstream
}

// refuseCall answers a route that is not relayed, unless the key is at fault too.
func (c *caller) refuseCall(ctx *fasthttp.RequestCtx) {
	project, refusal := c.authenticate()
	c.fail(ctx, project, cmp.Or(refusal, failNotRelayed))
}

// fail answers with f. project is nil while it is not known.
func (c *caller) fail(ctx *fasthttp.RequestCtx, project *Project, f *failure) {
	body := f.systemOne
	if c.formatFor(project) != wire.SystemOne {
		body = f.openAI
	}
	c.proxy.meter.failures.add(f.code)
	beginOwnReply(ctx)
	ctx.SuccessString("application/json", body)
	ctx.SetStatusCode(f.status)
	switch f.status {
	case fasthttp.StatusUnauthorized:
		ctx.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
	case fasthttp.StatusServiceUnavailable:
		ctx.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
	}
}
