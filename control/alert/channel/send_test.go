package channel

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/goccy/go-json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

var message = Message{ID: "m1", Title: "drift in café", Text: "<!channel> & <https://example.com|here>", JSON: []byte(`{"a":1}`)}

func open(t *testing.T, settings string) *Channel {
	t.Helper()
	channels, err := FromEnv(environ(settings))
	if err != nil {
		t.Fatal(err)
	}
	return channels[0]
}

// posted sends the message to a new server, and returns what that received.
func posted(t *testing.T, settings string) (header http.Header, body []byte) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		header = r.Header
		body, _ = io.ReadAll(r.Body)
	}))
	defer server.Close()
	if err := open(t, settings+" URL="+server.URL).Send(t.Context(), message); err != nil {
		t.Fatal(err)
	}
	return header, body
}

func TestAWebhookIsSigned(t *testing.T) {
	header, body := posted(t, "KIND=webhook SECRET="+testSecret)
	for secret, want := range map[string]error{testSecret: nil, "whsec_b3RoZXI=": webhooks.ErrNoMatchingSignature} {
		verifier, _ := webhooks.NewWebhook(secret)
		if err := verifier.Verify(body, header); !errors.Is(err, want) {
			t.Errorf("with %s: got %v, want %v", secret, err, want)
		}
	}
	if header.Get("webhook-id") != message.ID || !bytes.Equal(body, message.JSON) {
		t.Errorf("got %v %s", header, body)
	}
}

func TestSlackTextStaysText(t *testing.T) {
	_, body := posted(t, "KIND=slack")
	got := struct {
		Text   string
		Mrkdwn bool
	}{Mrkdwn: true}
	if err := json.Unmarshal(body, &got); err != nil || got.Mrkdwn || got.Text != "drift in café\n&lt;!channel&gt; &amp; &lt;https://example.com|here&gt;" {
		t.Errorf("got %s, %v", body, err)
	}
}

func TestFailuresAreToldWithoutTheAddress(t *testing.T) {
	var calls atomic.Int32
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer moved.Close()
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	secure, trust := authority(t)

	for settings, want := range map[string]string{
		"KIND=slack URL=" + moved.URL + "/hush":                               "answered 307",
		"KIND=slack URL=" + untrusted.URL + "/hush":                           "not trusted",
		"KIND=slack URL=" + rude.URL + "/hush":                                "broke off",
		letters + "URL=smtps://me:hush@" + untrusted.Listener.Addr().String(): "not trusted",
		letters + trust + "URL=smtp://me:hush@" + serveMail(t, nil, secure):   "answered 535",
		letters + "URL=smtp://me:hush@" + serveMail(t, nil, secure):           "not trusted",
		letters + "URL=smtp://me:hush@" + serveMail(t, nil, nil):              "no STARTTLS",
		trust + "KIND=slack URL=" + untrusted.URL + "/hush":                   "answered 404",
	} {
		got := fmt.Sprint(open(t, settings).Send(t.Context(), message))
		if !strings.Contains(got, want) || strings.Contains(got, "hush") || strings.Contains(got, "127.0.0.1") {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
	if calls.Load() != 1 {
		t.Errorf("a redirect led to %d calls", calls.Load())
	}
}

const letters = "KIND=email FROM=trimset@example.com TO=a@example.com,b@example.com "

// A mailSession takes a letter from the user me with the password p@ss.
type mailSession struct {
	inbox chan<- *mailSession
	known bool
	to    []string
	data  []byte
}

func (*mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*mailSession) Reset()                   {}
func (*mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.known = user == "me" && password == "p@ss"
		if !s.known {
			return &smtp.SMTPError{Code: 535, Message: "not " + password}
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.known {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code, err := strconv.Atoi(to[:3]); err == nil {
		return &smtp.SMTPError{Code: code, Message: "not " + to}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) (err error) {
	s.data, err = io.ReadAll(r)
	s.inbox <- s
	return err
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ln.Close() })
	return ln
}

// authority returns a server's side of TLS that the system does not trust, and the setting that trusts it.
func authority(t *testing.T) (secure *tls.Config, setting string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: server.TLS.Certificates}, "CA_FILE=" + path + " "
}

func serveMail(t *testing.T, inbox chan<- *mailSession, secure *tls.Config) (address string) {
	t.Helper()
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{inbox: inbox}, nil }))
	server.AllowInsecureAuth, server.TLSConfig = true, secure
	ln := listen(t)
	go func() { _ = server.Serve(ln) }()
	t.Cleanup(func() { server.Close() })
	return ln.Addr().String()
}

