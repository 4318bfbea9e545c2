package batch

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const attachJob = "attachment"

// An AttachRequest says that the rows imported under a question made from a file are answers to another.
type AttachRequest struct {
	To          string `json:"to"`                     // a name or an id
	ModelServed string `json:"model_served,omitempty"` // in place of the one that they were imported under
}

// An Attachment is the result of the job, and its parameters.
type Attachment struct {
	From      string   `json:"from"`
	To        string   `json:"question_id"`
	Models    []string `json:"models"`
	Decisions uint64   `json:"decisions"`
	Renamed   bool     `json:"model_renamed"`
}

// Attach starts the job that moves a question's imports, with their labels, to another question. They stay
// in their batches. No policy or setting goes with them: a guarantee is compiled for the question that it gates.
func (s *Service) Attach(ctx context.Context, a change.Actor, ref string, r AttachRequest) (job.Job, error) {
	if r.To == "" {
		return job.Job{}, problem.At("/to", "is required")
	}
	if err := strict.Line("/model_served", r.ModelServed, 0, wire.MaxModelLen); err != nil {
		return job.Job{}, err
	}
	from, to, err := s.ends(ctx, a.Project, ref, r.To)
	if err != nil {
		return job.Job{}, err
	}
	if r.ModelServed != "" {
		if err := s.Questions.CheckModel(ctx, a.Project, to.Question, r.ModelServed); err != nil {
			return job.Job{}, err
		}
	}
	plan, err := s.PlanAttachment(ctx, a.Project, from.Question, to.Question, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	return s.Jobs.Submit(ctx, a, "question.attach", attachJob, plan)
}

// ends returns the two questions of an attachment, if answers to the first can stand for answers to the second.
func (s *Service) ends(ctx context.Context, project uuid.UUID, fromRef, toRef string) (from, to question.Found, err error) {
	if from, err = s.Questions.Find(ctx, project, fromRef); err != nil {
		return from, to, err
	}
	if to, err = s.Questions.Find(ctx, project, toRef); err != nil {
		return from, to, err
	}
	seen, err := store.New(s.DB).Sightings(ctx, project, from.Question)
	if err != nil {
		return from, to, err
	}
	live := func(s store.Sighting) bool { return s.ModelRequested != store.ImportModel }
	_, alike := dataset.Correspond(from.Question, to.Question)
	switch id := from.Question.ID(); {
	case id == to.Question.ID():
		err = problem.Invalid.Errorf("both are the question %s; give each by its id", id)
	case !dataset.IsMade(from.Question) || slices.ContainsFunc(seen[id], live):
		err = problem.Invalid.Errorf("the question %s was not made from a file, and answers to one wording certify no other", id)
	case !alike:
		err = problem.Invalid.Errorf("the two questions must have the same type, and the same options or levels")
	}
	return from, to, err
}

// PlanAttachment returns what would move, or a problem if nothing would or a row might then count twice.
func (s *Service) PlanAttachment(ctx context.Context, project uuid.UUID, from, to *wire.Question, model string) (Attachment, error) {
	plan := Attachment{From: from.ID(), To: to.ID(), Renamed: model != ""}
	counts, err := store.New(s.DB).CountImports(ctx, project, plan.From, plan.To)
	if err != nil {
		return plan, err
	}
	for _, c := range counts {
		if c.QuestionID == plan.From {
			plan.Models, plan.Decisions = append(plan.Models, cmp.Or(model, c.Model)), plan.Decisions+c.Rows
		}
	}
	switch {
	case plan.Decisions == 0:
		return plan, problem.IllegalTransition.Errorf("the question %s has no imported rows: they were attached, withdrawn or deleted", plan.From)
	case plan.Renamed && len(plan.Models) > 1:
		return plan, problem.Invalid.Errorf("the rows are by %d models, which cannot take one name", len(plan.Models))
	case slices.ContainsFunc(counts, func(c store.ImportCount) bool {
		return c.QuestionID == plan.To && slices.Contains(plan.Models, c.Model)
	}):
		return plan, problem.IllegalTransition.Errorf("the question %s has imports by this model already, and the same rows must not count twice; "+
			"import the file under that id, which adds only what is new", plan.To)
	}
	return plan, nil
}

func (s *Service) attach(ctx context.Context, task *job.Task, plan Attachment) (any, error) {
	project, model := task.Actor.Project, ""
	if plan.Renamed {
		model = plan.Models[0]
	}
	from, to, err := s.ends(ctx, project, plan.From, plan.To)
	if err != nil {
		return nil, err
	}
	// The job may have waited. A later attempt would take the rows of an earlier one for another import.
	if task.Progress == nil {
		if _, err := s.PlanAttachment(ctx, project, from.Question, to.Question, model); err != nil {
			return nil, err
		}
		if err := task.Save(ctx, plan); err != nil {
			return nil, err
		}
	}
	places, _ := dataset.Correspond(from.Question, to.Question)
	if err := store.New(s.DB).MoveImports(ctx, store.Move{Project: project, From: plan.From, To: to.Question, Places: places, Model: model}); err != nil {
		return nil, err
	}
	// Unless the name means the question now, importing the file again would fill the old one.
	named, err := s.Questions.Find(ctx, project, cmp.Or(to.AskedAs, plan.To))
	if err != nil || named.Question.ID() != plan.From {
		return plan, err
	}
	return plan, s.Questions.Pin(ctx, task.Actor, to)
}
