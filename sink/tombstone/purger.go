package tombstone

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// sliceRows bounds the ids that the server holds in memory for one step.
const sliceRows = 4_000_000

// A Purger removes rows of one project. Its conditions are SQL that the server
// keeps on disk, so they hold no caller's text. It rewrites a table only if
// there is something to remove.
type Purger struct {
	DB      *db.DB
	Project uuid.UUID
	Found   bool // whether it has removed anything
}

// From returns the FROM and WHERE clauses for the project's rows of a table that meet a condition.
func (p *Purger) From(table, condition string) string {
	return " FROM " + p.DB.Table(table) + " WHERE " + p.within(condition)
}

func (p *Purger) within(condition string) string {
	return fmt.Sprintf("project_id = '%s' AND (%s)", p.Project, condition)
}

// Rows removes rows of one table.
func (p *Purger) Rows(ctx context.Context, table, condition string) error {
	found, err := p.DB.Purge(ctx, table, p.within(condition))
	p.Found = p.Found || found
	return err
}

// Slices calls do with conditions that divide the rows that meet one, by a column of time.
func (p *Purger) Slices(ctx context.Context, table, column, condition string, do func(slice string) error) error {
	for rest := "(" + condition + ")"; ; {
		var rows uint64
		var last time.Time
		query := fmt.Sprintf("SELECT count(), max(t) FROM (SELECT %s AS t%s ORDER BY t LIMIT %d)", column, p.From(table, rest), sliceRows)
		if err := p.DB.QueryRow(ctx, query).Scan(&rows, &last); err != nil {
			return fmt.Errorf("find rows to delete from %s: %w", table, err)
		}
		if rows == 0 {
			return nil
		}
		if err := do(rest + " AND " + column + " <= " + db.Instant(last)); err != nil || rows < sliceRows {
			return err
		}
		rest = "(" + condition + ") AND " + column + " > " + db.Instant(last)
	}
}

// Decisions removes decisions with the rows that have their ids.
func (p *Purger) Decisions(ctx context.Context, condition string) error {
	return p.Slices(ctx, decisionRows, "ts", condition, func(slice string) error { return p.slice(ctx, slice) })
}

// LabeledDecisions is Decisions, and also removes the outcomes for the
// references that no other decision has.
func (p *Purger) LabeledDecisions(ctx context.Context, condition string) error {
	return p.Slices(ctx, decisionRows, "ts", condition, func(slice string) error {
		theirs := " IN (SELECT external_ref" + p.From(decisionRows, slice+" AND external_ref != ''") + ")"
		others := "SELECT external_ref" + p.From("decision_refs", "external_ref GLOBAL"+theirs+" AND decision_id GLOBAL NOT IN (SELECT decision_id"+p.From(decisionRows, slice)+")")
		if err := p.Rows(ctx, outcomeRows, "external_ref"+theirs+" AND external_ref NOT IN ("+others+")"); err != nil {
			return err
		}
		return p.slice(ctx, slice)
	})
}

// failedCalls removes those that meet a condition, and the outcomes for their references that no decision has.
func (p *Purger) failedCalls(ctx context.Context, condition string) error {
	theirs := " IN (SELECT external_ref" + p.From(failedCallRows, condition+" AND external_ref != ''") + ")"
	decided := "SELECT external_ref" + p.From("decision_refs", "external_ref GLOBAL"+theirs)
	if err := p.Rows(ctx, outcomeRows, "external_ref"+theirs+" AND external_ref NOT IN ("+decided+")"); err != nil {
		return err
	}
	return p.Rows(ctx, failedCallRows, condition)
}

func (p *Purger) slice(ctx context.Context, slice string) error {
	for _, t := range tables {
		if !t.follows {
			continue
		}
		// A row with a ts goes only with the decision of that time, since an id may be used twice.
		columns := "decision_id"
		if t.time == "ts" {
			columns = "ts, decision_id"
		}
		if err := p.Rows(ctx, t.name, "("+columns+") IN (SELECT "+columns+p.From(decisionRows, slice)+")"); err != nil {
			return err
		}
	}
	return p.Rows(ctx, decisionRows, slice)
}

// Questions removes the questions that meet a condition and have no decision left.
func (p *Purger) Questions(ctx context.Context, condition string) error {
	for _, t := range tables {
		if t.time != "" {
			continue
		}
		if err := p.Rows(ctx, t.name, condition+" AND question_id NOT IN (SELECT question_id"+p.From(decisionRows, "true")+")"); err != nil {
			return err
		}
	}
	return nil
}
