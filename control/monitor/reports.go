package monitor

import (
	"context"
	"fmt"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/store"
)

func (s *Service) store(ctx context.Context, project uuid.UUID, reports []*drift.Report) error {
	rows := make([]store.DriftReport, len(reports))
	for i, r := range reports {
		text, err := json.Marshal(r)
		if err != nil {
			return fmt.Errorf("storing a %s report: %w", r.Kind, err)
		}
		rows[i] = store.DriftReport{
			Project: project, CreatedAt: r.CreatedAt, ID: r.ID, Kind: string(r.Kind),
			QuestionID: r.QuestionID, Model: r.ModelServed, Triggered: r.Triggered, Document: string(text),
		}
	}
	return s.tables.AddDriftReports(ctx, rows)
}

// A Filter selects reports. An empty member selects all.
type Filter struct {
	Question    string // a name or an id
	ModelServed string
	Kind        drift.Kind
	Triggered   string // "true" or "false"
}

// Reports returns a page of the reports that pass a filter.
func (s *Service) Reports(ctx context.Context, project uuid.UUID, f Filter, r page.Request) (list page.List[*drift.Report], err error) {
	if f.Kind != "" && !slices.Contains(drift.Kinds, f.Kind) {
		return list, problem.Malformed.Errorf("kind must be one of %s", drift.Kinds)
	}
	if !slices.Contains([]string{"", "true", "false"}, f.Triggered) {
		return list, problem.Malformed.Errorf("triggered must be true or false")
	}
	if f.Question != "" {
		found, err := s.Questions.Lookup(ctx, project, f.Question)
		if err != nil {
			return list, err
		}
		f.Question = found.Question.ID()
	}
	q := store.DriftReportQuery{Project: project, QuestionID: f.Question, Model: f.ModelServed, Kind: string(f.Kind), Triggered: f.Triggered, Limit: r.Limit + 1}
	if r.After != nil {
		q.Before, q.BeforeID = r.After.Time, r.After.ID
	}
	reports, err := s.read(ctx, q)
	return page.Of(reports, r, func(r *drift.Report) page.Position { return page.Position{Time: r.CreatedAt, ID: r.ID.String()} }), err
}

// Report returns one of a project's reports.
func (s *Service) Report(ctx context.Context, project, id uuid.UUID) (*drift.Report, error) {
	reports, err := s.read(ctx, store.DriftReportQuery{Project: project, ID: id, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(reports) == 0 || reports[0].ID != id {
		return nil, problem.NotFound.Errorf("this project has no drift report %s", id)
	}
	return reports[0], nil
}

func (s *Service) read(ctx context.Context, q store.DriftReportQuery) ([]*drift.Report, error) {
	rows, err := s.tables.DriftReports(ctx, q)
	if err != nil {
		return nil, err
	}
	reports := make([]*drift.Report, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Document), &reports[i]); err != nil {
			return nil, fmt.Errorf("reading a stored drift report: %w", err)
		}
	}
	return reports, nil
}
