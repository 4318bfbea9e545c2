package trimset_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

func label(c *trimset.Client, n int) {
	must(c.Outcome(wire.Outcome{ExternalRef: strconv.Itoa(n), Question: "fraud", Label: wire.BoolLabel(true)}))
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func TestBatchesLeaveWhenFullOrDue(t *testing.T) {
	t.Parallel()
	for _, opts := range []trimset.Options{{BatchSize: 3, FlushInterval: time.Hour}, {FlushInterval: 10 * time.Millisecond}} {
		s := newStandIn(t, bundles["main"])
		client := s.client(opts)
		for n := range 3 {
			label(client, n)
		}
		s.until(func() bool { return bytes.Count(bytes.Join(s.bodies, nil), []byte("outcome/1")) == 3 })
	}
}

func TestAFailedBatchIsSentAgainUnchanged(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, bundles["main"])
	s.script = []http.HandlerFunc{answer(429, "", "Retry-After", "1"), answer(503, "")}
	client := s.client(trimset.Options{})
	must(client.LogExchange(exchange))
	s.delivered(client, "records")
	if len(s.bodies) != 3 || !bytes.Equal(s.bodies[0], s.bodies[2]) || client.Dropped() != 0 || len(s.warnings) != 1 {
		t.Errorf("it sent %q, dropped %d and warned %q", s.bodies, client.Dropped(), s.warnings)
	}
}

func TestWhatTheGatewayRefusesIsCounted(t *testing.T) {
	for warning, try := range map[string]struct {
		reply   http.HandlerFunc
		dropped int
	}{
		"401 wrong key": {answer(401, `{"detail":"wrong key"}`), 2},
		"307":           {answer(307, "", "Location", "/elsewhere"), 2},
		"no such label": {answer(207, `{"errors":[{"index":1,"message":"no such label"}]}`), 1},
	} {
		s := newStandIn(t, bundles["main"])
		s.script = []http.HandlerFunc{try.reply}
		client := s.client(trimset.Options{})
		label(client, 1)
		label(client, 2)
		s.deliveredLess(try.dropped, client, "outcomes")
		must(0, client.Flush(t.Context()))
		if len(s.bodies) != 1 || client.Dropped() != try.dropped || len(s.warnings) != 1 || !strings.Contains(s.warnings[0], warning) {
			t.Errorf("%s: it sent %d batches, dropped %d and warned %q", warning, len(s.bodies), client.Dropped(), s.warnings)
		}
	}
}

func TestAnUnknownQuestionIsOneWarning(t *testing.T) {
	s, unknown := newStandIn(t, bundles["main"]), answer(200, `{"unknown_questions":["fruad"]}`)
	s.script = []http.HandlerFunc{unknown, unknown}
	client := s.client(trimset.Options{BatchSize: 1})
	label(client, 1)
	label(client, 2)
	s.delivered(client, "outcomes")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "fruad") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

func TestAFullBufferDropsTheOldestAndSaysSo(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	s.status = http.StatusServiceUnavailable
	client := s.client(trimset.Options{BufferSize: 3, FlushInterval: time.Millisecond})
	label(client, 0)
	s.until(func() bool { return len(s.warnings) == 1 })
	for n := 1; n <= 4; n++ {
		label(client, n)
	}
	must(client.LogExchange(exchange))
	s.until(func() bool { return client.Dropped() == 3 })
	s.with(func() { s.status, s.bodies = http.StatusOK, nil })
	sent := s.deliveredLess(3, client, "outcomes")
	if len(sent) != 2 || sent[0]["external_ref"] != "3" || !bytes.Contains(s.bodies[1], []byte(`"dropped_since_last":3`)) {
		t.Errorf("it sent %q", s.bodies)
	}
}

func TestBatchesKeepToTheGatewaysLimits(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{BatchSize: 5000})
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for n := range 600 {
				wordy := fmt.Sprint(strings.Repeat("Which ", 200), caller, n)
				must(client.LogExchange(trimset.Exchange{Request: []byte(strings.Replace(request, "Which", wordy, 1)), Response: exchange.Response}))
				label(client, n)
			}
		})
	}
	callers.Wait()
	if records, outcomes := s.delivered(client, "records"), s.delivered(client, "outcomes"); len(records) != 2400 || len(outcomes) != 2400 {
		t.Errorf("%d records and %d outcomes arrived", len(records), len(outcomes))
	}
	for _, body := range s.bodies {
		if items := bytes.Count(body, []byte(`"outcome/1"`)); len(body) > 1<<20 || items > 1000 {
			t.Errorf("a batch has %d bytes and %d outcomes", len(body), items)
		}
	}
}

func TestCloseCountsWhatItCouldNotDeliver(t *testing.T) {
	t.Parallel()
	s := newStandIn(t, bundles["main"])
	s.status = http.StatusServiceUnavailable
	client := s.client(trimset.Options{})
	label(client, 1)
	if err := client.Close(); err == nil || !strings.Contains(err.Error(), "1 items") {
		t.Errorf("Close gave %v", err)
	}
	label(client, 2)
	if client.Dropped() != 2 || client.Flush(t.Context()) == nil || client.Gate(honest).Action != "ACCEPT" {
		t.Errorf("after Close it has dropped %d", client.Dropped())
	}
}
