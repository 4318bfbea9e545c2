package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"

	"github.com/wneessen/go-mail"
)

func (c *Channel) sendEmail(ctx context.Context, m Message) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(c.from)
	letter.ToMailAddress(c.to...)
	letter.Subject(m.Title)
	letter.SetMessageIDWithValue(m.ID + "@trimset.dev")
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.Text)

	port, dial := "587", new(net.Dialer).DialContext
	options := []mail.Option{mail.WithTLSPolicy(mail.TLSOpportunistic)}
	if c.url.Scheme == "smtps" {
		port, dial = "465", new(tls.Dialer).DialContext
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
		// Both refuse a connection without TLS, unless it is to this machine.
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(c.url.User.Username()), mail.WithPassword(c.password))
	}
	mailer, err := mail.NewClient(c.url.Hostname(), options...)
	if err != nil {
		return err
	}
	// A failed goodbye is no reason to send the letter again.
	if err := mailer.DialAndSendWithContext(ctx, letter); !letter.IsDelivered() {
		return err
	}
	return nil
}
