package review

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A State is how far an item has come.
type State string

// The states.
const (
	Queued  State = "queued"
	Claimed State = "claimed"
	Labeled State = "labeled" // through the queue
	Closed  State = "closed"  // by any other outcome, or by its age
)

var (
	open     = []State{Queued, Claimed}
	anyState = []State{Queued, Claimed, Labeled, Closed}
)

// An Item is a decision as a reviewer sees it.
type Item struct {
	ID            uuid.UUID         `json:"item_id"` // that of its decision
	DecisionID    uuid.UUID         `json:"decision_id"`
	QuestionID    string            `json:"question_id"`
	QuestionName  *string           `json:"question_name"`
	Definition    *wire.Question    `json:"definition"`   // as it was asked, with its own options
	OptionsVary   bool              `json:"options_vary"` // so that a label may be none of them
	ModelServed   string            `json:"model_served"`
	Probabilities []float64         `json:"probabilities"` // nil for a refusal
	Tags          map[string]string `json:"tags"`
	ExternalRef   *string           `json:"external_ref"`
	Link          *string           `json:"link"`
	State         State             `json:"state"`
	Label         wire.Label        `json:"label"` // that it was given through the queue, or null
	Audit         bool              `json:"audit"`
	Priority      float64           `json:"priority"` // the highest is handed out first
	LeaseUntil    *time.Time        `json:"lease_until"`
	HeldBy        *uuid.UUID        `json:"held_by"` // a key's id, like LabeledBy
	LabeledBy     *uuid.UUID        `json:"labeled_by"`
	Hold          Hold              `json:"-"` // zero unless it is claimed
	RawState      json.RawMessage   `json:"raw_state,omitempty"`

	decision *store.Decision
	stored   store.ReviewItem
}

// item returns one item, or a problem if the decision is not in the queue.
func (q *queue) item(ctx context.Context, id uuid.UUID) (*Item, error) {
	items, err := q.items(ctx, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, problem.NotFound.Errorf("this project has no review item %s", id)
	}
	return items[0], nil
}

// items returns the items among ids, in the order of the queue.
func (q *queue) items(ctx context.Context, ids []uuid.UUID) ([]*Item, error) {
	decisions, err := q.store.Decisions(ctx, q.project, ids...)
	if err != nil {
		return nil, err
	}
	records := make([]*wire.Record, len(decisions))
	for i, d := range decisions {
		records[i] = &d.Record
	}
	found, err := q.store.ReviewItems(ctx, q.stored(), records...)
	if err != nil {
		return nil, err
	}
	return q.describe(ctx, found, decisions)
}

func questionsOf(found []store.ReviewItem) []string {
	ids := make([]string, len(found))
	for i, s := range found {
		ids[i] = s.QuestionID
	}
	return ids
}

func idsOf(found []store.ReviewItem) []uuid.UUID {
	ids := make([]uuid.UUID, len(found))
	for i, s := range found {
		ids[i] = s.ID
	}
	return ids
}

// describe joins what was found to its decisions and their definitions. It leaves out any that were deleted since.
func (q *queue) describe(ctx context.Context, found []store.ReviewItem, decisions []*store.Decision) ([]*Item, error) {
	definitions, err := q.store.Definitions(ctx, q.project, questionsOf(found)...)
	if err != nil {
		return nil, err
	}
	byID := make(map[uuid.UUID]*store.Decision, len(decisions))
	for _, d := range decisions {
		byID[d.DecisionID] = d
	}
	items := make([]*Item, 0, len(found))
	for _, s := range found {
		d, ok := byID[s.ID]
		if !ok {
			continue
		}
		item := &Item{
			ID: s.ID, DecisionID: s.ID, QuestionID: d.QuestionID, QuestionName: d.QuestionName, Definition: definitions[d.QuestionID],
			ModelServed: d.ModelServed, Probabilities: d.Probabilities, Tags: d.Tags,
			ExternalRef: d.ExternalRef, Link: link(q.ruleFor(d.QuestionID, d.FamilyID).LinkTemplate, d.ExternalRef),
			State: State(s.State), Label: s.Label, Audit: s.Audit, Priority: s.Priority(), decision: d, stored: s,
		}
		if asked := item.Definition; asked != nil && asked.FamilyID() != "" {
			_, item.OptionsVary = q.rules[asked.FamilyID()]
		}
		if item.State == Claimed {
			item.Hold = q.claims.hold(s.ID)
			item.LeaseUntil, item.HeldBy = &item.Hold.Until, &item.Hold.KeyID
		}
		if item.State == Labeled {
			item.LabeledBy = &item.stored.Reviewer
		}
		items = append(items, item)
	}
	return items, nil
}

// link fills in a template, so that the reference stays one value in a path, a
// query or a fragment. It is nil if there is nothing to fill in.
func link(template, ref *string) *string {
	const placeholder = "{external_ref}"
	switch {
	case template == nil || !strings.Contains(*template, placeholder):
		return template
	case ref == nil:
		return nil
	}
	// PathEscape would leave & and = as they are, and + is a space only in a query.
	return new(strings.ReplaceAll(*template, placeholder, strings.ReplaceAll(url.QueryEscape(*ref), "+", "%20")))
}

const (
	// maxStateBytes is the largest raw state that an item shows.
	maxStateBytes = 1 << 20
	// auditWriters is how many entries one reply adds to the audit log at a time.
	auditWriters = 4
)

func decisionsOf(items []*Item) []*store.Decision {
	decisions := make([]*store.Decision, len(items))
	for i, item := range items {
		decisions[i] = item.decision
	}
	return decisions
}

// reveal gives items their raw states, each once its read is in the audit log.
func (s *Service) reveal(ctx context.Context, a change.Actor, items []*Item) error {
	if len(items) == 0 {
		return nil
	}
	states, err := store.New(s.DB).RawStates(ctx, a.Project, decisionsOf(items), maxStateBytes)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(auditWriters)
	for i, item := range items {
		if states[i] != nil {
			group.Go(func() error {
				err := s.Audit.Record(ctx, change.Change{Actor: a, Action: "raw_state.read", Target: item.DecisionID.String()})
				if err == nil {
					item.RawState = states[i]
				}
				return err
			})
		}
	}
	return group.Wait()
}
