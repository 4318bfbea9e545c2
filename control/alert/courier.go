package alert

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
)

const (
	// lease outlasts a claim, a try and the record of it. If a gateway dies in
	// between, another sends the notice again under the same id.
	lease = channel.Timeout + 4*storeTimeout
	// maxDoublings makes the longest pause 16 polls.
	maxDoublings = 4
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
			job.Sleep(ctx, c.pause(failures))
			break
		}
	}
}

func (c *courier) pause(failures int) time.Duration {
	return c.poll() << min(failures-1, maxDoublings)
}

// deliver sends a thread's next notice, or returns errNothingToDo.
func (c *courier) deliver(ctx context.Context, key db.Key) error {
	claimed, m, err := c.claim(ctx, key)
	if err != nil {
		return err
	}
	failure := c.channel.Send(ctx, m)

	// Even during a stop, or the notice would go again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	_, err = db.Update(ctx, c.DB, key, func(t *thread, _ bool) error {
		o, n, now := t.Outboxes[c.channel.Name], claimed.Queue[0], c.now()
		if o == nil {
			return errNothingToDo
		}
		var rest time.Time
		if failure == nil {
			o.sent(n, now)
		} else {
			rest = now.Add(c.pause(n.Tries))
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
