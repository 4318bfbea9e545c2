package job

import (
	"context"
	"time"

	"trimset.dev/trimset/sink/db"
)

// Progress is how the work of all gateways and projects stands.
type Progress struct {
	Succeeded map[string]time.Time // when each periodic task last did; zero if never
	Oldest    time.Time            // when the oldest unfinished job was accepted; zero if there is none
}

// Progress reads it from the database. The Runner need not be running.
func (r *Runner) Progress(ctx context.Context) (Progress, error) {
	docs, err := r.DB.All(ctx, scheduleKind)
	schedules, err := db.DecodeAll[schedule](docs, err)
	if err != nil {
		return Progress{}, err
	}
	queues, err := db.DecodeAll[queue](r.DB.All(ctx, queueKind))
	if err != nil {
		return Progress{}, err
	}
	p := Progress{Succeeded: map[string]time.Time{}}
	for i, s := range schedules {
		p.Succeeded[docs[i].ID] = s.SucceededAt
	}
	for _, q := range queues {
		for _, e := range q.Jobs {
			if p.Oldest.IsZero() || e.CreatedAt.Before(p.Oldest) {
				p.Oldest = e.CreatedAt
			}
		}
	}
	return p, nil
}
