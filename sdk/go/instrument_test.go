package trimset_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

func TestInstrumentLeavesResultsAlone(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	about := trimset.Instrumentation[[]byte]{ExternalRef: func([]byte) string { return "rf-2" }}
	for _, want := range []struct {
		reply string
		err   error
	}{{response, nil}, {"not JSON", nil}, {response, io.EOF}} {
		ask := trimset.Instrument(client, about, func(_ context.Context, sent []byte) ([]byte, error) {
			clear(sent)
			return []byte(want.reply), want.err
		})
		if reply, err := ask(t.Context(), bytes.Clone(exchange.Request)); string(reply) != want.reply || !errors.Is(err, want.err) {
			t.Errorf("got %s and %v, want %+v", reply, err, want)
		}
	}
	if sent := s.deliveredLess(1, client, "records"); len(sent) != 1 || sent[0]["external_ref"] != "rf-2" || len(s.warnings) != 1 {
		t.Errorf("it sent %v, and warned %q", sent, s.warnings)
	}
}

// instrumented makes a call through a function that gives the exchange's response.
func instrumented(t *testing.T, c *trimset.Client, x trimset.Exchange) {
	t.Helper()
	about := trimset.Instrumentation[[]byte]{
		Session: func(context.Context, []byte) string { return x.Session },
		Tags:    func(context.Context, []byte) map[string]string { return x.Tags },
	}
	must(trimset.Instrument(c, about, func(context.Context, []byte) ([]byte, error) { return x.Response, nil })(t.Context(), x.Request))
}

func TestAGateBelongsToItsAnswersRecord(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{FlushInterval: time.Hour, BatchSize: 1})
	for _, p := range []float64{0.01, 0.99} {
		x := asking("", "null", p)
		x.Session = fmt.Sprint(p)
		instrumented(t, client, x)
	}
	low := client.Gate(trimset.Call{Question: "fraud", Answer: []byte(`{"noul":0.01}`)})
	high := client.Gate(trimset.Call{Question: "fraud", Probabilities: []float64{0.99}})
	sent := s.delivered(client, "records")
	expect(t, sent[0], map[string]any{"session": "0.01", "decision_id": low.DecisionID, "verdict": "ACCEPT", "state_hash_alg": wire.StateHashAlg})
	expect(t, sent[1], map[string]any{"session": "0.99", "decision_id": high.DecisionID, "verdict": "BLOCK"})
	if reports := s.delivered(client, "actions"); len(sent) != 2 || reports != nil {
		t.Errorf("it sent %v and %v", sent, reports)
	}
}

func TestACallsTagsAreLoggedAndChooseItsSegment(t *testing.T) {
	s, x := newStandIn(t, bundles["main"]), exchange
	x.Response, x.Tags = []byte(strings.Replace(response, "plain", "segments", 1)), map[string]string{"tenant": "42", "user": "u"}
	client := s.client(trimset.Options{FlushInterval: time.Hour})
	instrumented(t, client, x)
	client.Gate(trimset.Call{Question: "team", Probabilities: []float64{0.2, 0.7, 0.1}})
	expect(t, s.delivered(client, "records")[0], map[string]any{"verdict": "SELECT:billing", "tags": x.Tags})
}

func TestAGateKnowsTheWordingOrTakesTheDefault(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	for _, wordings := range [][]string{{"Is it honest?"}, {"Is it honest?", ""}} {
		for _, wording := range wordings {
			instrumented(t, client, asking(wording, "null", 0.01))
		}
		if v := client.Gate(honest); v.Reason != gate.ReasonQuestionChanged || v.Source != gate.SourceDefault {
			t.Errorf("after %q: %+v", wordings, v)
		}
	}
}

func TestARecordLeavesUnaskedAndALateGateIsReported(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{FlushInterval: 10 * time.Millisecond})
	instrumented(t, client, asking("", "null", 0.01))
	s.until(func() bool { return len(s.bodies) > 0 })
	want := map[string]any{"decision_id": client.Gate(honest).DecisionID}
	expect(t, s.delivered(client, "records")[0], want)
	expect(t, s.delivered(client, "actions")[0], want)
}

func TestAStateThatIsNotJSONIsHashedAsItsText(t *testing.T) {
	type call struct {
		State     any             `json:"state"`
		Questions json.RawMessage `json:"questions"`
	}
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	ask := trimset.Instrument(client, trimset.Instrumentation[*call]{}, func(context.Context, *call) ([]byte, error) {
		return []byte(`{"answers":{"q":{"noul":0.5}}}`), nil
	})
	loop := map[string]any{}
	loop["self"] = loop
	odd := []any{[]float64{1, math.NaN()}, map[string]any{"z": 1i}, loop}
	text := []any{[]any{1, "NaN"}, map[string]any{"z": "(0+1i)"}, map[string]any{"self": "map[string]interface {}"}}
	for _, state := range slices.Concat(odd, text) {
		must(ask(t.Context(), &call{state, json.RawMessage(`{"q":{"type":"noul"}}`)}))
	}
	sent := s.delivered(client, "records")
	for i := range odd {
		expect(t, sent[i], map[string]any{"state_hash": sent[len(odd)+i]["state_hash"], "state_hash_alg": wire.StateHashAlg})
	}
}
