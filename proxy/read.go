package proxy

import (
	"crypto/sha256"
	"errors"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// unreadable is why a call gave no records. It is empty for one that did.
type unreadable = string

const (
	badRequestEncoding unreadable = "request_encoding"
	largeRequest       unreadable = "request_too_large"
	badRequest         unreadable = "request_malformed"
	badReplyEncoding   unreadable = "reply_encoding"
	largeReply         unreadable = "reply_too_large"
	badReply           unreadable = "reply_malformed"
	noRoom             unreadable = "overloaded"
	internalError      unreadable = "internal_error"
)

// readRequest parses the request and hashes its state, once. It normally runs
// while the model works, so that the caller does not wait for it.
func (c *call) readRequest() {
	if c.requestRead {
		return
	}
	c.parseRequest()
	if c.unreadable != "" {
		return
	}
	// What was made of the request stays until the reply comes.
	if !c.from.share.Take(len(c.text) + wire.Size(c.asked) - budget.FreeBytes) {
		c.unreadable, c.asked = noRoom, nil
	}
}

// parseRequest is readRequest for a call that will not wait with the result.
func (c *call) parseRequest() {
	c.requestRead, c.unreadable = true, ""
	defer c.contain()
	defer c.dropScratch()
	body := c.content(c.encoding, c.body, c.project.MaxBody, largeRequest, badRequestEncoding)
	if c.unreadable != "" {
		return
	}
	body, parts, err := wire.SplitParts(borrow(c.mediaType), body)
	if err == nil {
		err = c.request.ReadWithParts(c.model.Format, body, parts, c.project.Hasher)
	}
	if err == nil {
		c.asked, err = c.questions.parse(c.model.Format, &c.request, &c.recent)
	}
	if err != nil {
		c.unreadable = badRequest
		return
	}

	if len(c.request.Model) > 0 {
		c.record.ModelRequested = c.keep(c.request.Model)
	} else if !c.findModelOutsideBody() {
		c.unreadable = badRequest
		return
	}
	// A state with a number beyond float64 has no canonical form, and no hash.
	c.record.StateHash = row.Optional[[sha256.Size]byte]{Value: c.request.StateHash, Valid: c.request.Hashed}
	if c.project.StoreRawState && c.request.State != nil {
		start := len(c.text)
		c.text = wire.AppendWithoutFiles(c.text, c.request.State)
		c.record.RawState = c.text[start:]
	}
}

// readReply parses the reply's JSON, which is body.
func (c *call) readReply(body []byte) {
	if c.unreadable != "" {
		return
	}
	if c.reply.Read(c.model.Format, body, c.asked) != nil {
		c.unreadable = badReply
		return
	}
	served := c.record.ModelRequested
	if len(c.reply.Model) > 0 {
		served = borrow(c.reply.Model)
	}
	if c.model.Revision != "" {
		start := len(c.text)
		c.text = append(append(append(c.text, served...), '@'), c.model.Revision...)
		served = borrow(c.text[start:])
	}
	c.record.ModelServed = served
}

func (c *call) replyContent() []byte {
	return c.content(c.out.Reply.ContentEncoding(), c.out.ReplyBody, upstream.MaxReplyBytes, largeReply, badReplyEncoding)
}

// content returns body, decoded, with the space to read it in. It is valid until dropScratch.
func (c *call) content(encoding, body []byte, limit int, tooLarge, corrupt unreadable) []byte {
	if len(encoding) == 0 {
		if len(body) > smallBytes {
			c.takeScratch(len(body))
		}
		return body
	}
	// A tiny body can expand to the whole limit, but few do, so it is tried in growing spaces.
	err := wire.ErrTooLarge
	for room := smallBytes; errors.Is(err, wire.ErrTooLarge) && room/4 < limit; room *= 4 {
		if room > smallBytes && !c.takeScratch(min(room, limit)) {
			return nil
		}
		c.decoded, err = wire.Decompress(c.decoded[:0], borrow(encoding), body, min(room, limit))
	}
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		c.unreadable = tooLarge
	case err != nil:
		c.unreadable = corrupt
	}
	return c.decoded
}

// contain is deferred so that a bug in reading a call cannot stop its relay.
func (c *call) contain() {
	if cause := recover(); cause != nil {
		c.unreadable, c.verdicts = internalError, nil
		c.logPanic("reading a call panicked", cause)
	}
}
