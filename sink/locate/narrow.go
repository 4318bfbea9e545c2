package locate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// AuditsAreListed reports whether decision_audits has all of a project's audit
// items. It lacks one that only an action report says is audited.
func AuditsAreListed(ctx context.Context, d *db.DB, project uuid.UUID) (bool, error) {
	const reported = "SELECT decision_id FROM action_rows WHERE project_id = $1 AND audit = 1"
	var some, unlisted uint64
	err := d.QueryRow(ctx, "SELECT count() FROM ("+reported+" LIMIT 1)", project).Scan(&some)
	if err == nil && some > 0 {
		err = d.QueryRow(ctx, "SELECT count() FROM ("+reported+" AND decision_id NOT IN (SELECT decision_id FROM decision_audits WHERE project_id = $1))", project).Scan(&unlisted)
	}
	if err != nil {
		return false, fmt.Errorf("looking for reported audits: %w", err)
	}
	return unlisted == 0, nil
}

// granule is the index_granularity of decision_rows.
const granule = 2048

// A Budget bounds a draw from a project's decisions.
type Budget struct {
	Rows uint64 // about how many are read
	Runs int    // the fewest runs of minutes that they come from, lest the draw rest on a few bursts
}

// Thin returns a condition that keeps a share of the decisions between two times,
// by whole minutes, which the primary key can find. Each has the same chance, and
// the same span gives the same ones. The query must be made with the context that it returns.
func Thin(ctx context.Context, d *db.DB, project uuid.UUID, from, to time.Time, b Budget) (_ context.Context, condition string, share float64, err error) {
	var rows uint64
	within := " FROM decision_rows WHERE project_id = ? AND ts BETWEEN " + db.Instant(from) + " AND " + db.Instant(to)
	if err := d.QueryRow(ctx, "SELECT count()"+within, project).Scan(&rows); err != nil || rows <= 2*b.Rows {
		return ctx, "true", 1, err
	}
	if err := d.QueryRow(ctx, "SELECT ts"+within+" ORDER BY ts LIMIT 1", project).Scan(&from); err != nil {
		return ctx, "", 0, err
	}
	first := from.Unix() / 60
	minutes := to.Unix()/60 - first + 1
	// A shorter run of minutes would be read with the rest of its granule.
	run := max(1, granule*minutes/int64(rows))
	stride := min(int64(rows/b.Rows), minutes/run/int64(b.Runs))
	if stride <= 1 {
		return ctx, "true", 1, nil
	}
	random := rand.New(rand.NewPCG(uint64(first), uint64(minutes)))
	var starts []uint32
	for stratum := first; stratum < first+minutes; stratum += stride * run {
		start := stratum + random.Int64N(stride)*run
		for minute := start; minute < start+run; minute++ {
			starts = append(starts, uint32(60*minute))
		}
	}
	return db.WithList(ctx, "minutes", starts), "toUInt32(toStartOfMinute(ts)) IN minutes", 1 / float64(stride), nil
}
