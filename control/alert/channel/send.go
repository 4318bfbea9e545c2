package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"syscall"
	"time"
)

// Timeout bounds one Send.
const Timeout = 10 * time.Second

// A Message is one notice in the forms that the kinds of channel take.
type Message struct {
	ID    string // the same on every try, so that a receiver can drop a repeat
	Title string // one line of plain text
	Text  string // plain text
	JSON  []byte // a webhook's body

	Reached []int // the recipients of an email who have it from an earlier try
}

// A refusal is an answer other than success, given by its code alone.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("the server answered %d", int(r)) }

// Send makes one try. After an error the message may still have arrived.
func (c *Channel) Send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var err error
	switch c.Kind {
	case Webhook:
		err = c.sendWebhook(ctx, m)
	case Slack:
		err = c.sendSlack(ctx, m)
	case Email:
		err = c.sendEmail(ctx, m)
	}
	if partial, ok := errors.AsType[*PartialError](err); ok {
		return partial
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return redact(err)
}

// redact keeps the class of an error and none of its text, which may quote the
// URL or whatever the server said. Even a host's name can be a credential.
func redact(err error) error {
	if err == nil || errors.Is(err, ErrGone) || errors.Is(err, errNoTLS) {
		return err
	}
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return busy
	}
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	if e, ok := errors.AsType[*textproto.Error](err); ok {
		return refusal(e.Code)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host's name did not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted; see the channel's _CA_FILE")
	}
	return errors.New("the exchange broke off; check the scheme and the port")
}
