package console

import (
	"errors"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/page"
)

type batchesPage struct {
	page.List[batch.Batch]
	Keys    map[uuid.UUID]string
	Working bool
}

func (c *Console) showBatches(v *pageRequest) (any, error) {
	done, working, err := c.await(v)
	switch {
	case err != nil, working:
		return batchesPage{Working: working}, err
	case done != nil:
		return redirect(v.With("done", "withdrawn")), nil
	}
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	batches, errBatches := c.Batches.List(v.ctx, v.project(), r)
	keys, errKeys := c.keyNames(v)
	return batchesPage{List: batches, Keys: keys}, errors.Join(errBatches, errKeys)
}

func (c *Console) withdraw(v *pageRequest) (string, error) {
	j, err := c.Batches.Withdraw(v.ctx, v.Actor, v.field("batch"), batch.WithdrawRequest{Reason: v.field("reason")})
	return v.awaiting(j), relabel(err, reasonForm)
}
