package alert

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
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

const (
	// lease outlasts a claim, a try and the record of it. If a gateway dies in
	// between, another sends the notice again under the same id.
	lease = channel.Timeout + 4*storeTimeout
	// maxDoublings makes the longest pause 16 polls.
	maxDoublings = 4
	// maxPartialTries outlasts greylisting, and then stops one mailbox from holding up the others' next notice.
	maxPartialTries = 20
)

// A courier sends one channel's notices, one at a time.
type courier struct {
	*Service
	channel *channel.Channel
}

// run delivers from the threads of each round. A failure ends the round.
func (c *courier) run(ctx context.Context, rounds <-chan []db.Key) {
	failures := 0
	for {
		var threads []db.Key
		select {
		case <-ctx.Done():
			return
		case threads = <-rounds:
		}
		for _, key := range threads {
			err := c.deliver(ctx, key)
			for ; err == nil; err = c.deliver(ctx, key) {
				failures = 0
			}
			if errors.Is(err, errNothingToDo) {
				continue
			}
			failures++
			if ctx.Err() == nil {
				c.Log.Warn("an alert was not sent; will try again", zap.String("channel", c.channel.Name),
					zap.Stringer("project_id", key.Project), zap.Error(err))
			}
			job.Sleep(ctx, c.pause(failures, err))
			break
		}
	}
}

func (c *courier) pause(failures int, last error) time.Duration {
	pause := c.poll() << min(failures-1, maxDoublings)
	if busy, ok := errors.AsType[*channel.BusyError](last); ok {
		return max(pause, busy.Wait)
	}
	return pause
}

// deliver sends a thread's next notice, or returns errNothingToDo.
func (c *courier) deliver(ctx context.Context, key db.Key) error {
	claimed, m, err := c.claim(ctx, key)
	if err != nil {
		return err
	}
	failure := c.channel.Send(ctx, m)
	partial, isPartial := errors.AsType[*channel.PartialError](failure)
	gone := errors.Is(failure, channel.ErrGone)
	if gone || isPartial && (!partial.Temporary || claimed.Queue[0].Tries >= maxPartialTries) {
		c.Log.Error("an alert did not reach everyone, and is not tried again", zap.String("channel", c.channel.Name),
			zap.Stringer("project_id", key.Project), zap.Error(failure))
		failure = nil
	}

	// Even during a stop, or the notice would go again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	_, err = db.Update(ctx, c.DB, key, func(t *thread, _ bool) error {
		o, n, now := t.Outboxes[c.channel.Name], claimed.Queue[0], c.now()
		if o == nil {
			return errNothingToDo
		}
		var rest time.Time
		switch {
		case gone:
			o.Queue = nil
		case failure == nil:
			o.sent(n, now)
		default:
			rest = now.Add(c.pause(n.Tries, failure))
			if isPartial && len(o.Queue) > 0 && o.Queue[0].ID == n.ID {
				o.Queue[0].Reached = partial.Reached
			}
		}
		if o.Until.Equal(claimed.Until) { // or the lease has passed to another gateway
			o.Until = rest
		}
		return nil
	})
	return errors.Join(failure, err)
}

// claim leases a thread's outbox, and returns it with its first notice's message.
func (c *courier) claim(ctx context.Context, key db.Key) (claimed outbox, m channel.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var book rulebook
	t, err := db.Update(ctx, c.DB, key, func(t *thread, _ bool) (err error) {
		o, now := t.Outboxes[c.channel.Name], c.now()
		if due, ok := o.next(); !ok || due.After(now) {
			return errNothingToDo
		}
		book, err = c.rulebook(ctx, key.Project)
		if err != nil {
			return err
		}
		// The rule, or the project's right to the channel, may have gone since.
		if !book.sends(o.Queue[0].Alert.Kind, c.channel.Name) || !project.Among(c.channel.Projects, key.Project, book.Project) {
			o.Queue = nil
			return nil
		}
		o.Queue[0].Tries++
		o.Until = now.Add(lease)
		return nil
	})
	if err != nil {
		return claimed, m, err
	}
	claimed = *t.Outboxes[c.channel.Name]
	if len(claimed.Queue) == 0 {
		return claimed, m, errNothingToDo
	}
	m, err = claimed.Queue[0].message(key.Project, book.Project)
	return claimed, m, err
}
