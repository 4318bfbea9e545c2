package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

func TestSDKsOutliveTheGatewayAndIgnoreTampering(t *testing.T) {
	t.Parallel()
	for language, command := range sdks {
		t.Run(language, func(t *testing.T) {
			s := newSceneWithoutJobs(t)
			_, err := s.Ask(t.Context(), traffic.Request(traffic.State(0)))
			check(t, err)
			s.selectFrom(0.9)
			argv, key := command(t), s.ingestKey()
			s.throughAKill(startDriver(t, argv, s.URL, key))

			wire := meddle(t, s.URL)
			d := startDriver(t, argv, wire.URL, key)
			s.withRepliesLost(wire, d)
			s.withATamperedPolicy(wire, d)
		})
	}
}

func (s *scene) selectFrom(threshold float64) {
	check(s.t, s.Activate(s.t.Context(), rig.Policy{Question: traffic.Question, Model: traffic.Model, Threshold: threshold}))
}

func (s *scene) throughAKill(d *driver) {
	var ids []string
	for n := range 450 {
		switch n {
		case 150:
			s.Kill()
		case 300:
			s.Env = append(s.Env, "TRIMSET_LISTEN="+strings.TrimPrefix(s.URL, "http://"))
			check(s.t, s.Restart(s.t.Context()))
		}
		ids = append(ids, d.exchange(n))
	}
	s.flushed(d)
	ids = append(ids, d.exchange(450))
	d.exit()
	s.expectLabeledOnce(ids)

	// Case 0 also went through the proxy, which must have made the same of it.
	s.drained()
	const twins = `SELECT count(), uniqExact(question_id) FROM decisions WHERE state_hash IN (SELECT state_hash FROM decisions WHERE external_ref = 'case-0')`
	if got := s.sql(twins); got != "2\t1" {
		s.t.Errorf("the decisions and questions with the first state's hash number %q, want 2 and 1", got)
	}
}

func (s *scene) flushed(d *driver) {
	s.t.Helper()
	if reply := d.call("flush", map[string]any{}); !reply.OK || reply.Dropped > 0 {
		s.t.Fatalf("the flush gave %+v: %s", reply, d.stderr.String())
	}
}

func (s *scene) expectLabeledOnce(ids []string) {
	s.t.Helper()
	among := "decision_id IN ('" + strings.Join(ids, "','") + "')"
	got := s.sql(`SELECT count(), uniqExact(decision_id), countIf(action_taken = 'SELECT:card_swallowed'),
		(SELECT count() FROM outcomes WHERE external_ref IN (SELECT external_ref FROM decisions WHERE ` + among + `)) FROM decisions WHERE ` + among)
	if want := fmt.Sprintf("%d\t%[1]d\t%[1]d\t%[1]d", len(ids)); got != want {
		s.t.Fatalf("the rows, ids, actions and outcomes number %q, want %q", got, want)
	}
}

func (s *scene) withRepliesLost(wire *meddler, d *driver) {
	wire.toLose.Store(2)
	id := d.exchange(1000)
	s.flushed(d)
	if wire.toLose.Load() >= 0 {
		s.t.Fatal("no batch was sent again")
	}
	s.expectLabeledOnce([]string{id})
}

func (s *scene) withATamperedPolicy(wire *meddler, d *driver) {
	wire.tampering.Store(true)
	s.selectFrom(0.953125)
	s.until("the tampered policy to be fetched, and another poll", func() (bool, error) { return wire.pollsSinceTampering.Load() >= 2, nil })
	if low, high := d.gate(0.8), d.gate(0.92); low != (sdkVerdict{"ESCALATE", "policy", 1}) || high.Action != "SELECT:card_swallowed" {
		s.t.Fatalf("after the tampering the verdicts are %+v and %+v", low, high)
	}
	wire.tampering.Store(false)
	s.until("the true policy", func() (bool, error) { return d.gate(0.92) == sdkVerdict{"ESCALATE", "policy", 2}, nil })
}

// A meddler stands between an SDK and the gateway.
type meddler struct {
	*httptest.Server
	toLose              atomic.Int32 // replies to batches that the gateway has stored
	tampering           atomic.Bool  // with the threshold 0.953125
	pollsSinceTampering atomic.Int32
}

func meddle(t *testing.T, gateway string) *meddler {
	t.Helper()
	target, err := url.Parse(gateway)
	check(t, err)
	m, relay := new(meddler), httputil.NewSingleHostReverseProxy(target)
	relay.ErrorLog = log.New(io.Discard, "", 0)
	relay.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodPost {
			if m.toLose.Add(-1) >= 0 {
				return errors.New("lost")
			}
			return nil
		}
		body, err := io.ReadAll(r.Body)
		if m.tampering.Load() && (m.pollsSinceTampering.Load() > 0 || bytes.Contains(body, []byte("0.953125"))) {
			body = bytes.ReplaceAll(body, []byte("0.953125"), []byte("0.153125"))
			m.pollsSinceTampering.Add(1)
		}
		err = errors.Join(err, r.Body.Close())
		r.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	m.Server = httptest.NewServer(relay)
	t.Cleanup(m.Close)
	return m
}
