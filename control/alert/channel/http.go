package channel

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// client follows no redirect: only the operator says where a message goes.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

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
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "trimset")
	request.Header, request.Close = header, true
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusal(response.StatusCode)
	}
	return nil
}
