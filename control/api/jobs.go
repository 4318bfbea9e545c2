package api

import (
	"context"
	"net/http"
	"strconv"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) jobRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/jobs/{id}", apikey.Admin, a.getJob},
		{"POST", "/v1/admin/jobs/{id}/cancel", apikey.Admin, a.cancelJob},
	}
}

func jobID(r *request) (int64, error) {
	id, err := strconv.ParseInt(r.param("id"), 10, 64)
	if err != nil {
		return 0, problem.NotFound.Errorf("no such job: a job's id is an integer")
	}
	return id, nil
}

func (a *API) getJob(ctx context.Context, r *request) (any, error) {
	id, err := jobID(r)
	if err != nil {
		return nil, err
	}
	return a.Jobs.Get(ctx, r.Actor.Project, id)
}

func (a *API) cancelJob(ctx context.Context, r *request) (any, error) {
	id, err := jobID(r)
	if err != nil {
		return nil, err
	}
	return a.Jobs.Cancel(ctx, r.Actor, id)
}

// accepted is the reply of a route that has started a job.
func accepted(j job.Job) reply {
	return reply{status: http.StatusAccepted, location: "/v1/admin/jobs/" + strconv.FormatInt(j.ID, 10), body: j}
}
