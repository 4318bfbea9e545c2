package eval

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

const (
	// keepTime is how long answers that were paid for wait for the database.
	keepTime  = 15 * time.Second
	keepPause = 500 * time.Millisecond
)

// A servedModel is the name that a line's last answer had. An import keeps no requested model, so only this leads to its rows.
type servedModel struct {
	Schema    string `json:"schema"`
	Requested string `json:"model_requested"`
	Name      string `json:"model_served"`
}

func (l line) key() db.Key {
	about := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", l.to.Upstream, l.to.Revision, l.to.Path, l.to.Model))
	return db.Key{Kind: store.ServedModelKind, Project: l.project, ID: fmt.Sprintf("%x", about[:16])}
}

// decisionID is that of the answer to example i by a model, or of a repeat of it. It ends in the mark of the project's key.
func (e *evaluation) decisionID(i int, served string, repeat uint32) uuid.UUID {
	const version = 8
	s := e.subjects[i]
	id := uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "eval1 %s %q %x %d", s.question, served, s.state, repeat), version)
	copy(id[len(id)-len(e.keyMark):], e.keyMark)
	return id
}

// checkKey refuses to add to answers whose states were hashed under another secret, since those could not be told from new ones.
func (e *evaluation) checkKey(ctx context.Context) error {
	batchID, err := store.New(e.DB).BatchOfOtherIDs(ctx, e.from.Project, e.Question.ID(), hex.EncodeToString(e.keyMark))
	if err == nil && batchID != uuid.Nil {
		return problem.IllegalTransition.Errorf("the batch %s was evaluated before the secret changed, so its examples would count twice; withdraw it first", batchID)
	}
	return err
}

// recall fills in the results of the examples whose answers are stored. A repeat has that of its state's first.
func (e *evaluation) recall(ctx context.Context) error {
	var last servedModel
	if _, err := e.DB.Read(ctx, e.line.key(), &last); err != nil || last.Name == "" {
		return err
	}
	e.served = last.Name
	var ids []uuid.UUID
	for i := range e.subjects {
		ids = append(ids, e.decisionID(i, e.served, e.Examples[i].Repeat), e.decisionID(i, e.served, 0))
	}
	answers, labels, err := e.lookUp(ctx, e.served, slices.Compact(ids))
	if err != nil {
		return err
	}
	for i, x := range e.Examples {
		id, result := e.decisionID(i, e.served, x.Repeat), &e.reply.Results[i]
		if own := answers[id]; own != nil {
			result.Answer, result.Done = own, x.Label.IsZero() || labels[id] == x.Label.JSON()
		} else if first := answers[e.decisionID(i, e.served, 0)]; first != nil {
			result.Answer = &Answer{DecisionID: id, ModelServed: e.served, Probabilities: first.Probabilities}
			e.fresh[i] = &row.Call{ModelServed: e.served, Decisions: []row.Decision{{Probabilities: first.Probabilities}}}
		}
	}
	return nil
}

func (e *evaluation) lookUp(ctx context.Context, served string, ids []uuid.UUID) (map[uuid.UUID]*Answer, map[uuid.UUID]string, error) {
	tables := store.New(e.DB)
	found, err := tables.ImportsByID(ctx, store.Group{Project: e.from.Project, Question: e.Question, Model: served}, ids)
	if err != nil || len(found) == 0 {
		return nil, nil, err
	}
	answers := make(map[uuid.UUID]*Answer, len(found))
	for _, d := range found {
		answers[d.DecisionID] = &Answer{d.DecisionID, served, d.Probabilities, d.LatencyMS, d.CostUSD}
	}
	labels, err := tables.ExampleLabels(ctx, e.from.Project, ids)
	return answers, labels, err
}

// keep stores the new answers and labels of the subjects that the request holds. It waits out a short outage.
func (e *evaluation) keep(ctx context.Context, mine map[subject]bool, renamed bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTime)
	defer cancel()
	now := time.Now().UTC().Truncate(time.Microsecond)
	for {
		var err error
		if renamed {
			err = e.rename(ctx)
		}
		if err == nil {
			renamed = false
			err = e.insert(ctx, mine, now)
		}
		if err == nil || !db.Unavailable(err) || !job.Sleep(ctx, keepPause) {
			return err
		}
	}
}

