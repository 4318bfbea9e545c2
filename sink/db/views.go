package db

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Views are those that analysts may read. Each has a project_id.
var Views = []string{
	"alerts", "batches", "decisions", "decisions_hourly", "drift_reports", "failed_calls",
	"labeled_decisions", "outcomes", "policies", "projects", "questions",
}

// DefineViewsAs gives every view the rights of a user, in place of those of whoever migrated.
// A reader's settings can make a view run a query of their own with those rights.
func (d *DB) DefineViewsAs(ctx context.Context, user string) error {
	var views []string
	err := d.QueryRow(ctx, "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND engine = 'View' AND definer != ?", user).Scan(&views)
	for _, view := range views {
		if err == nil {
			err = d.Exec(ctx, fmt.Sprintf("ALTER TABLE `%s` MODIFY SQL SECURITY DEFINER DEFINER = `%s`", view, user))
		}
	}
	if err != nil {
		return fmt.Errorf("give the views the rights of %s: %w", user, err)
	}
	return nil
}

// ProjectSettings returns the settings under which the views read only one project's rows
// from the tables. They cover every table that a migration creates, so a view
// of one that has no project_id fails.
//
// A filter on a view would not do. The server moves a query's own conditions
// ahead of it, and one that fails quotes the row that it failed on.
func (d *DB) ProjectSettings(project uuid.UUID) map[string]string {
	filters := map[string]bool{}
	for _, s := range slices.Concat(migrations...) {
		if s.verb != createTable {
			continue
		}
		database, filter := d.Name(), fmt.Sprintf("project_id = ''%s''", project)
		if d.cluster != nil && s.local {
			database += localSuffix
		}
		if s.table == "documents" { // where a project's own is keyed by its name alone
			filter += fmt.Sprintf(" OR kind = ''project'' AND JSONExtractString(body, ''project_id'') = ''%s''", project)
		}
		filters[fmt.Sprintf("'%s.%s':'%s'", database, s.table, filter)] = true
	}
	settings := map[string]string{
		"additional_table_filters": "{" + strings.Join(slices.Sorted(maps.Keys(filters)), ",") + "}",
		// These would merge a query's conditions with the filter, and run the cheapest first.
		"query_plan_merge_filters":  "0",
		"optimize_move_to_prewhere": "0",
	}
	if d.cluster != nil {
		settings["distributed_product_mode"], settings["prefer_global_in_and_join"] = "global", "1"
	}
	return settings
}
