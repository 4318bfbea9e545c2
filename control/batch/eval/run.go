package eval

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

const (
	// askTime is how long a request goes on starting calls. Their answers share one insert.
	askTime = 2 * time.Second
	// callTimeout leaves a request the time to store what it has.
	callTimeout = 35 * time.Second
	listTimeout = 3 * time.Second
	maxListed   = 30
	markBytes   = 3
)

// An evaluation is one request under way.
type evaluation struct {
	*Service
	*Request
	from     Caller
	line     line
	form     *form
	subjects []subject // of each example
	keyMark  []byte    // tells the key of the project's state hashes from another

	served string // the name that the model last answered under, or ""
	reply  Reply
	fresh  map[int]*row.Call // the answers to store, by example
}

func (s *Service) prepare(from Caller, r *Request) (*evaluation, error) {
	to, err := s.destination(from, r)
	if err != nil {
		return nil, err
	}
	e := &evaluation{
		Service: s, Request: r, from: from, line: line{from.Project, to}, fresh: map[int]*row.Call{},
		reply: Reply{Upstream: to.Upstream, Results: make([]Result, len(r.Examples))},
	}
	if e.form, err = r.formFor(to.Format, r.Model); err != nil {
		return nil, err
	}
	null, _ := from.Relay.Hasher.Sum(nil) // That cannot fail.
	e.keyMark = null[:markBytes]
	type occurrence struct {
		subject
		repeat uint32
	}
	seen := map[occurrence]int{}
	var sent wire.Request
	for i, x := range r.Examples {
		if sent.ReadAndHash(to.Format, e.form.with(x.State), from.Relay.Hasher) != nil || !sent.Hashed {
			return nil, problem.At(pointerTo(i)+"/state", "is nested too deeply, or has a number that is out of range")
		}
		o := occurrence{subject{r.Question.ID(), sent.StateHash}, x.Repeat}
		if first, again := seen[o]; again {
			return nil, problem.At(pointerTo(i)+"/state", "is that of example %d too", first)
		}
		seen[o], e.subjects = i, append(e.subjects, o.subject)
	}
	return e, nil
}

// run asks for the answers that are missing, and stores them.
func (e *evaluation) run(ctx context.Context) error {
	mine, release := e.turns.take(e.from.Project, e.subjects)
	defer release()
	if err := e.recall(ctx); err != nil {
		return err
	}
	assumed, started := e.served, time.Now()
	e.reclaim(mine)
	for i := range e.Examples {
		if e.reply.Results[i].Answer != nil || e.fresh[i] != nil || !mine[e.subjects[i]] {
			continue
		}
		if e.Examples[i].Repeat > 0 {
			e.reply.Results[i].Failure = &Failure{http.StatusConflict, "a repeat has no stored answer to copy"}
			continue
		}
		// Under another name, other answers may be stored already.
		if time.Since(started) > askTime || e.turns.wait(e.line) > 0 || !e.ask(i) || e.served != assumed {
			break
		}
	}
	e.reply.WaitMS = (e.turns.wait(e.line) + time.Millisecond - 1).Milliseconds()
	err := e.keep(ctx, mine, e.served != assumed)
	if err != nil {
		e.setAside()
	}
	return err
}

// ask reports whether the model answered example i.
func (e *evaluation) ask(i int) bool {
	call, err := e.Models.Ask(e.from.Relay, e.line.to, e.form.with(e.Examples[i].State), callTimeout)
	if failed, ok := errors.AsType[*proxy.ModelError](err); ok {
		e.turns.rest(e.line, failed.RetryAfter)
		e.reply.Results[i].Failure = &Failure{failed.Status, failed.Detail + e.advice(failed.Status)}
		return false
	}
	e.served, e.fresh[i], e.reply.Results[i].Paid = call.ModelServed, call, true
	return true
}

// advice returns what may be behind a status, as the end of a sentence.
func (e *evaluation) advice(status int) string {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Sprintf("; check TRIMSET_UPSTREAM_%s_KEY on the gateway", strings.ToUpper(e.line.to.Upstream))
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity:
		if models := e.listed(); len(models) > 0 && !slices.Contains(models, e.Model) {
			return fmt.Sprintf("; it lists the models %.100q", models[:min(len(models), maxListed)])
		}
	}
	return ""
}

// listed returns the models that the upstream says it has, in either vendor's words.
func (e *evaluation) listed() (names []string) {
	var list struct{ Data, Models []struct{ ID, Name string } }
	text, err := e.Models.Models(e.line.to.Upstream, listTimeout)
	if err != nil || json.Unmarshal(text, &list) != nil {
		return nil
	}
	for _, m := range list.Data {
		names = append(names, m.ID)
	}
	for _, m := range list.Models {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
