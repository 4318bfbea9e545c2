package trimset_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

// vectorFolders has the committed vectors, and those that TRIMSET_VECTORS names.
func vectorFolders() []string {
	if random := os.Getenv("TRIMSET_VECTORS"); random != "" {
		return []string{"../../vectors", random}
	}
	return []string{"../../vectors"}
}

type gateCase struct {
	Name, Bundle, Previous string
	Call                   struct {
		Question       string
		Definition     *wire.Question `json:"question_def"`
		Model          string         `json:"model_served"`
		DecisionID     uuid.UUID      `json:"decision_id"`
		Probabilities  []float64
		Default        gate.Action
		Tags           map[string]string
		Refusal, Stale bool
	}
	Result map[string]any
}

func (c *gateCase) call() trimset.Call {
	call := trimset.Call{
		Question: c.Call.Question, Definition: c.Call.Definition, ModelServed: c.Call.Model,
		DecisionID: c.Call.DecisionID, Probabilities: c.Call.Probabilities, Default: c.Call.Default, Tags: c.Call.Tags,
	}
	if c.Call.Refusal {
		call.Probabilities, call.Answer = nil, []byte(`{"type":"refusal"}`)
	}
	return call
}

type gateVectors struct {
	Bundles map[string]json.RawMessage
	Cases   []gateCase
}

// clientFor has seen the case's earlier bundle, and then its own.
func (v *gateVectors) clientFor(t *testing.T, c *gateCase) *trimset.Client {
	t.Helper()
	var opts trimset.Options
	if c.Call.Stale {
		opts.MaxPolicyAge = time.Nanosecond
	}
	if c.Previous == "" {
		return newStandIn(t, v.Bundles[c.Bundle]).client(opts)
	}
	opts.PollInterval = 20 * time.Millisecond
	s, polls := newStandIn(t, v.Bundles[c.Previous]), 0
	client := s.client(opts)
	s.with(func() { s.bundle, polls = v.Bundles[c.Bundle], len(s.etags) })
	s.until(func() bool { return len(s.etags) >= polls+2 })
	s.with(func() { s.bundle = nil })
	return client
}

func TestGateVectors(t *testing.T) {
	for _, folder := range vectorFolders() {
		vectors, groups := readVectors[gateVectors](folder, "gate"), map[string][]*gateCase{}
		for i := range vectors.Cases {
			c := &vectors.Cases[i]
			key := fmt.Sprint(c.Bundle, " ", c.Previous, " ", c.Call.Stale)
			groups[key] = append(groups[key], c)
		}
		if len(groups) == 0 {
			t.Fatalf("%s has no cases", folder)
		}
		for key, cases := range groups {
			t.Run(key, func(t *testing.T) {
				client := vectors.clientFor(t, cases[0])
				for _, c := range cases {
					var got map[string]any
					verdict := client.Gate(c.call())
					must(0, json.Unmarshal(must(json.Marshal(verdict)), &got))
					if want, ok := c.Result["scalar"].(float64); ok && verdict.HasScalar && math.Abs(verdict.Scalar-want) < 1e-9 {
						got["scalar"] = want
					}
					expect(t, got, c.Result)
					if t.Failed() {
						t.Fatal(c.Name)
					}
				}
			})
		}
	}
}

func TestStateVectors(t *testing.T) {
	type stateCase struct {
		Name, State string
		Key         string `json:"key_b64"`
		Hash        string `json:"state_hash"`
		Format      wire.Format
		Request     string
		Parts       []struct {
			Name    string
			Content []byte `json:"content_b64"`
		}
	}
	for _, folder := range vectorFolders() {
		byKey := map[string][]stateCase{}
		for _, c := range readVectors[struct{ Cases []stateCase }](folder, "states").Cases {
			byKey[c.Key] = append(byKey[c.Key], c)
		}
		if len(byKey) == 0 {
			t.Fatalf("%s has no cases", folder)
		}
		for key, cases := range byKey {
			s := newStandIn(t, fmt.Appendf(nil, `{"schema":"bundle/1","state_hash_key":{"alg":"hmac-sha256/1","key_b64":%q}}`, key))
			client := s.client(trimset.Options{BufferSize: len(cases)})
			for _, c := range cases {
				x := trimset.Exchange{
					Format:   c.Format,
					Request:  []byte(cmp.Or(c.Request, `{"state":`+c.State+`,"questions":{"fraud":{"type":"noul","instructions":"?"}}}`)),
					Response: []byte(`{"answers":{"fraud":{"noul":1}}}`),
				}
				for _, part := range c.Parts {
					x.Parts = append(x.Parts, wire.Part{Name: part.Name, SHA256: sha256.Sum256(part.Content)})
				}
				must(client.LogExchange(x))
			}
			sent := s.delivered(client, "records")
			for i, c := range cases {
				if sent[i]["state_hash"] != c.Hash {
					t.Fatalf("%s: the hash is %v, want %s", c.Name, sent[i]["state_hash"], c.Hash)
				}
			}
		}
	}
}

func BenchmarkGate(b *testing.B) {
	vectors := readVectors[gateVectors]("../../vectors", "gate")
	client := newStandIn(b, bundles["main"]).client(trimset.Options{})
	calls := map[string]trimset.Call{
		"an answer as JSON": {Question: "fraud", ModelServed: "plain", Answer: []byte(`{"type":"noul","noul":0.01}`)},
	}
	for _, c := range vectors.Cases {
		switch c.Name {
		case "outside the audit sample", "temperature over options", "a family gates a new list":
			c.Call.DecisionID = uuid.Nil
			calls[c.Name] = c.call()
		}
	}
	for name, call := range calls {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if client.Gate(call).Source == gate.SourceDefault {
					b.Fatal("no policy applied")
				}
			}
		})
	}
}
