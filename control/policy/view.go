package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
)

// A View is a policy with its state, as the API shows it.
type View struct {
	Policy          *gate.Policy         `json:"policy"`
	State           State                `json:"state"`
	GuaranteeStatus gate.GuaranteeStatus `json:"guarantee_status"`
	SuspendedBy     []uuid.UUID          `json:"suspended_by"` // reports, or a withdrawn batch
	Deciding        bool                 `json:"deciding"`     // it is active, and no suspension has it give way to the default action
	Warnings        []string             `json:"warnings"`
	Events          []Event              `json:"events"`
	Suspensions     []Suspension         `json:"suspensions"` // past and present
}

// shiftWarning is for the choice whether to replace a suspended policy, and is not shown once that is made.
const shiftWarning = "The active policy is suspended. If these labels are from before the shift, this one will be suspended too: " +
	"label recent traffic, and compile on that alone."

// A viewer makes the views for one reply, and reads each question's settings once.
type viewer struct {
	questions *question.Service
	project   uuid.UUID
	settings  map[string]question.Settings // by question id
}

func (s *Service) viewer(project uuid.UUID) viewer {
	return viewer{s.Questions, project, map[string]question.Settings{}}
}

func (w viewer) view(ctx context.Context, p *gate.Policy, v *Version) (View, error) {
	view := View{
		Policy: p, State: v.State, GuaranteeStatus: v.GuaranteeStatus(p), Deciding: v.State == Active,
		SuspendedBy: []uuid.UUID{}, Warnings: append([]string{}, v.Warnings...), Events: v.Events,
		Suspensions: append([]Suspension{}, v.Suspensions...),
	}
	if v.State == Active || v.State == Retired || v.State == Rejected {
		view.Warnings = slices.DeleteFunc(view.Warnings, func(text string) bool { return text == shiftWarning })
	}
	warn := func(text string) { view.Warnings = append(view.Warnings, text) }
	for _, cause := range v.causes() {
		view.SuspendedBy = append(view.SuspendedBy, cause.ReportID)
	}
	if v.unconfirmed() && p.Guarantee.Status == gate.Certified {
		warn(unsoundWarning)
	}
	if v.Cause(Withdrawal) != nil {
		warn("Its guarantee rested on a batch that was withdrawn: compile again.")
	}
	if len(p.Rules) == 0 && p.Segments == nil {
		warn("It has no rules, so it escalates every decision.")
	} else if p.AuditFraction == 0 || len(v.SuspendedBy) > 0 {
		settings, err := w.settingsOf(ctx, p.QuestionID)
		if err != nil {
			return View{}, err
		}
		view.Deciding = view.Deciding && !v.Stops(settings.OnSuspend)
		if p.AuditFraction == 0 && settings.Labels == nil {
			warn("It audits nothing and the question's labels setting is unset, so only a gross violation would be noticed. " +
				"Give it an audit_fraction, or set labels to all or random if that is true.")
		}
	}
	return view, nil
}

func (w viewer) settingsOf(ctx context.Context, questionID string) (question.Settings, error) {
	if settings, ok := w.settings[questionID]; ok {
		return settings, nil
	}
	found, err := w.questions.Lookup(ctx, w.project, questionID)
	if problem.NotFound.Is(err) {
		err = nil // a draft can outlive every decision of its question
	}
	if err == nil {
		w.settings[questionID] = found.Settings
	}
	return found.Settings, err
}

// Get returns a policy.
func (s *Service) Get(ctx context.Context, project, id uuid.UUID) (View, error) {
	p, h, err := s.withHistory(ctx, project, id)
	if err != nil {
		return View{}, err
	}
	return s.viewer(project).view(ctx, p, &h.Versions[p.Version-1])
}

