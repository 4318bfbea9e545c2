package console

import (
	"slices"
	"time"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
)

// stepsShown is more than a list's length, so that most sessions are on one page.
const stepsShown = 200

// A stepsPage is the end of a caller's session, or what came before a cursor.
type stepsPage struct {
	Session             string
	Steps               []step // oldest first
	Earlier             *string
	Decisions, Failures int
}

type step struct {
	decision.Step
	At    time.Time
	After time.Duration // the step above it
}

func (c *Console) showSteps(v *pageRequest) (any, error) {
	// Spaces around a session's name are part of it.
	p := stepsPage{Session: string(v.http.QueryArgs().Peek("name"))}
	if p.Session == "" {
		return redirect(root + "/decisions"), nil
	}
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	found, err := c.Decisions.Session(v.ctx, v.project(), p.Session, page.Request{After: r.After, Limit: stepsShown})
	p.Earlier = found.NextCursor
	for _, s := range slices.Backward(found.Items) {
		next := step{Step: s}
		if s.Failure != nil {
			next.At = s.Failure.TS
			p.Failures++
		} else {
			next.At = s.Decision.TS
			p.Decisions++
		}
		if n := len(p.Steps); n > 0 {
			next.After = next.At.Sub(p.Steps[n-1].At).Round(time.Millisecond)
		}
		p.Steps = append(p.Steps, next)
	}
	return p, err
}
