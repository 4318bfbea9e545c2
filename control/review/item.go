package review

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/sink/locate"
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

// An Item is a decision as a reviewer sees it.
type Item struct {
	ID            uuid.UUID         `json:"item_id"` // that of its decision
	DecisionID    uuid.UUID         `json:"decision_id"`
	QuestionID    string            `json:"question_id"`
	QuestionName  *string           `json:"question_name"`
	Definition    *wire.Question    `json:"definition"` // as it was asked, with its own options
	ModelServed   string            `json:"model_served"`
	Probabilities []float64         `json:"probabilities"` // nil for a refusal
	Tags          map[string]string `json:"tags"`
	ExternalRef   *string           `json:"external_ref"`
	Link          *string           `json:"link"`
	State         State             `json:"state"`
	Audit         bool              `json:"audit"`
	Priority      float64           `json:"priority"` // the highest is handed out first
	LeaseUntil    *time.Time        `json:"lease_until"`
	RawState      json.RawMessage   `json:"raw_state,omitempty"`

	ts       time.Time
	request  uuid.UUID
	standing standing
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
	decisions, err := q.decisions(ctx, ids)
	if len(decisions) == 0 {
		return nil, err
	}
	found, err := q.stand(ctx, decisions)
	if err != nil {
		return nil, err
	}
	return q.complete(ctx, found, decisions)
}

// describe returns the items that a search found, less any that were deleted since.
func (q *queue) describe(ctx context.Context, found []standing) ([]*Item, error) {
	decisions, err := q.decisions(ctx, idsOf(found))
	if err != nil {
		return nil, err
	}
	return q.complete(ctx, found, decisions)
}

func idsOf(found []standing) []uuid.UUID {
	ids := make([]uuid.UUID, len(found))
	for i, s := range found {
		ids[i] = s.ID
	}
	return ids
}

// decisions returns items that hold only what their decisions' rows say.
func (q *queue) decisions(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*Item, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var rows []struct {
		ID            uuid.UUID         `ch:"decision_id"`
		TS            time.Time         `ch:"ts"`
		Request       uuid.UUID         `ch:"request_id"`
		Question      string            `ch:"question_id"`
		Family        string            `ch:"family_id"`
		Name          *string           `ch:"name"`
		Model         string            `ch:"model_served"`
		Probabilities []float64         `ch:"probabilities"`
		Tags          map[string]string `ch:"tags"`
		Ref           *string           `ch:"ref"`
	}
	ctx, where, args := locate.ByID(ctx, q.project, ids)
	err := q.db.Select(ctx, &rows, `
		SELECT decision_id, ts, request_id, question_id, family_id, model_served, probabilities,
			nullIf(CAST(question_name, 'String'), '') AS name, nullIf(external_ref, '') AS ref,
			CAST(mapFromArrays(tag_keys, tag_values), 'Map(String, String)') AS tags
		FROM decision_rows FINAL WHERE `+where+` SETTINGS do_not_merge_across_partitions_select_final = 1`, args...)
	if err != nil {
		return nil, fmt.Errorf("reading the decisions of review items: %w", err)
	}
	items := make(map[uuid.UUID]*Item, len(rows))
	for _, r := range rows {
		item := &Item{
			ID: r.ID, DecisionID: r.ID, QuestionID: r.Question, QuestionName: r.Name, ModelServed: r.Model, Tags: r.Tags,
			ExternalRef: r.Ref, Link: link(q.ruleFor(r.Question, r.Family).LinkTemplate, r.Ref), ts: r.TS, request: r.Request,
		}
		if len(r.Probabilities) > 0 {
			item.Probabilities = r.Probabilities
		}
		items[r.ID] = item
	}
	return items, nil
}

// complete joins standings to their decisions, and adds the definitions.
func (q *queue) complete(ctx context.Context, found []standing, decisions map[uuid.UUID]*Item) ([]*Item, error) {
	items := make([]*Item, 0, len(found))
	var asked []string
	for _, s := range found {
		item := decisions[s.ID]
		if item == nil {
			continue
		}
		item.standing, item.State, item.Audit, item.Priority = s, State(s.State), s.Audit, float64(s.Rank)/rankUnit
		if item.State == Claimed {
			item.LeaseUntil = new(q.claims.Held[s.ID].Until)
		}
		items, asked = append(items, item), append(asked, item.QuestionID)
	}
	slices.Sort(asked)
	definitions, err := q.questions.Definitions(ctx, q.project, slices.Compact(asked))
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		item.Definition = definitions[item.QuestionID]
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
