package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/wire"
)

// watchEvery is how often the caller is looked for while only a fallback is at work.
const watchEvery = 200 * time.Millisecond

// What became of a call to a fallback.
const (
	fallbackAnswered = "answered"
	fallbackFailed   = "failed"
	fallbackGivenUp  = "given_up"
)

// A Fallback is where a call goes when its upstream fails, or is slow.
type Fallback struct {
	Upstream string        // a name that the project may use; empty for no fallback
	Model    string        // to ask for; empty leaves the request as it is
	After    time.Duration // 0 waits for a failure
}

// A fallbackCall is a call's second try. It may run beside the first, so it
// only reads what the two share: the caller's headers, path and body.
type fallbackCall struct {
	call
	first    *call
	err      error
	answered bool
}

// sendWithFallback is send, with the project's fallback if that can take the call.
// If the fallback gives no answers either, the first upstream's failure stands.
func (c *call) sendWithFallback() error {
	fallback := &c.project.Fallback
	if fallback.Upstream == "" || !c.out.Request.Header.IsPost() {
		return c.send()
	}
	model := c.upstreams[fallback.Upstream]
	switch {
	case model == nil, model.Format != c.model.Format, model == c.model && fallback.Model == "":
		return c.send()
	case fallback.After > 0:
		return c.hedge(c.newFallback(model), fallback.After)
	}
	err := c.send()
	if !c.needsFallback(err) {
		return err
	}
	return c.fallBack(c.newFallback(model), err)
}

// needsFallback takes what send returned.
func (c *call) needsFallback(err error) bool {
	if err == nil {
		status := c.out.Reply.StatusCode()
		return modelFailed(status) || status < http.StatusMultipleChoices && c.garbled()
	}
	return !givenUp(err) || errors.Is(err, upstream.ErrOvertaken)
}

func (c *call) newFallback(model *upstream.Client) *fallbackCall {
	f := &fallbackCall{first: c}
	f.Proxy, f.from, f.memory, f.project, f.model = c.Proxy, c.from, c.memory, c.project, model
	f.body, f.encoding, f.mediaType = c.body, c.encoding, c.mediaType
	f.out.Reply, f.out.Share = new(fasthttp.ResponseHeader), new(c.memory.requestShare())
	c.out.Reply.CopyTo(f.out.Reply) // for the server's settings, which have no other way in
	return f
}

// fallBack asks the fallback after the first upstream has failed with err, or with a status.
func (c *call) fallBack(f *fallbackCall, err error) error {
	if c.from.late() {
		return err
	}
	if gone := c.from.watch(); gone != nil {
		return gone
	}
	f.out.Watch = c.out.Watch
	f.ask()
	return c.settle(f, err)
}

// hedge sends the call, and asks the fallback too if it has not ended in time.
// Whichever answers first ends the other, and both have ended when it returns.
func (c *call) hedge(f *fallbackCall, after time.Duration) error {
	first, endFirst := context.WithCancelCause(context.Background())
	defer endFirst(nil)
	second, endSecond := context.WithCancel(context.Background())
	defer endSecond()
	done := make(chan struct{})
	timer := time.AfterFunc(after, func() {
		defer close(done)
		f.out.Context = second
		f.ask()
		if f.answered {
			endFirst(upstream.ErrOvertaken)
		}
	})
	c.out.Context = first
	err := c.send()
	c.out.Context = nil

	switch asked, needed := !timer.Stop(), c.needsFallback(err); {
	case !asked && needed:
		return c.fallBack(f, err)
	case !asked:
		return err
	case needed:
		gone := c.await(done)
		if gone == nil {
			return c.settle(f, err)
		}
		err = gone
	}
	endSecond()
	<-done
	f.out.Share.Release()
	c.meter.fallbacks.add(f.fate(fallbackGivenUp))
	return err
}

// await returns once done is closed, or fails when the caller has hung up.
func (c *call) await(done <-chan struct{}) error {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-done:
			return nil
		case <-tick:
			if err := c.from.watch(); err != nil {
				return err
			}
		}
	}
}

// ask sends the call to the fallback, with a timeout of its own.
func (f *fallbackCall) ask() {
	defer f.contain()
	f.sent = time.Now()
	f.setDeadline(f.sent)
	if !f.repeat(f.first, f.project.Fallback.Model) {
		return
	}
	f.out.Share.Ceiling = f.memory.replyCeiling
	f.err = f.send()
	f.answered = f.err == nil && f.out.Reply.StatusCode() < http.StatusMultipleChoices && !f.garbled()
}

// garbled reports whether the reply has no valid answer to a request that can be read.
// Such a reply must not end another call that may yet give one.
func (c *call) garbled() bool {
	defer c.contain()
	if !c.finishReading() {
		return false
	}
	defer c.dropScratch()
	c.readReply(c.replyContent())
	cause := c.unreadable
	c.unreadable = "" // until the reply is judged
	return cause != "" && cause != noRoom || cause == "" && len(c.asked) > 0 && !slices.ContainsFunc(c.reply.Answers, wire.Answer.Valid)
}

// fate names what became of the call, given the word for one that was answered.
func (f *fallbackCall) fate(ifAnswered string) string {
	switch {
	case f.answered:
		return ifAnswered
	case givenUp(f.err):
		return fallbackGivenUp
	}
	return fallbackFailed
}

// settle makes the fallback's answers the call's. If there are none it returns
// err, the first upstream's, unless the caller's time or patience ran out meanwhile.
func (c *call) settle(f *fallbackCall, err error) error {
	defer f.out.Share.Release()
	c.meter.fallbacks.add(f.fate(fallbackAnswered))
	if !f.answered {
		if errors.Is(f.err, upstream.ErrCallerGone) || upstreamFailure(f.err) == failTimeout && c.from.late() {
			return f.err
		}
		return err
	}
	c.from.share.Absorb(f.out.Share)
	f.out.Reply.CopyTo(c.out.Reply)
	c.out.ReplyBody, c.out.Deadline = f.out.ReplyBody, f.out.Deadline
	c.model, c.sent, c.fellBack, c.renamed = f.model, f.sent, true, c.project.Fallback.Model
	c.requestRead = false // A request that names no model goes by its upstream's name.
	return nil
}
