package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// A DriftReport is a drift_report/1 document, and what it is found by.
type DriftReport struct {
	Project    uuid.UUID `ch:"project_id"`
	CreatedAt  time.Time `ch:"created_at"`
	ID         uuid.UUID `ch:"report_id"`
	Kind       string    `ch:"kind"`
	QuestionID string    `ch:"question_id"`
	Model      string    `ch:"model_served"`
	Triggered  bool      `ch:"triggered"`
	Document   string    `ch:"report"`
}

// AddDriftReports stores reports. One with the id and time of another replaces it.
func (s *Store) AddDriftReports(ctx context.Context, reports []DriftReport) error {
	if err := insertStructs(ctx, s.db, "INSERT INTO drift_report_rows", reports); err != nil {
		return fmt.Errorf("storing drift reports: %w", err)
	}
	return nil
}

// A DriftReportQuery selects a project's reports. A zero member, but for Limit, selects all.
type DriftReportQuery struct {
	Project, ID             uuid.UUID
	Kind, QuestionID, Model string
	Triggered               string // "true" or "false"

	// Before and BeforeID are the last report of the page before.
	Before   time.Time
	BeforeID string
	Limit    int
}

// DriftReports returns those that a query selects, the newest first.
func (s *Store) DriftReports(ctx context.Context, q DriftReportQuery) (reports []DriftReport, err error) {
	err = s.db.Select(ctx, &reports, `
		SELECT * FROM drift_report_rows FINAL
		WHERE project_id = @project AND (empty(toUUID(@id)) OR report_id = @id)
			AND @question IN ('', question_id) AND @model IN ('', model_served) AND @kind IN ('', kind) AND @triggered IN ('', toString(triggered))
			AND (@first_page OR (created_at, toString(report_id)) < (fromUnixTimestamp64Micro(@before), @before_id))
		ORDER BY created_at DESC, toString(report_id) DESC LIMIT @n`,
		params{
			"project": q.Project, "id": q.ID, "question": q.QuestionID, "model": q.Model, "kind": q.Kind, "triggered": q.Triggered,
			"first_page": q.Before.IsZero(), "before": micros(q.Before), "before_id": q.BeforeID, "n": q.Limit,
		}.args()...)
	if err != nil {
		return nil, fmt.Errorf("reading drift reports: %w", err)
	}
	return reports, nil
}

// TriggeredReports returns the ids of a project's triggered reports of a kind, from a time on.
func (s *Store) TriggeredReports(ctx context.Context, project uuid.UUID, kind string, from time.Time) (ids []uuid.UUID, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT groupArray(report_id) FROM drift_report_rows
		WHERE project_id = ? AND kind = ? AND triggered AND created_at >= fromUnixTimestamp64Micro(?)`, project, kind, micros(from)).Scan(&ids)
	if err != nil {
		return nil, fmt.Errorf("reading %s reports: %w", kind, err)
	}
	return ids, nil
}

// insertStructs sends rows whose ch tags name the statement's columns.
func insertStructs[T any](ctx context.Context, d *db.DB, statement string, rows []T) error {
	if len(rows) == 0 {
		return nil
	}
	batch, err := d.PrepareBatch(ctx, statement)
	if err != nil {
		return err
	}
	defer batch.Close()
	for i := range rows {
		if err := batch.AppendStruct(&rows[i]); err != nil {
			return err
		}
	}
	return batch.Send()
}
