package monitor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

func (s *Service) store(ctx context.Context, project uuid.UUID, reports []*drift.Report) error {
	if len(reports) == 0 {
		return nil
	}
	batch, err := s.DB.PrepareBatch(ctx, "INSERT INTO drift_report_rows")
	if err != nil {
		return fmt.Errorf("storing drift reports: %w", err)
	}
	defer batch.Close()
	for _, r := range reports {
		text, err := json.Marshal(r)
		if err == nil {
			err = batch.Append(project, r.CreatedAt, r.ID, string(r.Kind), r.QuestionID, r.ModelServed, r.Triggered, string(text))
		}
		if err != nil {
			return fmt.Errorf("storing a %s report: %w", r.Kind, err)
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("storing drift reports: %w", err)
	}
	return nil
}

func (s *Service) storedSince(ctx context.Context, project uuid.UUID, kind drift.Kind, since time.Time) (ids []uuid.UUID, err error) {
	err = s.DB.QueryRow(ctx, `
		SELECT groupArray(report_id) FROM drift_report_rows
		WHERE project_id = ? AND kind = ? AND triggered AND created_at >= `+db.Instant(since), project, string(kind)).Scan(&ids)
	if err != nil {
		return nil, fmt.Errorf("reading %s reports: %w", kind, err)
	}
	return ids, nil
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
		found, err := s.Questions.Find(ctx, project, f.Question)
		if err != nil {
			return list, err
		}
		f.Question = found.Question.ID()
	}
	after, afterID := "true", ""
	if r.After != nil {
		after, afterID = "(created_at, toString(report_id)) < ("+db.Instant(r.After.Time)+", $7)", r.After.ID
	}
	reports, err := s.read(ctx, `
		$2 IN ('', question_id) AND $3 IN ('', model_served) AND $4 IN ('', kind) AND $5 IN ('', toString(triggered)) AND `+after+`
		ORDER BY created_at DESC, toString(report_id) DESC LIMIT $6`,
		project, f.Question, f.ModelServed, string(f.Kind), f.Triggered, r.Limit+1, afterID)
	return page.Of(reports, r, func(r *drift.Report) page.Position { return page.Position{Time: r.CreatedAt, ID: r.ID.String()} }), err
}

// Report returns one of a project's reports.
func (s *Service) Report(ctx context.Context, project, id uuid.UUID) (*drift.Report, error) {
	reports, err := s.read(ctx, "report_id = $2", project, id)
	if err != nil {
		return nil, err
	}
	if len(reports) == 0 {
		return nil, problem.NotFound.Errorf("this project has no drift report %s", id)
	}
	return reports[0], nil
}

// read takes the end of a query, whose first argument is the project.
func (s *Service) read(ctx context.Context, rest string, args ...any) ([]*drift.Report, error) {
	var rows []struct {
		Text string `ch:"report"`
	}
	if err := s.DB.Select(ctx, &rows, "SELECT report FROM drift_report_rows FINAL WHERE project_id = $1 AND "+rest, args...); err != nil {
		return nil, fmt.Errorf("reading drift reports: %w", err)
	}
	reports := make([]*drift.Report, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Text), &reports[i]); err != nil {
			return nil, fmt.Errorf("reading a stored drift report: %w", err)
		}
	}
	return reports, nil
}
