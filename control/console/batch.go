package console

import (
	"errors"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
)

type batchesPage struct {
	page.List[batch.Batch]
	Keys map[uuid.UUID]string
}

func (c *Console) showBatches(v *pageRequest) (any, error) {
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	batches, errBatches := c.Batches.List(v.ctx, v.project(), r)
	keys, errKeys := c.keyNames(v)
	return batchesPage{List: batches, Keys: keys}, errors.Join(errBatches, errKeys)
}

type batchPage struct {
	batch.Batch
	Working   bool
	Left      *batch.Counts // nil unless it is withdrawn and still has rows
	Policies  []policy.Dependent
	Questions map[string]string // names, by id
	Keys      map[uuid.UUID]string
}

func (c *Console) showBatch(v *pageRequest) (any, error) {
	id, err := strict.ParseID(v.param("id"))
	if err != nil {
		return nil, err
	}
	var p batchPage
	done, working, err := c.await(v)
	switch {
	case err != nil, working:
		return batchPage{Working: working}, err
	case done != nil:
		return redirect(v.With("done", "withdrawn")), nil
	}
	p.Batch, err = c.Batches.Find(v.ctx, v.project(), id.String())
	if err != nil {
		return nil, err
	}
	var errLeft, errPolicies, errNames, errKeys error
	p.Left, errLeft = c.Batches.Left(v.ctx, v.project(), p.Batch)
	p.Policies, errPolicies = c.Policies.RestingOn(v.ctx, v.project(), id)
	var questions []string
	for _, d := range p.Policies {
		questions = append(questions, d.QuestionID)
	}
	p.Questions, errNames = c.Questions.Names(v.ctx, v.project(), questions)
	p.Keys, errKeys = c.keyNames(v)
	return p, errors.Join(errLeft, errPolicies, errNames, errKeys)
}

func (c *Console) withdraw(v *pageRequest) (string, error) {
	id, err := strict.ParseID(v.param("id"))
	if err != nil {
		return "", err
	}
	j, err := c.Batches.Withdraw(v.ctx, v.Actor, id.String(), batch.WithdrawRequest{Reason: v.field("reason")})
	return v.awaiting(j), relabel(err, reasonForm)
}
