package api

import (
	"context"
	"net/http"
	"strconv"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
)

func jobID(r *request) (int64, error) {
	id, err := strconv.ParseInt(r.param("id"), 10, 64)
	if err != nil {
		return 0, problem.NotFound.Errorf("no such job: a job's id is an integer")
	}
	return id, nil
}

func (a *API) getJob(ctx context.Context, r *request, id int64) (any, error) {
	return a.Jobs.Get(ctx, r.Actor.Project, id)
}

// accepted is the reply of a route that has started a job.
func accepted(j job.Job, err error) (reply, error) {
	return reply{status: http.StatusAccepted, location: "/v1/admin/jobs/" + strconv.FormatInt(j.ID, 10), body: j}, err
}
