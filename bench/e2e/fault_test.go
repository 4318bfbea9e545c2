package e2e

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/chtest"
)

var (
	faultTime = flag.Duration("faults", 0, "go on with faults for this long, after one of each kind")
	faultSeed = flag.Uint64("seed", 1, "of the faults")
)

// onlyWithFaults is for a test that is too slow for make test.
func onlyWithFaults(t *testing.T) {
	t.Helper()
	if *faultTime == 0 {
		t.Skip("make faults runs this")
	}
	t.Parallel()
}

const (
	faultSpool = 2 << 20
	// calmSpool leaves room for far more than arrives between a look at the counters and a kill.
	calmSpool = faultSpool / 8
)

// A faultRun is a fleet under load, with the books that are kept on it.
type faultRun struct {
	fleet
	t        *testing.T
	random   *rand.Rand
	gateways [2]*scene
	callers  [2]*tcpProxy // to each gateway
	model    *tcpProxy
	database *tcpProxy

	pause   sync.RWMutex // held for reading during each call
	mu      sync.Mutex
	answers []string
	unsure  atomic.Int64 // calls that got no answer, and may have been decided
	dropped int          // as counted by the processes that have ended
}

func TestNoDecisionIsLostToFaults(t *testing.T) {
	chtest.Long(t)
	t.Parallel()
	s := &faultRun{t: t, random: rand.New(rand.NewPCG(*faultSeed, 0))}
	s.fleet = startFleet(t, func(address string) string {
		s.database = newTCPProxy(t, address)
		return s.database.address
	}, "TRIMSET_SPOOL_MAX=2MiB")
	s.first.activate()
	s.model, s.gateways = newTCPProxy(t, strings.TrimPrefix(s.first.Upstream, "http://")), [2]*scene{s.first, s.second}
	for i, g := range s.gateways {
		g.Upstream, s.callers[i] = "http://"+s.model.address, newTCPProxy(t, "")
		g.drained()
		s.restart(i)
	}

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer func() { stop(); load.Wait() }()
	for i := range 8 {
		load.Go(func() { s.call(ctx, s.callers[i%2].address) })
	}
	faults := []func(){s.killGateway, s.killShard, s.freezeShard, s.cutConnections, s.fillSpool}
	inflicted := 0
	for end := time.Now().Add(*faultTime); inflicted == 0 || time.Now().Before(end); {
		for _, i := range s.random.Perm(len(faults)) {
			s.catchUp()
			s.linger(time.Second)
			faults[i]()
			inflicted++
		}
	}
	stop()
	load.Wait()
	s.audit(inflicted)
}

func (s *faultRun) linger(most time.Duration) {
	time.Sleep(time.Duration(s.random.Int64N(int64(most))))
}

func (s *faultRun) call(ctx context.Context, address string) {
	client := &http.Client{Transport: &http.Transport{}, Timeout: 20 * time.Second}
	defer client.CloseIdleConnections()
	for n := 0; ctx.Err() == nil; n++ {
		request, _ := http.NewRequest(http.MethodPost, "http://"+address+traffic.Path, strings.NewReader(string(traffic.Request(traffic.State(n)))))
		request.Header.Set("X-Trimset-Key", s.first.ProxyKey)
		request.Header.Set("X-Trimset-Tags", "padding="+strings.Repeat("x", 250)) // to fill the spool sooner
		s.pause.RLock()
		response, err := client.Do(request)
		s.pause.RUnlock()
		if err != nil {
			s.unsure.Add(1)
			time.Sleep(50 * time.Millisecond)
			continue
		}
		response.Body.Close()
		if response.StatusCode == http.StatusOK {
			s.mu.Lock()
			s.answers = append(s.answers, response.Header.Get("X-Trimset-Decision-Id"))
			s.mu.Unlock()
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (s *faultRun) metrics(i int) rig.Metrics {
	m, err := s.gateways[i].Metrics(s.t.Context())
	check(s.t, err)
	if m.Spool.Corrupt+m.Spool.Refused > 0 {
		s.t.Errorf("a gateway counts %+v", m.Spool)
	}
	return m
}

// catchUp keeps the spools from staying full, which would leave the faults few decisions to endanger.
func (s *faultRun) catchUp() {
	if max(s.metrics(0).Spool.Bytes, s.metrics(1).Spool.Bytes) > calmSpool {
		s.pause.Lock()
		defer s.pause.Unlock()
		s.drain()
	}
}

func (s *faultRun) drain() {
	for i := range s.gateways {
		check(s.t, rig.Until(s.t.Context(), 3*time.Minute, "a spool to drain", func() (bool, error) { return s.metrics(i).Spool.Bytes == 0, nil }))
	}
}

func (s *faultRun) killGateway() { s.restart(s.random.IntN(2)) }

// restart kills a gateway in the middle of calls. Its count of drops dies with
// it, so if it may be dropping, the calls stop while that is read.
func (s *faultRun) restart(i int) {
	m := s.metrics(i)
	if m.Spool.Bytes > calmSpool {
		s.pause.Lock()
		defer s.pause.Unlock()
		m = s.metrics(i)
	}
	s.gateways[i].Kill()
	s.callers[i].plug("")
	s.dropped += m.Spool.Dropped
	check(s.t, s.gateways[i].Restart(s.t.Context()))
	s.callers[i].plug(strings.TrimPrefix(s.gateways[i].URL, "http://"))
}

func (s *faultRun) killShard() {
	shard := s.shards[s.random.IntN(2)]
	shard.Kill()
	s.linger(2 * time.Second)
	if s.random.IntN(2) == 0 {
		s.killGateway()
	}
	shard.Restart()
}

func (s *faultRun) freezeShard() {
	shard := s.shards[s.random.IntN(2)]
	shard.Freeze()
	defer shard.Thaw()
	s.linger(4 * time.Second)
}

func (s *faultRun) cutConnections() {
	for range 10 {
		[]*tcpProxy{s.database, s.database, s.model, s.callers[0], s.callers[1]}[s.random.IntN(5)].cut()
		s.linger(300 * time.Millisecond)
	}
}

func (s *faultRun) fillSpool() {
	s.shards[0].Freeze()
	defer s.shards[0].Thaw()
	dropped := func() int { return s.metrics(0).Spool.Dropped + s.metrics(1).Spool.Dropped }
	before := dropped()
	s.first.until("a spool to reach its limit", func() (bool, error) { return dropped() > before, nil })
}

func (s *faultRun) audit(faults int) {
	s.drain()
	s.dropped += s.metrics(0).Spool.Dropped + s.metrics(1).Spool.Dropped
	stored := map[string]int{}
	for id := range strings.FieldsSeq(s.first.sql("SELECT decision_id FROM decisions")) {
		stored[id]++
	}
	var missing int
	for _, id := range s.answers {
		missing += 1 - min(stored[id], 1)
		if stored[id] > 1 || id == "" {
			s.t.Fatalf("the decision %q is stored %d times", cmp.Or(id, "with no id"), stored[id])
		}
	}
	s.t.Logf("%d faults: of %d answered decisions %d are stored once, and %d are not; %d drops were counted, and %d calls got no answer",
		faults, len(s.answers), len(s.answers)-missing, missing, s.dropped, s.unsure.Load())
	if missing > s.dropped || s.dropped > missing+int(s.unsure.Load()) {
		s.t.Error("the drops do not account for the missing decisions")
	}
	s.first.expectRollupsToEqualRows()
}
