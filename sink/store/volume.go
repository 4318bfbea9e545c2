package store

import (
	"context"
	"fmt"
	"time"

	"trimset.dev/trimset/sink/db"
)

// Volume is about how many live decisions a group has in a span of time.
type Volume struct {
	Decisions uint64 `ch:"decisions"`
	Audits    uint64 `ch:"audits"`
}

// Volume counts after one time and through another. It reads rows only where the rollups cannot tell, so it
// is far quicker than Strata. It may count repeated rows and expired ones, and miss an audit that was only reported.
func (s *Store) Volume(ctx context.Context, g Group, from, to time.Time) (Volume, error) {
	v, err := s.volume(ctx, params{"project": g.Project, "question": g.Question.ID(), "model": g.Model, "from": micros(from), "to": micros(to)})
	if err != nil {
		return v, fmt.Errorf("counting the decisions of %q on %s: %w", g.Model, g.Question.ID(), err)
	}
	return v, nil
}

func (s *Store) volume(ctx context.Context, p params) (v Volume, err error) {
	// A rollup may be stale, and does not tell imports from live decisions. No policy made an import, which an index knows.
	var unusable, rolledUp, gaps []uint32
	err = s.db.QueryRow(ctx, `
		SELECT groupUniqArray(toUInt32(slice)) FROM (
			SELECT slice FROM rollup_marks WHERE project_id = @project GROUP BY slice HAVING sum(written) != 0 OR sum(deleted) != 0
			UNION ALL
			SELECT DISTINCT toStartOfFiveMinutes(ts) FROM decision_rows PREWHERE model_requested = 'import'
			WHERE project_id = @project AND policy_version = 0 AND ts > fromUnixTimestamp64Micro(@from) AND ts <= fromUnixTimestamp64Micro(@to))`,
		p.args()...).Scan(&unusable)
	if err != nil {
		return v, err
	}
	err = s.db.QueryRow(db.WithList(ctx, "unusable", unusable), `
		WITH arrayMap((q, f, m) -> (q = @question OR f = @question) AND m = @model, groups.question_id, groups.family_id, groups.model_served) AS ours
		SELECT arraySort(groupUniqArray(toUInt32(slice))), sumArray(arrayFilter((n, o) -> o, groups.decisions, ours)), sumArray(arrayFilter((n, o) -> o, groups.audited, ours))
		FROM rollup_slices FINAL
		WHERE project_id = @project AND toUInt32(slice) NOT IN unusable
			AND slice > toDateTime(intDiv(@from, 1000000)) AND slice + 300 <= toDateTime(intDiv(@to, 1000000))`,
		p.args()...).Scan(&rolledUp, &v.Decisions, &v.Audits)
	if err != nil {
		return v, err
	}

	p["first"], p["end"] = 0, 0
	if len(rolledUp) > 0 {
		p["first"], p["end"] = rolledUp[0], rolledUp[len(rolledUp)-1]+sliceSeconds
	}
	for i := 1; i < len(rolledUp); i++ {
		for start := rolledUp[i-1] + sliceSeconds; start < rolledUp[i]; start += sliceSeconds {
			gaps = append(gaps, start)
		}
	}
	var rest Volume
	err = s.db.QueryRow(db.WithList(ctx, "gaps", gaps), `
		SELECT count() AS decisions, countIf(audit) AS audits FROM decision_rows
		WHERE project_id = @project AND (question_id = @question OR family_id = @question) AND model_served = @model AND model_requested != 'import'
			AND ts > fromUnixTimestamp64Micro(@from) AND ts <= fromUnixTimestamp64Micro(@to)
			AND (ts < toDateTime(@first) OR ts >= toDateTime(@end) OR toUInt32(toStartOfFiveMinutes(ts)) IN gaps)`, p.args()...).ScanStruct(&rest)
	return Volume{v.Decisions + rest.Decisions, v.Audits + rest.Audits}, err
}
