package console

import (
	"cmp"
	"errors"
	"net/url"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/wire"
)

type queuePage struct {
	Waiting int
	More    bool // than that
}

func (c *Console) showQueue(v *pageRequest) (any, error) {
	const counted = 5000
	waiting, err := c.Review.Waiting(v.ctx, v.project(), v.Query("question"), counted)
	if p, ok := errors.AsType[*problem.Error](err); ok {
		v.Problem, err = p, nil
	}
	return queuePage{min(waiting, counted), waiting > counted}, err
}

// nextItem claims one. Its address carries the lease, which tells apart people who share a key.
func (c *Console) nextItem(v *pageRequest) (string, error) {
	query := url.Values{"question": {v.Query("question")}}
	items, err := c.Review.Claim(v.ctx, v.Actor, review.Request{Question: v.Query("question")})
	if err != nil || len(items) == 0 {
		query.Set("done", "empty")
		return address(root+"/review", query), err
	}
	query.Set("lease", items[0].LeaseUntil.Format(time.RFC3339Nano))
	return address(root+"/review/"+items[0].ID.String(), query), nil
}

type itemPage struct {
	*review.Item
	Answers     []answer
	Open        bool
	Correctable bool
}

func (c *Console) showItem(v *pageRequest) (any, error) {
	h, err := v.handle()
	if err != nil {
		return nil, err
	}
	item, err := c.Review.Get(v.ctx, v.Actor, h.ID, true)
	if err != nil {
		return nil, err
	}
	open := v.Problem == nil && (item.State == review.Queued || item.State == review.Claimed)
	return itemPage{item, answers(item.Definition, item.Probabilities), open, v.Problem == nil && item.CorrectableBy(v.reviewer()) == nil}, nil
}

func (v *pageRequest) handle() (h review.Handle, err error) {
	if until, err := time.Parse(time.RFC3339Nano, v.Query("lease")); err == nil {
		h.LeaseUntil = &until
	}
	h.ID, err = strict.ParseID(v.param("id"))
	return h, err
}

func (v *pageRequest) reviewer() review.Reviewer {
	return review.Reviewer{Actor: v.Actor, Scope: v.Scope}
}

// label returns the option that was typed, or else the answer that was picked.
func (v *pageRequest) label() (label wire.Label, err error) {
	if other := v.field("other"); other != "" {
		return wire.StringLabel(other), nil
	}
	if err := json.Unmarshal([]byte(v.field("label")), &label); err != nil {
		return label, problem.Invalid.Errorf("pick one of the answers")
	}
	return label, nil
}

func (c *Console) label(v *pageRequest) (string, error) {
	label, errLabel := v.label()
	h, errHandle := v.handle()
	if err := cmp.Or(errLabel, errHandle); err != nil {
		return "", err
	}
	if _, err := c.Review.Label(v.ctx, v.reviewer(), h, label); err != nil {
		return "", err
	}
	return c.nextItem(v)
}

// correct acts under no lease, and shows the item again.
func (c *Console) correct(v *pageRequest) (string, error) {
	label, errLabel := v.label()
	id, errID := strict.ParseID(v.param("id"))
	if err := cmp.Or(errLabel, errID); err != nil {
		return "", err
	}
	_, err := c.Review.Label(v.ctx, v.reviewer(), review.Handle{ID: id}, label)
	return address(root+"/review/"+id.String(), url.Values{"question": {v.Query("question")}}), err
}

func (c *Console) skip(v *pageRequest) (string, error) {
	h, err := v.handle()
	if err == nil {
		_, err = c.Review.Skip(v.ctx, v.Actor, h)
	}
	if err != nil {
		return "", err
	}
	return c.nextItem(v)
}

func (c *Console) stop(v *pageRequest) (string, error) {
	h, err := v.handle()
	if err == nil {
		_, err = c.Review.Release(v.ctx, v.Actor, h)
	}
	return address(root+"/review", url.Values{"question": {v.Query("question")}}), err
}
