package rig

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/traffic"
)

// Get reads a path with the admin key.
func Get[T any](ctx context.Context, g *Gateway, path string) (reply T, err error) {
	err = g.API(ctx, http.MethodGet, path, nil, &reply)
	return reply, err
}

// Post sends body with the admin key.
func Post[T any](ctx context.Context, g *Gateway, path string, body any) (reply T, err error) {
	err = g.API(ctx, http.MethodPost, path, body, &reply)
	return reply, err
}

// RunJob posts body to a route that starts a job, and waits for its result.
func RunJob[T any](ctx context.Context, g *Gateway, path string, body any) (result T, err error) {
	var job struct {
		ID            int64 `json:"job_id"`
		Status, Error string
		Result        T
	}
	if err := g.API(ctx, http.MethodPost, path, body, &job); err != nil {
		return result, err
	}
	err = Until(ctx, time.Hour, "a job to end", func() (bool, error) {
		err := g.API(ctx, http.MethodGet, fmt.Sprint("/v1/admin/jobs/", job.ID), nil, &job)
		return job.Status != "queued" && job.Status != "running", err
	})
	if err == nil && job.Status != "succeeded" {
		err = fmt.Errorf("job %d failed: %s", job.ID, job.Error)
	}
	return job.Result, err
}

// Compile returns the view of a new draft.
func (g *Gateway) Compile(ctx context.Context, question, model string, target traffic.Target) (json.RawMessage, error) {
	return g.learn(ctx, question+"/compile", map[string]any{"model_served": model, "target": target})
}

// Refit returns the view of a new policy for the question's own target, or null if it would be no better.
func (g *Gateway) Refit(ctx context.Context, question, model string) (json.RawMessage, error) {
	return g.learn(ctx, question+"/refits", map[string]any{"model_served": model})
}

func (g *Gateway) learn(ctx context.Context, path string, body any) (json.RawMessage, error) {
	result, err := RunJob[map[string]any](ctx, g, "/v1/admin/questions/"+path, body)
	switch {
	case err != nil:
		return nil, err
	case result["unchanged"] != nil:
		return json.RawMessage("null"), nil
	case result["policy_id"] == nil:
		return nil, fmt.Errorf("there is no policy: %v", result)
	}
	return Get[json.RawMessage](ctx, g, fmt.Sprint("/v1/admin/policies/", result["policy_id"]))
}

// Enact takes a draft to active, and returns its view then.
func (g *Gateway) Enact(ctx context.Context, view json.RawMessage) (_ json.RawMessage, err error) {
	var draft struct {
		Policy struct {
			ID string `json:"policy_id"`
		}
	}
	if err := json.Unmarshal(view, &draft); err != nil {
		return nil, err
	}
	for _, action := range []string{"submit", "approve", "activate"} {
		view, err = Post[json.RawMessage](ctx, g, "/v1/admin/policies/"+draft.Policy.ID+"/transitions", map[string]string{"action": action})
		if err != nil {
			return nil, err
		}
	}
	return view, nil
}
