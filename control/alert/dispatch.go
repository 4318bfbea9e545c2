package alert

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

const (
	defaultPoll  = 2 * time.Second
	storeTimeout = 5 * time.Second
)

// Run sends notices until ctx ends. Each channel has a courier of its own, so a
// dead one holds up no other. While no alert changes, it costs one small query
// a poll, and none if there is no channel.
func (s *Service) Run(ctx context.Context) {
	if len(s.Channels) == 0 {
		return
	}
	var couriers sync.WaitGroup
	defer couriers.Wait()
	rounds := make([]chan []db.Key, len(s.Channels))
	for i, c := range s.Channels {
		rounds[i] = make(chan []db.Key)
		couriers.Go(func() { (&courier{s, c}).run(ctx, rounds[i]) })
	}

	var owed agenda
	for {
		if err := owed.refresh(ctx, s.DB); err != nil {
			s.Log.Debug("cannot look for notices; will try again", zap.Error(err))
		}
		for i, c := range s.Channels {
			select {
			case rounds[i] <- owed.due(c.Name, s.now()):
			default: // the courier is busy, or resting after a failure
			}
		}
		if !job.Sleep(ctx, s.poll()) {
			return
		}
	}
}

func (s *Service) poll() time.Duration { return cmp.Or(s.Poll, defaultPoll) }

// An agenda is a gateway's last look at the outboxes that are not empty.
type agenda struct {
	stamp     uint64
	byChannel map[string][]errand // soonest first
}

type errand struct {
	thread db.Key
	due    time.Time
}

func (g *agenda) refresh(ctx context.Context, d *db.DB) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stamp, err := d.Stamp(ctx, threadKind)
	if err != nil || stamp == g.stamp {
		return err
	}
	threads, err := store.New(d).Outboxes(ctx, threadKind)
	if err != nil {
		return err
	}
	byChannel := map[string][]errand{}
	for key, text := range threads {
		var outboxes map[string]*outbox
		if err := json.Unmarshal(text, &outboxes); err != nil {
			return err
		}
		for name, o := range outboxes {
			if due, ok := o.next(); ok {
				byChannel[name] = append(byChannel[name], errand{key, due})
			}
		}
	}
	// A failure makes a notice due later, so one that a channel always refuses blocks no other topic.
	for _, errands := range byChannel {
		slices.SortFunc(errands, func(a, b errand) int { return a.due.Compare(b.due) })
	}
	*g = agenda{stamp, byChannel}
	return nil
}

func (g *agenda) due(channel string, now time.Time) (threads []db.Key) {
	for _, e := range g.byChannel[channel] {
		if !e.due.After(now) {
			threads = append(threads, e.thread)
		}
	}
	return threads
}
