// Driver makes one call of the SDK for each line of JSON that it reads, for the
// tests in bench/e2e. Its arguments are the gateway's URL and an ingest key.
package main

import (
	"bufio"
	"context"
	"errors"
	"log"
	"math"
	"os"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

func main() {
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(url, key string) error {
	const soon = 100 * time.Millisecond
	client, err := trimset.New(url, key, trimset.Options{PollInterval: soon, FlushInterval: soon})
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var o operation
		if err := json.Unmarshal(lines.Bytes(), &o); err != nil {
			return err
		}
		reply, err := o.do(client)
		if err := errors.Join(err, json.NewEncoder(os.Stdout).Encode(reply)); err != nil {
			return err
		}
	}
	return client.Close()
}

type operation struct {
	Op                   string
	Request, Response    json.RawMessage
	Question             string
	Answer               json.RawMessage
	Label                wire.Label
	Model                string     `json:"model_served"`
	Ref                  string     `json:"external_ref"`
	DecisionID           *uuid.UUID `json:"decision_id"`
	Session, Traceparent string
	Tags                 map[string]string
	OddState             bool `json:"odd_state"`
	Count                int
}

func (o *operation) do(client *trimset.Client) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	switch o.Op {
	case "wait":
		return map[string]any{"ok": client.WaitForPolicies(ctx) == nil}, nil
	case "flush":
		return map[string]any{"ok": client.Flush(ctx) == nil, "dropped": client.Dropped()}, nil
	case "gate":
		return map[string]any{"verdict": client.Gate(trimset.Call{Question: o.Question, Answer: o.Answer, ModelServed: o.Model})}, nil
	case "decide":
		verdicts, err := client.Decide(trimset.Exchange{
			Request: o.Request, Response: o.Response, ExternalRef: o.Ref, Session: o.Session, Traceparent: o.Traceparent, Tags: o.Tags,
		})
		return map[string]any{"verdicts": verdicts}, err
	case "instrumented":
		return o.instrumented(ctx, client)
	case "outcomes":
		for range max(o.Count, 1) {
			if _, err := client.Outcome(wire.Outcome{DecisionID: o.DecisionID, ExternalRef: o.Ref, Question: o.Question, Label: o.Label}); err != nil {
				return nil, err
			}
		}
		return map[string]any{}, nil
	}
	return o.exchange(client)
}

type reply struct {
	Model   string                     `json:"model"`
	Answers map[string]json.RawMessage `json:"answers"`
}

func (o *operation) instrumented(ctx context.Context, client *trimset.Client) (map[string]any, error) {
	var request map[string]any
	if err := json.Unmarshal(o.Request, &request); err != nil {
		return nil, err
	}
	if o.OddState {
		request["state"] = map[string]any{"due": time.Unix(0, 0), "amount": math.NaN()}
	}
	about := trimset.Instrumentation[any]{Session: func(context.Context, any) string { return o.Session }}
	got, err := trimset.Instrument(client, about, func(context.Context, any) (r reply, err error) {
		err = json.Unmarshal(o.Response, &r)
		return r, err
	})(ctx, request)
	return map[string]any{"verdict": client.Gate(trimset.Call{Question: o.Question, Answer: got.Answers[o.Question]})}, err
}

func (o *operation) exchange(client *trimset.Client) (map[string]any, error) {
	var reply reply
	if err := json.Unmarshal(o.Response, &reply); err != nil {
		return nil, err
	}
	verdicts := map[string]gate.Result{}
	for name, answer := range reply.Answers {
		verdicts[name] = client.Gate(trimset.Call{Question: name, Answer: answer, ModelServed: reply.Model})
	}
	ids, err := client.LogExchange(trimset.Exchange{Request: o.Request, Response: o.Response, Gates: verdicts, ExternalRef: o.Ref})
	return map[string]any{"verdicts": verdicts, "ids": ids}, err
}
