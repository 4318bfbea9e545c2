package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/question"
)

// A Question is the API's view of one.
type Question question.View

// FindQuestion returns the question with a name or an id.
func FindQuestion(ctx context.Context, c *Client, name string) (*Question, error) {
	q, err := Get[Question](ctx, c, Admin("questions", name))
	if err == nil && q.Definition == nil {
		err = c.foreign()
	}
	return &q, err
}

// A Group is a question with one model, in the terms of the command line.
type Group struct {
	Question string `arg:"" help:"The question's name or id."`
	Model    string `help:"The model, as its replies name it. Needed if several have answered the question, and for one with only shadow answers." placeholder:"MODEL"`
}

// find returns the question, and fills in the model if only one has answered.
func (g *Group) find(ctx context.Context, c *Client) (*Question, error) {
	q, err := FindQuestion(ctx, c, g.Question)
	if err != nil {
		return nil, err
	}
	var models []string
	for _, m := range q.Models {
		models = append(models, m.Served)
	}
	slices.Sort(models)
	models = slices.Compact(models)
	switch {
	case g.Model != "":
	case len(models) == 0:
		return nil, fmt.Errorf("no model has answered %q; send it traffic, or use `trimset import`", g.Question)
	case len(models) > 1:
		return nil, fmt.Errorf("%d models have answered %q; give --model, as one of %q", len(models), g.Question, models[:min(len(models), 10)])
	default:
		g.Model = models[0]
	}
	return q, nil
}

// Rollback makes the previously active policy active, and returns its view.
func (g *Group) Rollback(ctx context.Context, c *Client, reason string) (json.RawMessage, error) {
	q, err := g.find(ctx, c)
	if err != nil {
		return nil, err
	}
	return Post[json.RawMessage](ctx, c, q.path("rollback"), map[string]string{"model_served": g.Model, "reason": reason})
}

// path goes by the id, since a name can move between two requests.
func (q *Question) path(rest ...string) string {
	return Admin(append([]string{"questions", q.Definition.ID()}, rest...)...)
}
