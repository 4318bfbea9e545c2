package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/page"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

// A View is a policy with its state, as the API shows it.
type View struct {
	Policy          *gate.Policy         `json:"policy"`
	State           State                `json:"state"`
	GuaranteeStatus gate.GuaranteeStatus `json:"guarantee_status"`
	SuspendedBy     []uuid.UUID          `json:"suspended_by"`
	Warnings        []string             `json:"warnings"`
	Events          []Event              `json:"events"`
}

func (v *Version) view(p *gate.Policy) View {
	return View{
		Policy: p, State: v.State, GuaranteeStatus: v.GuaranteeStatus(p),
		SuspendedBy: append([]uuid.UUID{}, v.SuspendedBy...), Warnings: warnings(p), Events: v.Events,
	}
}

func warnings(p *gate.Policy) []string {
	found := []string{}
	if len(p.Rules) == 0 {
		found = append(found, "It has no rules, so it escalates every decision.")
	} else if p.AuditFraction == 0 {
		found = append(found, "It audits nothing, so its automated decisions are checked only if they get labels some other way.")
	}
	return found
}

// Get returns a policy.
func (s *Service) Get(ctx context.Context, project, id uuid.UUID) (View, error) {
	p, err := s.load(ctx, project, id)
	if err != nil {
		return View{}, err
	}
	var h History
	if err := s.read(ctx, historyKey(project, p), id, &h); err != nil {
		return View{}, err
	}
	v, err := h.version(id)
	if err != nil {
		return View{}, err
	}
	return v.view(p), nil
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
	for i, v := range cut.Items {
		p, err := s.load(ctx, project, v.PolicyID)
		if err != nil {
			return list, err
		}
		list.Items[i] = v.view(p)
	}
	return list, nil
}

func (s *Service) versions(ctx context.Context, project uuid.UUID, f Filter) ([]Version, error) {
	if f.State != "" && !slices.Contains(states, f.State) {
		return nil, problem.Malformed.Errorf("state must be %s", either(states))
	}
	var questionID string
	if f.Question != "" {
		found, err := s.Questions.Find(ctx, project, f.Question)
		if err != nil {
			return nil, err
		}
		questionID = found.Question.ID()
	}
	docs, err := s.DB.List(ctx, HistoryKind, project)
	if err != nil {
		return nil, fmt.Errorf("listing policies: %w", err)
	}
	var versions []Version
	for _, doc := range docs {
		var h History
		if err := json.Unmarshal(doc.Body, &h); err != nil {
			return nil, fmt.Errorf("reading the policies of %s: %w", doc.ID, err)
		}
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

func (s *Service) load(ctx context.Context, project, id uuid.UUID) (*gate.Policy, error) {
	p := new(gate.Policy)
	return p, s.read(ctx, Key(project, id), id, p)
}

// read decodes a document without which the policy with this id does not exist.
func (s *Service) read(ctx context.Context, key db.Key, id uuid.UUID, v any) error {
	doc, err := s.DB.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return notFound(id)
	}
	if err == nil {
		err = json.Unmarshal(doc.Body, v)
	}
	if err != nil {
		return fmt.Errorf("reading policy %s: %w", id, err)
	}
	return nil
}
