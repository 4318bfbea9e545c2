package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

var errNoTLS = errors.New("the server offers no STARTTLS, and a password is never sent without TLS")

// A PartialError means that some of an email's recipients have it, and the server refused others.
type PartialError struct {
	Reached   []int // by their places in _TO, from 1; for Message.Reached
	Refused   []int
	Temporary bool // the server may yet take one of the refused
}

func (e *PartialError) Error() string {
	return fmt.Sprintf("the server refused the recipients at places %v of %d", e.Refused, len(e.Reached)+len(e.Refused))
}

func (c *Channel) sendEmail(ctx context.Context, m Message) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(c.from)
	letter.ToMailAddress(c.to...)
	letter.Subject(m.Title)
	letter.SetMessageIDWithValue(m.ID + "@trimset.dev")
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.Text)

	// The library's own Send gives up the letter when one recipient is refused.
	server, err := c.dialMail(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = server.Quit() }() // A failed goodbye is no reason to send the letter again.
	if err := server.Mail(envelope(c.from)); err != nil {
		return err
	}
	outcome := &PartialError{Reached: slices.Clone(m.Reached)}
	var refusal error
	for i, to := range c.to {
		if slices.Contains(m.Reached, i+1) {
			continue
		}
		err := server.Rcpt(envelope(to))
		if reply, ok := errors.AsType[*textproto.Error](err); ok {
			refusal, outcome.Refused = err, append(outcome.Refused, i+1)
			outcome.Temporary = outcome.Temporary || reply.Code/100 == 4
			continue
		}
		if err != nil {
			return err
		}
		outcome.Reached = append(outcome.Reached, i+1)
	}
	if len(outcome.Reached) > len(m.Reached) {
		if err := writeLetter(server, letter); err != nil {
			return err
		}
	}
	if refusal == nil || len(outcome.Reached) == 0 {
		return refusal
	}
	return outcome
}

// envelope returns an address in angle brackets, without its name.
func envelope(a *netmail.Address) string { return (&netmail.Address{Address: a.Address}).String() }

func writeLetter(server *smtp.Client, letter *mail.Msg) error {
	w, err := server.Data()
	if err != nil {
		return err
	}
	if _, err := letter.WriteTo(w); err != nil {
		return err
	}
	return w.Close()
}

// dialMail returns a connection that is logged in, and ends with ctx.
func (c *Channel) dialMail(ctx context.Context) (*smtp.Client, error) {
	secure := &tls.Config{ServerName: c.url.Hostname(), RootCAs: c.roots}
	port, dial := "587", new(net.Dialer).DialContext
	options := []mail.Option{mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(secure)}
	if c.url.Scheme == "smtps" {
		port, dial = "465", (&tls.Dialer{Config: secure}).DialContext
		options = append(options, mail.WithSSL())
	}
	// The library watches ctx only while it dials, and leaves the connection
	// open when the greeting or the login fails. Send always ends ctx.
	options = append(options, mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) {
		conn, err := dial(ctx, "tcp", net.JoinHostPort(c.url.Hostname(), cmp.Or(c.url.Port(), port)))
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}))
	if c.password != "" {
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory), mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(c.url.User.Username()), mail.WithPassword(c.password))
	}
	mailer, err := mail.NewClient(c.url.Hostname(), options...)
	if err != nil {
		return nil, err
	}
	server, err := mailer.DialToSMTPClientWithContext(ctx)
	if err != nil && strings.Contains(err.Error(), "does not support STARTTLS") { // the library has no sentinel for it
		return nil, errNoTLS
	}
	return server, err
}
