package api

import (
	"cmp"
	"context"
	"strconv"

	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/internal/services"
)

func (r *request) evalCaller() eval.Caller {
	return eval.Caller{Actor: r.Actor, Relay: r.Relay(), Upstreams: r.Upstreams()}
}

func (a *API) evaluate(ctx context.Context, r *request, body []byte) (any, error) {
	if a.DatabaseDisk.Full() { // An answer would be paid for and lost.
		return nil, services.ErrDiskFull
	}
	return a.Eval.Evaluate(ctx, r.evalCaller(), body)
}

func (a *API) exportExamples(ctx context.Context, r *request) (any, error) {
	if err := r.only("this export", []string{"model_served", "limit"}); err != nil {
		return nil, err
	}
	limit, _ := strconv.Atoi(cmp.Or(r.query("limit"), "5000")) // What is no number is out of range.
	lines, err := a.Eval.History(ctx, r.evalCaller(), r.param("q"), r.query("model_served"), limit)
	return stream{lines: lines, log: a.Log}, err
}