// withHistory returns a policy and the history that lists it.
func (s *Service) withHistory(ctx context.Context, project, id uuid.UUID) (*gate.Policy, *History, error) {
	p, err := s.load(ctx, project, id)
	if err != nil {
		return nil, nil, err
	}
	h, err := s.History(ctx, project, p.QuestionID, p.ModelServed)
	if err != nil {
		return nil, nil, err
	}
	if p.Version > len(h.Versions) || h.Versions[p.Version-1].PolicyID != id {
		return nil, nil, notFound(id)
	}
	return p, h, nil
}

// Current returns the active policy of a question and model, and the newest one
// that is proposed. Either is nil when there is none.
func (s *Service) Current(ctx context.Context, project uuid.UUID, questionID, model string) (active, proposed *View, err error) {
	h, err := s.History(ctx, project, questionID, model)
	if err != nil {
		return nil, nil, err
	}
	w := s.viewer(project)
	newest := func(state State) (*View, error) {
		for _, v := range slices.Backward(h.Versions) {
			if v.State == state {
				view, err := s.loadView(ctx, w, &v)
				return &view, err
			}
		}
		return nil, nil
	}
	active, err = newest(Active)
	if err != nil {
		return nil, nil, err
	}
	proposed, err = newest(Proposed)
	return active, proposed, err
}

// A Filter selects policies. An empty member selects all.
type Filter struct {
	Question    string // a name or an id
	ModelServed string
	State       State
}

// List returns a page of the policies that pass a filter.
func (s *Service) List(ctx context.Context, project uuid.UUID, f Filter, r page.Request) (list page.List[View], err error) {
	versions, err := s.versions(ctx, project, f)
	if err != nil {
		return list, err
	}
	cut := page.Of(versions, r, func(v Version) page.Position {
		return page.Position{Time: v.Events[0].At, ID: v.PolicyID.String()}
	})
	list = page.List[View]{Items: make([]View, len(cut.Items)), NextCursor: cut.NextCursor}
	w := s.viewer(project)
	for i, v := range cut.Items {
		list.Items[i], err = s.loadView(ctx, w, &v)
		if err != nil {
			return list, err
		}
	}
	short := page.Of(list.Items, r, func(v View) page.Position { return page.Position{Time: v.Events[0].At, ID: v.Policy.PolicyID.String()} })
	return page.List[View]{Items: short.Items, NextCursor: cmp.Or(short.NextCursor, cut.NextCursor)}, nil
}

func (s *Service) versions(ctx context.Context, project uuid.UUID, f Filter) ([]Version, error) {
	if f.State != "" && !slices.Contains(states, f.State) {
		return nil, problem.Malformed.Errorf("state must be %s", either(states))
	}
	var questionID string
	if f.Question != "" {
		found, err := s.Questions.Lookup(ctx, project, f.Question)
		if err != nil {
			return nil, err
		}
		questionID = found.Question.ID()
	}
	histories, err := s.histories(ctx, project)
	if err != nil {
		return nil, err
	}
	var versions []Version
	for _, h := range histories {
		if !passes(questionID, h.QuestionID) || !passes(f.ModelServed, h.ModelServed) {
			continue
		}
		for _, v := range h.Versions {
			if passes(f.State, v.State) {
				versions = append(versions, v)
			}
		}
	}
	return versions, nil
}

func passes[S ~string](filter, value S) bool { return filter == "" || filter == value }

func (s *Service) loadView(ctx context.Context, w viewer, v *Version) (View, error) {
	p, err := s.load(ctx, w.project, v.PolicyID)
	if err != nil {
		return View{}, err
	}
	return w.view(ctx, p, v)
}

func (s *Service) load(ctx context.Context, project, id uuid.UUID) (*gate.Policy, error) {
	p := new(gate.Policy)
	doc, err := s.DB.Read(ctx, Key(project, id), p)
	if err == nil && !doc.Exists() {
		return nil, notFound(id)
	}
	return p, err
}

// History returns that of a question and model, which is empty if they have no policy.
func (s *Service) History(ctx context.Context, project uuid.UUID, questionID, model string) (*History, error) {
	h := &History{QuestionID: questionID, ModelServed: model}
	_, err := s.DB.Read(ctx, historyKey(project, questionID, model), h)
	return h, err
}
