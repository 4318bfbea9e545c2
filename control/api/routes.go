package api

import "trimset.dev/trimset/proxy/apikey"

// A Route is one operation of the API.
type Route struct {
	Method string
	Path   string       // with parameters in braces
	Scope  apikey.Scope // an admin key may call any route
	handle handler
}

// Routes returns every route.
func (a *API) Routes() []Route {
	return []Route{
		{"POST", "/v1/decisions:log", apikey.Ingest, a.withItems(a.logDecisions)},
		{"POST", "/v1/decisions:actions", apikey.Ingest, a.withItems(a.reportActions)},
		{"POST", "/v1/outcomes", apikey.Ingest, a.withItems(a.addOutcomes)},
		{"GET", "/v1/policies", apikey.Ingest, getBundle},

		{"GET", "/v1/admin/project", apikey.Read, a.getProject},
		{"PATCH", "/v1/admin/project", apikey.Admin, act((*request).body, a.Projects.Patch)},
		{"GET", "/v1/admin/keys", apikey.Admin, withPage(a.listKeys)},
		{"POST", "/v1/admin/keys", apikey.Admin, create(a.Projects.CreateKey)},
		{"DELETE", "/v1/admin/keys/{id}", apikey.Admin, deleteByID(a.Projects.RevokeKey)},
		{"GET", "/v1/admin/audit-log", apikey.Admin, withPage(a.listAudit, "from", "to", "key_id", "action", "target")},
		{"GET", "/v1/admin/jobs/{id}", apikey.Read, with(jobID, a.getJob)},
		{"POST", "/v1/admin/jobs/{id}/cancel", apikey.Admin, act(jobID, a.Jobs.Cancel)},

		{"GET", "/v1/admin/questions", apikey.Read, list(a.Questions.List)},
		{"GET", "/v1/admin/questions/{q}", apikey.Read, getByName("q", a.Questions.Get)},
		{"PATCH", "/v1/admin/questions/{q}", apikey.Admin, withBody(a.patchQuestion)},
		{"GET", "/v1/admin/questions/{q}/coverage", apikey.Read, getByName("q", a.Decisions.Coverage)},
		{"GET", "/v1/admin/questions/{q}/shadow", apikey.Read, patiently(a.getShadow)},

		{"GET", "/v1/admin/questions/{q}/fits", apikey.Read, ofModel(a, a.listFits, "model_served")},
		{"POST", "/v1/admin/questions/{q}/fits", apikey.Admin, startJob("q", a.Learn.StartFit)},
		{"GET", "/v1/admin/fits/{id}", apikey.Read, getByID(a.Learn.Fit)},
		{"POST", "/v1/admin/questions/{q}/simulate", apikey.Read, patiently(withBody(a.simulate))},
		{"POST", "/v1/admin/questions/{q}/compile", apikey.Admin, startJob("q", a.Learn.StartCompile)},
		{"POST", "/v1/admin/questions/{q}/refits", apikey.Admin, startJob("q", a.Learn.StartRefit)},

		{"GET", "/v1/admin/policies", apikey.Read, ofModel(a, a.listPolicies, "question", "model_served", "state")},
		{"POST", "/v1/admin/policies", apikey.Admin, withBody(a.createPolicy)},
		{"GET", "/v1/admin/policies/{id}", apikey.Read, getByID(a.Policies.Get)},
		{"POST", "/v1/admin/policies/{id}/transitions", apikey.Admin, patiently(withBody(a.transitionPolicy))},
		{"GET", "/v1/admin/policies/{id}/diff", apikey.Read, with((*request).id, a.diffPolicy)},
		{"POST", "/v1/admin/questions/{q}/rollback", apikey.Admin, patiently(withBody(a.rollBackPolicy))},

		{"GET", "/v1/admin/decisions", apikey.Read, ofModel(a, a.listDecisions, listFilters...)},
		{"GET", "/v1/admin/decisions/{id}", apikey.Read, with((*request).id, a.getDecision)},
		{"GET", "/v1/admin/failed-calls", apikey.Read, withPage(a.listFailedCalls, callFilters...)},
		{"GET", "/v1/admin/exports/decisions", apikey.Read, a.knownModel(a.export(a.Decisions.Export, exportFilters...))},
		{"POST", "/v1/admin/deletions", apikey.Admin, withBody(a.createDeletion)},

		{"POST", "/v1/batches", apikey.Ingest, create(a.Batches.Open)},
		{"POST", "/v1/batches/{id}/answers", apikey.Ingest, patiently(with((*request).body, a.addAnswers))},
		{"POST", "/v1/batches/{id}/close", apikey.Ingest, act((*request).id, a.Batches.Close)},
		{"GET", "/v1/admin/batches", apikey.Read, list(a.Batches.List)},
		{"GET", "/v1/admin/batches/{batch}", apikey.Read, getByName("batch", a.Batches.Find)},
		{"POST", "/v1/admin/batches/{batch}/withdraw", apikey.Admin, startJob("batch", a.Batches.Withdraw)},
		{"POST", "/v1/admin/questions/{q}/attach", apikey.Admin, patiently(startJob("q", a.Batches.Attach))},
		{"GET", "/v1/admin/exports/imports", apikey.Admin, a.export(a.Batches.Imported, "question", "model_served", "from", "to")},
		{"POST", "/v1/admin/evaluations", apikey.Admin, patiently(with((*request).body, a.evaluate))},
		{"GET", "/v1/admin/questions/{q}/examples", apikey.Admin, patiently(a.exportExamples)},
		{"POST", "/v1/admin/outcomes:latest", apikey.Admin, withBody(a.findLatestOutcomes)},

		{"POST", "/v1/admin/questions/{q}/drift-checks", apikey.Admin, startJob("q", a.Monitor.StartCheck)},
		{"GET", "/v1/admin/drift-reports", apikey.Read, ofModel(a, a.listDriftReports, "question", "model_served", "kind", "triggered")},
		{"GET", "/v1/admin/drift-reports/{id}", apikey.Read, getByID(a.Monitor.Report)},

		{"GET", "/v1/admin/alerts", apikey.Read, withPage(a.listAlerts, "status")},
		{"POST", "/v1/admin/alerts/{id}/acknowledge", apikey.Admin, act((*request).id, a.Alerts.Acknowledge)},
		{"GET", "/v1/admin/alert-rules", apikey.Read, list(a.Alerts.Rules)},
		{"POST", "/v1/admin/alert-rules", apikey.Admin, create(a.Alerts.CreateRule)},
		{"PATCH", "/v1/admin/alert-rules/{id}", apikey.Admin, with((*request).id, a.patchAlertRule)},
		{"DELETE", "/v1/admin/alert-rules/{id}", apikey.Admin, deleteByID(a.Alerts.DeleteRule)},

		{"GET", "/v1/review/items", apikey.Review, withPage(a.listItems, "question", "state", "raw_state")},
		{"GET", "/v1/review/items/{id}", apikey.Review, with((*request).id, a.getItem)},
		{"POST", "/v1/review/claim", apikey.Review, withBody(a.claimItems)},
		{"POST", "/v1/review/items/{id}/label", apikey.Review, withBody(a.labelItem)},
		{"POST", "/v1/review/items/{id}/skip", apikey.Review, act((*request).itemHandle, a.Review.Skip)},
		{"POST", "/v1/review/items/{id}/release", apikey.Review, with((*request).itemHandle, a.releaseItem)},
	}
}
