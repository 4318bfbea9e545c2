package rig

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"trimset.dev/trimset/control/policy"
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
func (g *Gateway) Compile(ctx context.Context, question, model string, target any) (policy.View, error) {
	return g.learn(ctx, question+"/compile", map[string]any{"model_served": model, "target": target})
}

// Refit returns the view of a new policy for the question's own target, or a zero one if it would be no better.
func (g *Gateway) Refit(ctx context.Context, question, model string) (policy.View, error) {
	return g.learn(ctx, question+"/refits", map[string]any{"model_served": model})
}

func (g *Gateway) learn(ctx context.Context, path string, body any) (policy.View, error) {
	result, err := RunJob[map[string]any](ctx, g, "/v1/admin/questions/"+path, body)
	switch {
	case err != nil:
		return policy.View{}, err
	case result["unchanged"] != nil:
		return policy.View{}, nil
	case result["policy_id"] == nil:
		return policy.View{}, fmt.Errorf("there is no policy: %v", result)
	}
	return Get[policy.View](ctx, g, fmt.Sprint("/v1/admin/policies/", result["policy_id"]))
}

// Enact takes a draft to active, and returns its view then.
func (g *Gateway) Enact(ctx context.Context, view policy.View) (_ policy.View, err error) {
	for _, action := range []string{"submit", "approve", "activate"} {
		view, err = Post[policy.View](ctx, g, "/v1/admin/policies/"+view.Policy.PolicyID.String()+"/transitions", policy.Transition{Action: action})
		if err != nil {
			break
		}
	}
	return view, err
}