func TestAnEmailReachesEachRecipient(t *testing.T) {
	inbox := make(chan *mailSession, 1)
	secure, trust := authority(t)
	address := serveMail(t, inbox, secure)
	for _, login := range []string{"URL=smtp://me:p%40ss@", "SECRET=p@ss URL=smtp://me@"} {
		if err := open(t, letters+trust+login+address).Send(t.Context(), message); err != nil {
			t.Fatal(err)
		}
		got := <-inbox
		letter, err := mail.ReadMessage(bytes.NewReader(got.data))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
		if fmt.Sprint(got.to) != "[a@example.com b@example.com]" || subject != message.Title || !bytes.Contains(got.data, []byte(message.Text)) {
			t.Errorf("%v got:\n%s", got.to, got.data)
		}
	}
}

func TestARefusedRecipientDoesNotKeepAnEmailFromTheOthers(t *testing.T) {
	inbox := make(chan *mailSession, 1)
	secure, trust := authority(t)
	settings := trust + "KIND=email FROM=t@x.test URL=smtp://me:p%40ss@" + serveMail(t, inbox, secure)
	for _, c := range []struct {
		to             string
		reached        []int
		failure, heard string
		temporary      bool
	}{
		{to: "550@x.test,b@x.test", failure: "places [1] of 2", heard: "[b@x.test]"},
		{to: "a@x.test,451@x.test,550@x.test", failure: "places [2 3] of 3", heard: "[a@x.test]", temporary: true},
		{to: "a@x.test,451@x.test", reached: []int{1}, failure: "places [2] of 2", temporary: true},
		{to: "a@x.test,b@x.test", reached: []int{1}, failure: "<nil>", heard: "[b@x.test]"},
		{to: "550@x.test", failure: "answered 550"},
	} {
		m, heard := message, ""
		m.Reached = c.reached
		err := open(t, settings+" TO="+c.to).Send(t.Context(), m)
		if len(inbox) > 0 {
			heard = fmt.Sprint((<-inbox).to)
		}
		partial, ok := errors.AsType[*PartialError](err)
		if !strings.Contains(fmt.Sprint(err), c.failure) || heard != c.heard || ok && partial.Temporary != c.temporary {
			t.Errorf("%+v: %q got it, with the error %#v", c, heard, err)
		}
	}
}

func TestRetryAfterIsReadWithinItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for value, want := range map[string]time.Duration{
			"120": 2 * time.Minute, "99999999999999999999": MaxRetryAfter, "-1": 0, "soon": 0, "": 0,
			time.Now().UTC().Add(time.Minute).Format(http.TimeFormat): time.Minute, "Fri, 31 Dec 9999 23:59:59 GMT": MaxRetryAfter,
		} {
			if got := retryAfter(value); got != want {
				t.Errorf("%q: got %s, want %s", value, got, want)
			}
		}
	})
}

func TestASilentMailServerIsLeftWhenTheContextEnds(t *testing.T) {
	ln := listen(t)
	c, result := open(t, letters+"URL=smtp://"+ln.Addr().String()), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { result <- c.Send(ctx, message) }()
	conn, err := ln.Accept()
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, _ = io.Copy(io.Discard, conn) // returns once the sender has hung up
}