// rename notes the model's new name, and drops the answer that brought it if that is stored already.
func (e *evaluation) rename(ctx context.Context) error {
	_, err := db.Update(ctx, e.DB, e.line.key(), func(m *servedModel, _ bool) error {
		*m = servedModel{store.ServedModelKind + "/1", e.Model, e.served}
		return nil
	})
	if err != nil {
		return err
	}
	for i, call := range e.fresh {
		if call.ModelServed != e.served {
			continue
		}
		id, x := e.decisionID(i, e.served, 0), &e.Examples[i]
		answers, labels, err := e.lookUp(ctx, e.served, []uuid.UUID{id})
		if err != nil {
			return err
		}
		if answers[id] != nil {
			e.reply.Results[i] = Result{Paid: true, Answer: answers[id], Done: x.Label.IsZero() || labels[id] == x.Label.JSON()}
			delete(e.fresh, i)
		}
	}
	return nil
}

// insert may be repeated with the same time. The labels go first, so that no sample has an answer without its own.
func (e *evaluation) insert(ctx context.Context, mine map[subject]bool, now time.Time) error {
	var calls []row.Call
	var labels []store.NewOutcome
	var finished []*Result
	for i, x := range e.Examples {
		result := &e.reply.Results[i]
		if result.Done || !mine[e.subjects[i]] || result.Answer == nil && e.fresh[i] == nil {
			continue
		}
		if call := e.fresh[i]; call != nil {
			result.Answer = e.complete(i, call, now)
			calls = append(calls, *call)
		}
		if id := result.Answer.DecisionID; !x.Label.IsZero() {
			labels = append(labels, store.NewOutcome{
				// Ids break a tie of times, so a corrected label wins.
				Address: store.Address{DecisionID: id}, ID: fmt.Sprintf("%s%s-%d", store.ExampleOutcomePrefix, id, now.UnixMicro()), Label: x.Label,
				Source: decision.AnswerSource, ObservedAt: store.Undated, KeyID: e.from.KeyID, BatchID: e.BatchID,
			})
		}
		finished = append(finished, result)
	}
	if len(finished) == 0 {
		return nil
	}
	err := e.Tombstones.Insert(ctx, e.from.Project, func(gone tombstone.Filter) error {
		calls = slices.DeleteFunc(calls, func(c row.Call) bool {
			deleted := gone.CoversUndated(&c)
			if deleted {
				labels = slices.DeleteFunc(labels, func(o store.NewOutcome) bool { return o.DecisionID == c.Decisions[0].ID })
			}
			return deleted
		})
		if err := store.New(e.DB).AddOutcomes(ctx, e.from.Project, labels); err != nil {
			return err
		}
		return sink.Insert(ctx, e.DB, calls)
	})
	for _, result := range finished {
		result.Done = err == nil
	}
	return err
}

// complete makes an import of the call that answers example i.
func (e *evaluation) complete(i int, c *row.Call, now time.Time) *Answer {
	x, d := &e.Examples[i], &c.Decisions[0]
	c.Project, c.KeyID, c.RequestID, c.Time = e.from.Project, e.from.KeyID, e.BatchID, now
	c.Format, c.ModelRequested = wire.Direct, store.ImportModel
	c.ExternalRef, c.Session, c.Tags = x.Ref, x.Session, x.allowedTags(e.from.Relay.TagAllowlist)
	c.StateHash = row.Some(e.subjects[i].state)
	c.RawState = nil // A state is found by its request_id, which the rows of a batch share.
	d.ID, d.Question, d.QuestionName = e.decisionID(i, c.ModelServed, x.Repeat), e.Question, e.Name

	a := &Answer{DecisionID: d.ID, ModelServed: c.ModelServed, Probabilities: d.Probabilities}
	if c.LatencyMS.Valid {
		a.LatencyMS = &c.LatencyMS.Value
	}
	if d.CostUSD.Valid {
		a.CostUSD = &d.CostUSD.Value
	}
	return a
}
