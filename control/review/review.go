// Package review is the queue of decisions that wait for a person's label.
//
// Nothing is stored for an item. The queue is a query over decisions and their
// outcomes, so an outcome or a deletion takes effect in it at once. Claims are
// one document for each project, which holds ids and times alone.
//
// An audit's priority is 2 plus its top probability, and an escalation's is 1 less
// that probability. A skip takes 4 off for a day, and a project remembers its last
// 1,000. A search considers the 250,000 items of highest priority. It ranks the
// audits first, in their own table, and reads other decisions only if those do not
// fill the page. Claims that wait on one gateway share a search.
package review

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A Service hands out items and takes their labels.
type Service struct {
	DB   *db.DB
	Jobs *job.Runner

	Questions *question.Service
	Ingest    *decision.Writer
	Audit     *project.AuditLog
	Alerts    *alert.Service
	Log       *zap.Logger

	locks    sync.Map // by project, a *semaphore.Weighted that is held while its claims are being changed
	searches singleflight.Group
}

// Register adds the check of capacity to Jobs.
func (s *Service) Register() { s.Jobs.Every("review", time.Minute, s.tend) }

// A Filter picks items. A zero member picks all.
type Filter struct {
	Question string // a name or an id; a family covers its members
	State    State
}

// List returns a page of items, in the order in which they are handed out. With
// rawStates, a page that shows any is cut to the size of the largest claim.
func (s *Service) List(ctx context.Context, a change.Actor, f Filter, rawStates bool, r page.Request) (list page.List[*Item], err error) {
	states := anyState
	if f.State != "" {
		states = []State{f.State}
	}
	if !slices.Contains(anyState, states[0]) {
		return list, problem.Malformed.Errorf("state must be queued, claimed, labeled or closed")
	}
	q, err := s.queue(ctx, a.Project, f.Question)
	if err != nil {
		return list, err
	}
	found, err := q.search(ctx, states, r.After, r.Limit+1)
	if err != nil {
		return list, err
	}
	cut := page.Of(found, r, position)
	sizes, err := q.store.DefinitionSizes(ctx, a.Project, questionsOf(cut.Items))
	if err != nil {
		return list, err
	}
	cut.Fit(func(i int) uint64 { return sizes[cut.Items[i].QuestionID] }, position)
	list.NextCursor = cut.NextCursor
	decisions, err := q.store.Decisions(ctx, a.Project, idsOf(cut.Items)...)
	if err != nil {
		return list, err
	}
	list.Items, err = q.describe(ctx, cut.Items, decisions)
	if err != nil || !rawStates {
		return list, err
	}
	stateSizes, err := q.store.RawStateSizes(ctx, a.Project, decisionsOf(list.Items))
	if err != nil {
		return list, err
	}
	itemPosition := func(i *Item) page.Position { return position(i.stored) }
	if slices.ContainsFunc(stateSizes, func(size uint64) bool { return size > 0 }) {
		short := page.Of(list.Items, page.Request{Limit: maxCount}, itemPosition)
		list.Items, list.NextCursor = short.Items, cmp.Or(short.NextCursor, list.NextCursor)
	}
	list.Fit(func(i int) uint64 { return sizes[list.Items[i].QuestionID] + min(stateSizes[i], maxStateBytes) }, itemPosition)
	return list, s.reveal(ctx, a, list.Items)
}

// Get returns an item, with its raw state if that is asked for and stored.
func (s *Service) Get(ctx context.Context, a change.Actor, id uuid.UUID, rawState bool) (*Item, error) {
	q, err := s.queue(ctx, a.Project, "")
	if err != nil {
		return nil, err
	}
	item, err := q.item(ctx, id)
	if err != nil || !rawState {
		return item, err
	}
	return item, s.reveal(ctx, a, []*Item{item})
}

// StateOf returns the state of a decision's item, or nil if it has none.
func (s *Service) StateOf(ctx context.Context, project uuid.UUID, r *wire.Record) (*string, error) {
	if !r.Audit && *cmp.Or(r.ActionTaken, r.Verdict, new("")) != string(gate.Escalate) {
		return nil, nil
	}
	q, err := s.queue(ctx, project, "")
	if err != nil || !r.Audit && !q.takesEscalations() {
		return nil, err
	}
	items, err := q.store.ReviewItems(ctx, q.stored(), r)
	if len(items) == 0 {
		return nil, err
	}
	return &items[0].State, nil
}
