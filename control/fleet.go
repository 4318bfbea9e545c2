package control

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/proxy"
)

const (
	fleetInterval = 15 * time.Second
	fleetTimeout  = 10 * time.Second
)

// Fleet returns what ReadFleet last found, or nil. It never blocks, so a scrape
// costs the database nothing and is answered in an outage.
func (p *Plane) Fleet() *proxy.Fleet { return p.fleet.Load() }

// FollowFleet keeps calling ReadFleet until ctx ends.
func (p *Plane) FollowFleet(ctx context.Context) {
	for {
		if err := p.ReadFleet(ctx); err != nil && ctx.Err() == nil && p.Status().DatabaseUp {
			p.config.Log.Warn("cannot read the alerts and jobs for /metrics; it shows the last that were read", zap.Error(err))
		}
		if !job.Sleep(ctx, fleetInterval) {
			return
		}
	}
}

// ReadFleet reads how the alerts and jobs of all gateways stand.
func (p *Plane) ReadFleet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, fleetTimeout)
	defer cancel()
	alerts, err := p.services.Alerts.CountOpen(ctx)
	if err != nil {
		return err
	}
	progress, err := p.services.Jobs.Progress(ctx)
	if err != nil {
		return err
	}
	var lastJob time.Time
	for _, at := range progress.Succeeded {
		if at.After(lastJob) {
			lastJob = at
		}
	}
	// What has never run counts from this gateway's start, so that a fleet with no jobs role shows.
	p.fleet.Store(&proxy.Fleet{
		OpenAlerts: alerts,
		LastCheck:  cmp.Or(progress.Succeeded[monitor.CheckTask], p.opened),
		LastJob:    cmp.Or(lastJob, p.opened),
		OldestJob:  progress.Oldest,
	})
	return nil
}
