package channel

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// MaxRetryAfter is the longest pause that a server can ask for.
const MaxRetryAfter = time.Hour

// ErrGone means that the server has answered 410. The Channel calls it no more.
var ErrGone = errors.New("the server answered 410, so the channel is off until the gateway restarts")

// A BusyError is a refusal with a Retry-After.
type BusyError struct {
	Status int
	Wait   time.Duration
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("the server answered %d, and asked for a pause of %s", e.Status, e.Wait)
}

// newClient follows no redirect: only the operator says where a message goes.
func newClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// slackEscaper disarms mentions and links, which Slack writes in angle brackets.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (c *Channel) sendWebhook(ctx context.Context, m Message) error {
	now := time.Now()
	signature, err := c.signer.Sign(m.ID, now, m.JSON)
	if err != nil {
		return err
	}
	header := http.Header{}
	header.Set(webhooks.HeaderWebhookID, m.ID)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return c.post(ctx, header, m.JSON)
}

func (c *Channel) sendSlack(ctx context.Context, m Message) error {
	body, err := json.Marshal(map[string]any{
		"text": slackEscaper.Replace(m.Title + "\n" + m.Text), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	})
	if err != nil {
		return err
	}
	return c.post(ctx, http.Header{}, body)
}

func (c *Channel) post(ctx context.Context, header http.Header, body []byte) error {
	if c.gone.Load() {
		return ErrGone
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "trimset")
	request.Header, request.Close = header, true
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch wait := retryAfter(response.Header.Get("Retry-After")); {
	case response.StatusCode/100 == 2:
		return nil
	case response.StatusCode == http.StatusGone:
		c.gone.Store(true)
		return ErrGone
	case wait > 0:
		return &BusyError{response.StatusCode, wait}
	}
	return refusal(response.StatusCode)
}

// retryAfter reads seconds or a date. It is not positive for anything else.
func retryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return min(time.Until(at), MaxRetryAfter)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // the greatest value, if it is out of range
	return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
}
