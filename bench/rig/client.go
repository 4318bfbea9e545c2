package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
)

// A Reply is a relayed answer with the gateway's verdict headers.
type Reply struct {
	Body                              []byte
	DecisionID, Action, Source, Model string
}

// Ask sends a call with the proxy key and any more headers, given as names and
// values in turn. A status other than 200 is an error.
func (g *Gateway) Ask(ctx context.Context, body []byte, headers ...string) (Reply, error) {
	header, body, err := g.do(ctx, http.MethodPost, traffic.Path, body, append([]string{"X-Trimset-Key", g.ProxyKey}, headers...))
	return Reply{body, header.Get("X-Trimset-Decision-Id"), header.Get("X-Trimset-Action"), header.Get("X-Trimset-Source"), header.Get("X-Trimset-Model")}, err
}

func (g *Gateway) do(ctx context.Context, method, path string, body []byte, headers []string) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, g.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := g.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(body))
	}
	return response.Header, body, err
}

// API sends in, unless it is nil, with the admin key and decodes the reply into out.
func (g *Gateway) API(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	_, body, err = g.do(ctx, method, path, body, []string{"Authorization", "Bearer " + g.AdminKey})
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(body, out)
}

// A Policy is a hand-written policy for a choice question: it selects the
// likeliest option at Threshold or above, and escalates the rest.
type Policy struct {
	Question, Model string
	Threshold       float64
	YesOrNo         bool // the rule then accepts from this P(yes)
}

// Activate takes a policy from draft to active. It audits nothing, so an answer
// always gets the same verdict. Its question must have been asked, and Activate
// waits for that call to reach the database.
func (g *Gateway) Activate(ctx context.Context, p Policy) error {
	var refusal error
	if err := Until(ctx, 5*time.Minute, "the question to be listed", func() (bool, error) {
		refusal = g.API(ctx, http.MethodGet, "/v1/admin/questions/"+p.Question, nil, nil)
		return refusal == nil, nil
	}); err != nil {
		return fmt.Errorf("%w: %w", err, refusal)
	}
	rule := map[string]any{"id": "select", "action": "SELECT", "scalar": "top", "op": "ge", "threshold": p.Threshold}
	if p.YesOrNo {
		rule["id"], rule["action"], rule["scalar"] = "accept", "ACCEPT", "p"
	}
	draft := map[string]any{"question": p.Question, "model_served": p.Model, "rules": []any{rule}, "audit_fraction": 0}
	view, err := Post[policy.View](ctx, g, "/v1/admin/policies", draft)
	if err == nil {
		_, err = g.Enact(ctx, view)
	}
	return err
}

// Metrics are the gateway's counters since its last start.
type Metrics struct {
	Verdicts []struct {
		Source string
		Count  int
	}
	Spool struct {
		Bytes, Stored, Dropped, Corrupt, Refused int
		SecondsLeft                              float64 `json:"seconds_left"`
	}
}

// Gated returns how many answers a policy has decided.
func (m Metrics) Gated() (n int) {
	for _, v := range m.Verdicts {
		if v.Source == "policy" {
			n += v.Count
		}
	}
	return n
}

// Metrics reads the gateway's counters.
func (g *Gateway) Metrics(ctx context.Context) (m Metrics, err error) {
	err = g.API(ctx, http.MethodGet, "/metrics", nil, &m)
	return m, err
}

// Drained waits until the spool is empty, and returns the counters then.
func (g *Gateway) Drained(ctx context.Context) (m Metrics, err error) {
	err = Until(ctx, 5*time.Minute, "the spool to drain", func() (bool, error) {
		m, err = g.Metrics(ctx)
		return m.Spool.Bytes == 0, err
	})
	return m, err
}

// SQL returns what "trimset sql" prints for a query: tab-separated rows.
// The gateway need not be running.
func (g *Gateway) SQL(ctx context.Context, query string) (string, error) {
	var stderr Output
	cmd := g.Command(ctx, "sql", query)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %q: %w: %s", query, err, stderr.LastLine())
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Count returns the number of decisions that meet a SQL condition.
func (g *Gateway) Count(ctx context.Context, condition string) (int, error) {
	out, err := g.SQL(ctx, "SELECT count() FROM decisions WHERE "+condition)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}
