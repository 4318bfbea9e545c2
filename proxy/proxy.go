package proxy

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
)

// A Recorder takes the decisions of a call.
type Recorder interface {
	// Record returns once the decisions would survive the death of the process.
	// It does not wait for the database, and keeps nothing that c refers to.
	Record(c *row.Call)
	// RecordFailure is Record for a call that got no answers.
	RecordFailure(c *row.Call, f *row.Failure)
	RecordCount(c *row.Count)
}

// Config is what a Proxy is made of.
type Config struct {
	Upstreams []upstream.Config
	Directory Directory
	Recorder  Recorder
	Status    func() Status
	Log       *zap.Logger
}

// A Proxy serves the relayed routes, and /health, /ready and /metrics.
type Proxy struct {
	directory Directory
	recorder  Recorder
	status    func() Status
	log       *zap.Logger

	upstreams      map[string]*upstream.Client
	questions      *questionCache
	meter          *meter
	calls          sync.Pool
	shadows        shadows
	upstreamCounts upstreamCounts
}

// New returns a Proxy. Close releases it.
func New(config Config) (*Proxy, error) {
	questions, err := newQuestionCache()
	if err != nil {
		return nil, fmt.Errorf("making the question cache: %w", err)
	}
	// A failing model would otherwise write a line for every call.
	sampled := zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Second, 1, 0)
	})
	p := &Proxy{
		directory: config.Directory,
		recorder:  config.Recorder,
		status:    config.Status,
		log:       config.Log.WithOptions(sampled),
		upstreams: make(map[string]*upstream.Client),
		questions: questions,
		meter:     newMeter(),
	}
	p.calls.New = func() any { return newCall(p) }
	p.shadows.upstreams, p.shadows.queue = make(map[string]*upstream.Client), make(chan *shadowCall, shadowQueue)
	for _, u := range config.Upstreams {
		p.upstreams[u.Name], p.shadows.upstreams[u.Name] = upstream.NewClient(u), upstream.NewClient(u)
		p.upstreams[u.Name].Report = func(addr string, cause error) {
			p.meter.upstreamErrors.Inc()
			p.log.Warn("a replica was passed over", zap.String("upstream", u.Name), zap.String("replica", addr), zap.Error(cause))
		}
	}
	return p, nil
}

// Run does the proxy's housekeeping and sends its shadow calls until ctx ends.
func (p *Proxy) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for range shadowWorkers {
		workers.Go(func() { p.runShadows(ctx) })
	}
	defer p.upstreamCounts.record(p.recorder)

	step := time.Tick(meterStep)
	for {
		select {
		case <-ctx.Done():
			return
		case <-step:
			p.meter.step()
			p.upstreamCounts.record(p.recorder)
		}
	}
}

// Close closes the connections to the models. No call may be under way.
func (p *Proxy) Close() {
	for name, u := range p.upstreams {
		u.Close()
		p.shadows.upstreams[name].Close()
	}
	p.questions.close()
}

func (p *Proxy) logPanic(message string, cause any) {
	p.log.Error(message, zap.String("cause", fmt.Sprint(cause)), zap.Stack("stack"))
}
