package evaluator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

// leastStoredPercent of a sample need a state for those to stand for it.
const leastStoredPercent = 95

// readHistory takes the examples from a sample of live calls, from the first whose state is stored.
func (r *run) readHistory(ctx context.Context) error {
	source, model, err := r.findSample(ctx)
	if err != nil {
		return err
	}
	r.api.Progress.Show("Reading the sample")
	var p pile
	var sampled, stateless int
	filters := map[string]string{"model_served": model, "limit": strconv.Itoa(r.Limit)}
	err = client.Stream(ctx, r.api, client.Admin("questions", source.ID, "examples"), filters, func(line []byte) error {
		var x eval.Example
		if err := json.Unmarshal(line, &x); err != nil {
			return err
		}
		sampled++
		if x.State != nil && string(x.State) != "null" {
			return r.addDecision(&p, x)
		}
		if len(p.examples) > 0 {
			stateless++
		}
		return nil
	})
	switch n := len(p.examples); {
	case err != nil:
		return err
	case sampled == 0:
		return fmt.Errorf("the sample of %q has no live decision yet; `trimset questions coverage %s` shows what is mature and labelled", model, source.ID)
	case n == 0:
		return fmt.Errorf("none of the %d decisions in the sample has its state stored; set the project's privacy.store_raw_state=true for later calls, or give a file", sampled)
	case 100*n < leastStoredPercent*(n+stateless):
		return fmt.Errorf("only %d of %d decisions in the sample have their whole state stored, and those need not stand for the others; give a file", n, n+stateless)
	case stateless > 0:
		r.warn("%d decisions were left out, since their whole state is not stored. A guarantee assumes that they are like the others.", stateless)
	}
	r.take(&p)
	return nil
}

// addDecision keeps a repeat, since the gate meets those too.
func (r *run) addDecision(p *pile, x eval.Example) error {
	if !x.Label.IsZero() && !store.Fits(x.Label, r.subject.Question) {
		return fmt.Errorf("the sample has the label %.40s, which is no answer to the new question", x.Label.JSON())
	}
	e, twin, err := p.twin(x, 0)
	if err != nil {
		return err
	}
	if twin != nil {
		e.Repeat = twin.Repeat + 1
	}
	return p.add(e)
}

// findSample returns the wording and the model that live calls have had under the name.
func (r *run) findSample(ctx context.Context) (q *client.Question, model string, err error) {
	// An earlier run has made its own wording the newest under a name with no pin.
	q = r.subject.named
	for q != nil && len(liveModels(q)) == 0 && q.PreviousID != nil {
		if q, err = r.find(ctx, *q.PreviousID); err != nil {
			return nil, "", err
		}
	}
	if q == nil {
		return nil, "", fmt.Errorf("the gateway has no question %q; name the one whose calls to take with --question", r.subject.Name)
	}
	switch models := liveModels(q); {
	case q.Type != r.subject.Question.Type():
		return nil, "", fmt.Errorf("the labels of a %s question are no answers to a %s question", q.Type, r.subject.Question.Type())
	case len(models) == 0:
		return nil, "", errors.New("no live call has asked the question; give a file of examples")
	case r.SampleOf == "" && len(models) > 1, r.SampleOf != "" && !slices.Contains(models, r.SampleOf):
		return nil, "", fmt.Errorf("give --sample-of, as one of the models that have answered live calls: %q", models)
	default:
		return q, cmp.Or(r.SampleOf, models[0]), nil
	}
}

func liveModels(q *client.Question) []string { return (*question.View)(q).LiveModels() }
