package store

import (
	"context"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// thinnedQuery finds the slices among $2 that have counted more rows than are
// left. bitNot(seniority) is when a row was first stored.
const thinnedQuery = `
	SELECT groupArray(start) FROM (
		SELECT toUInt32(slice) AS start, arraySum(groups.decisions) AS counted
		FROM rollup_slices FINAL WHERE project_id = $1 AND toUInt32(slice) IN $2
	) AS built
	LEFT JOIN (
		SELECT start, countIf(stored <= counted_through) AS remaining
		FROM (
			SELECT toUInt32(toStartOfFiveMinutes(ts)) AS start, bitNot(seniority) AS stored
			FROM decision_rows FINAL WHERE project_id = $1 AND start IN $2
		) AS r
		INNER JOIN (
			SELECT toUInt32(slice) AS start, counted_through FROM rollup_slices FINAL WHERE project_id = $1 AND start IN $2
		) AS s USING (start)
		GROUP BY start
	) AS present USING (start)
	WHERE remaining < counted
	SETTINGS join_use_nulls = 0, do_not_merge_across_partitions_select_final = 1`

// rebuildQuery writes the slices $2. Those in $3 keep their groups and add the
// rows stored since. A latency's bucket is its first 8 bits, so within 1% of it.
//
// A busy slice is counted many times over, so the work for each row is kept small:
// buckets become arrays only after they are counted, and the set of the slice's
// ids is made only in a project that has action reports.
const rebuildQuery = `
	INSERT INTO rollup_slices (project_id, slice, counted_through, groups, question_names)
	WITH kept AS (
		SELECT toUInt32(slice) AS start, counted_through, groups, arrayResize(question_names, length(groups)) AS names
		FROM rollup_slices FINAL WHERE project_id = $1 AND start IN $3)
	SELECT $1, start, max(through), groupArrayArray(part), arrayFlatten(groupArray(part_names)) FROM (
		SELECT start, max(newest) AS through, [(
			toString(question_id), toString(family_id), toString(model_served), shadow, toString(verdict), toString(verdict_reason),
			sum(decisions), sum(audited), sum(escalated), sum(input), sum(cached), sum(output), sum(cost),
			(sumMapIf([bucket], [decisions], NOT isNaN(bucket)) AS latencies).1, latencies.2)] AS part,
			[toNullable(toString(question_name))] AS part_names
		FROM (
			SELECT start, question_id, family_id, question_name, model_served, shadow, verdict, verdict_reason, bucket,
				max(stored) AS newest, count() AS decisions,
				countIf(if(a.reported AND a.audit >= 0, a.audit = 1, r.audit)) AS audited,
				countIf(if(a.reported, a.escalates, r.action_taken = 'ESCALATE' OR r.action_taken = '' AND verdict = 'ESCALATE')) AS escalated,
				sumOrNullIf(input_tokens, input_tokens != -1) AS input,
				sumOrNullIf(cached_tokens, cached_tokens != -1) AS cached,
				sumOrNullIf(output_tokens, output_tokens != -1) AS output,
				sum(accurateCastOrNull(round(cost_usd * 1e15), 'Int128')) AS cost
			FROM (
				SELECT *, toUInt32(toStartOfFiveMinutes(ts)) AS start, bitNot(seniority) AS stored, toBool(notEmpty(shadow_of)) AS shadow,
					reinterpretAsFloat32(bitAnd(reinterpretAsUInt32(toFloat32(latency_ms)), 0xFFFF0000)) AS bucket
				FROM decision_rows FINAL WHERE project_id = $1 AND start IN $2
			) AS r
			LEFT ANY JOIN (
				SELECT decision_id, action_taken != '' AS reported, action_taken = 'ESCALATE' AS escalates, audit
				FROM action_rows FINAL WHERE project_id = $1 AND decision_id IN (
					SELECT decision_id FROM decision_rows WHERE project_id = $1 AND toUInt32(toStartOfFiveMinutes(ts)) IN $2
						AND EXISTS (SELECT 1 FROM action_rows WHERE project_id = $1))
			) AS a ON r.decision_id = a.decision_id
			LEFT ANY JOIN (SELECT start AS kept_start, counted_through FROM kept) AS k ON start = kept_start
			WHERE stored > counted_through
			GROUP BY start, question_id, family_id, question_name, model_served, shadow, verdict, verdict_reason, bucket)
		GROUP BY start, question_id, family_id, question_name, model_served, shadow, verdict, verdict_reason
		UNION ALL
		SELECT start, counted_through, groups, names FROM kept
		UNION ALL
		SELECT toUInt32(arrayJoin($2)), 0, [], [])
	GROUP BY start
	SETTINGS join_use_nulls = 0, do_not_merge_across_partitions_select_final = 1`

// rebuildSlices replaces the marked slices of a project, with nothing if need be.
func rebuildSlices(ctx context.Context, d *db.DB, project uuid.UUID, marks []mark) error {
	var all, undeleted, thinned []uint32
	for _, m := range marks {
		all = append(all, m.Slice)
		if m.Deleted == 0 {
			undeleted = append(undeleted, m.Slice)
		}
	}
	if err := d.QueryRow(ctx, thinnedQuery, project, undeleted).Scan(&thinned); err != nil {
		return err
	}
	return d.Exec(ctx, rebuildQuery, project, all, thinned)
}
