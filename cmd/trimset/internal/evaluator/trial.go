package evaluator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch/eval"
)

// maxRequestBytes leaves room for what is around the question and the examples.
const maxRequestBytes = 1<<20 - 4<<10

var errNoRoom = errors.New("the question and a state together are over 1 MB, which is the most that the gateway takes")

// A trial is one model's part of a run.
type trial struct {
	model, upstream string
	results         []eval.Result // of each example
	paid            int
	stopped         string // why the model was given up on, if it was
}

func (t *trial) String() string {
	if t.model == "" {
		return "the upstream " + t.upstream
	}
	return t.model
}

func (t *trial) done() (n int) {
	for _, result := range t.results {
		if result.Done {
			n++
		}
	}
	return n
}

// fitting returns how many of the first n among some examples a request has room for.
func (r *run) fitting(places []int, n int) int {
	room := maxRequestBytes - len(r.subject.Question.Definition()) - len(r.subject.Template)
	for i, place := range places[:min(n, len(places))] {
		room -= r.examples[place].size
		if room < 0 {
			return i
		}
	}
	return min(n, len(places))
}

// send is safe for concurrent use. With no batch, the gateway only looks.
func (r *run) send(ctx context.Context, t *trial, batchID uuid.UUID, places []int) (eval.Reply, error) {
	request := eval.Request{BatchID: batchID, Upstream: t.upstream, Path: r.Path, Model: t.model, Wording: r.subject.Wording}
	for _, place := range places {
		request.Examples = append(request.Examples, r.examples[place].Example)
	}
	reply, err := post[eval.Reply](ctx, r.api, client.Admin("evaluations"), request)
	if err == nil && len(reply.Results) != len(places) {
		err = fmt.Errorf("the gateway gave %d results for %d examples; check TRIMSET_URL", len(reply.Results), len(places))
	}
	return reply, err
}

// recall has the gateway check every example for a model, and say which it has answers to.
func (r *run) recall(ctx context.Context, t *trial) error {
	left := make([]int, len(r.examples))
	for i := range left {
		left[i] = i
	}
	for len(left) > 0 {
		r.api.Progress.Show("Looking for stored answers: %d examples to go", len(left))
		n := r.fitting(left, eval.MaxExamples)
		if n == 0 {
			return errNoRoom
		}
		reply, err := r.send(ctx, t, uuid.Nil, left[:n])
		if err != nil {
			return err
		}
		copy(t.results[left[0]:], reply.Results)
		t.upstream, left = cmp.Or(reply.Upstream, t.upstream), left[n:]
	}
	return nil
}
