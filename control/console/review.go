package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/wire"
)

type queuePage struct {
	Waiting int
	More    bool // than that
	Free    bool // there is one that Start would give
	Held    []hold
}

// A hold is someone else's claim on an item.
type hold struct {
	review.Hold
	Holder  string
	MayFree bool
}

// Lease names the claim, so that freeing it ends no later one.
func (h hold) Lease() string { return h.Until.Format(time.RFC3339Nano) }

func (v *pageRequest) holdOf(h review.Hold, keys map[uuid.UUID]string) hold {
	holder := keys[h.KeyID]
	if h.KeyID == v.Actor.KeyID {
		holder = "another session of your key"
	}
	return hold{h, holder, v.reviewer().MayFree(h)}
}

func (c *Console) showQueue(v *pageRequest) (any, error) {
	const counted = 5000
	backlog, err := c.Review.Backlog(v.ctx, v.project(), v.Query("question"), counted)
	if p, ok := errors.AsType[*problem.Error](err); ok {
		v.Problem, err = p, nil
	}
	others := slices.DeleteFunc(backlog.Held, func(h review.Hold) bool { return h.Session == v.session })
	p := queuePage{Waiting: min(backlog.Waiting, counted), More: backlog.Waiting > counted, Free: backlog.Waiting > len(others)}
	if err != nil || len(others) == 0 {
		return p, err
	}
	keys, err := c.keyNames(v)
	for _, h := range others[:min(len(others), pageSize)] {
		p.Held = append(p.Held, v.holdOf(h, keys))
	}
	return p, err
}

// nextItem goes back to the session's own item, or else claims one. Its address
// carries the lease, so that a page which has been left for long cannot act under a later one.
func (c *Console) nextItem(v *pageRequest) (string, error) {
	query := url.Values{"question": {v.Query("question")}}
	item, err := c.Review.Next(v.ctx, v.Actor, v.Query("question"), v.session)
	if item == nil {
		return address(root+"/review", query), err
	}
	query.Set("lease", item.LeaseUntil.Format(time.RFC3339Nano))
	return address(root+"/review/"+item.ID.String(), query), nil
}

type itemPage struct {
	*review.Item
	Answers     []answer
	Open        bool
	Correctable bool
	Other       *hold
	Labeler     string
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
	mine := item.State == review.Claimed && item.Hold.KeyID == v.Actor.KeyID && item.Hold.Session == v.session
	if mine && v.http.IsGet() && (h.LeaseUntil == nil || !h.LeaseUntil.Equal(item.Hold.Until)) {
		return redirect(v.With("lease", item.Hold.Until.Format(time.RFC3339Nano))), nil
	}
	p := itemPage{Item: item, Answers: answers(item.Definition, item.Probabilities)}
	p.Open, p.Correctable = v.Problem == nil && (item.State == review.Queued || mine), v.Problem == nil && item.CorrectableBy(v.reviewer()) == nil
	if p.Open {
		return p, nil
	}
	keys, err := c.keyNames(v)
	if item.State == review.Claimed && !mine {
		p.Other = new(v.holdOf(item.Hold, keys))
	}
	if item.LabeledBy != nil {
		p.Labeler = keys[*item.LabeledBy]
	}
	return p, err
}

// free ends the claim that the form names.
func (c *Console) free(v *pageRequest) (string, error) {
	id, errID := strict.ParseID(v.field("item"))
	until, errLease := time.Parse(time.RFC3339Nano, v.field("held_until"))
	if errID != nil || errLease != nil {
		return "", problem.Malformed.Errorf("the form names no claim")
	}
	_, err := c.Review.Free(v.ctx, v.reviewer(), review.Handle{ID: id, LeaseUntil: &until})
	return v.With("lease", "", "done", "freed"), err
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
