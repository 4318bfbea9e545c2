package store

import (
	"context"
	"fmt"
	"time"
)

// CopiedShare of all decisions, chosen by a hash of the id, stand in decision_samples
// beside the audits. A draw of that share or less reads only the rows that it takes.
const CopiedShare = 1.0 / 32

const (
	// drawn holds for @share of all decisions. A smaller share takes some of those that a larger one does.
	drawn = `(@share >= 1 OR ` + luck + ` < @share)`
	luck  = `sipHash64(decision_id, 'sample') / exp2(64)`
	// copiesDrawn is what the key of decision_samples can tell of that, and of the question.
	copiesDrawn = `family_or_question IN (@family, @question) AND tier < 65536 * @share`

	ofQuestion = `project_id = @project AND (question_id = @question OR family_id = @question)`
)

// params are those of ofQuestion, drawn and copiesDrawn.
func (g Group) params(share float64) params {
	return params{"project": g.Project, "question": g.Question.ID(), "family": g.Question.FamilyID(), "model": g.Model, "share": share}
}

// drawnRows returns what follows FROM in a query for a share of a question's rows, as they were stored.
func drawnRows(share float64) string {
	if share > CopiedShare {
		return `decision_rows WHERE ` + drawn + ` AND ` + ofQuestion
	}
	return `decision_samples WHERE ` + copiesDrawn + ` AND ` + drawn + ` AND ` + ofQuestion
}

// Volume is about how many decisions there are in a span of time. It is good for choosing a share, and no more.
type Volume struct {
	Decisions uint64 `ch:"decisions"` // neither imports nor shadows
	Imports   uint64 `ch:"imports"`
	Shadows   uint64 `ch:"shadows"`
	Audits    uint64 `ch:"audits"` // exactly, but for repeats and those that were only reported
}

// Volume counts after one time and through another. A group with no model stands for every model.
func (s *Store) Volume(ctx context.Context, g Group, from, to time.Time) (v Volume, err error) {
	p := g.params(CopiedShare)
	p["from"], p["to"] = micros(from), micros(to)
	err = s.db.QueryRow(ctx, `
		WITH tier < 65536 * @share AS copied, toUInt64(1 / @share) AS weight
		SELECT toUInt64(weight * countIf(copied) - imports - shadows) AS decisions, countIf(audit) AS audits,
			weight * countIf(copied AND model_requested = 'import' AND empty(shadow_of)) AS imports, weight * countIf(copied AND notEmpty(shadow_of) AND stage != 1) AS shadows
		FROM decision_samples
		WHERE family_or_question IN (@family, @question) AND `+ofQuestion+` AND (@model = '' OR model_served = @model)
			AND ts > fromUnixTimestamp64Micro(@from) AND ts <= fromUnixTimestamp64Micro(@to)`, p.args()...).ScanStruct(&v)
	if err != nil {
		return v, fmt.Errorf("counting the decisions of %q on %s: %w", g.Model, g.Question.ID(), err)
	}
	return v, nil
}

// ShareFor returns the share of so many decisions that gives about n of them, or all. Once
// there are more than can be scanned it is one that the copies serve, even if that gives fewer.
func ShareFor(n int, among, scanned uint64) float64 {
	share := min(1, float64(n)/float64(among))
	if among > scanned {
		return min(share, CopiedShare)
	}
	return share
}

// PageShare is ShareFor for a reader that a person waits on. The other questions' rows
// lie between a group's, so it is those of the whole project that may be too many to scan.
func (s *Store) PageShare(ctx context.Context, g Group, from, to time.Time, n int) (float64, error) {
	const scanned = 500_000
	var rows uint64
	err := s.db.QueryRow(ctx, "SELECT count() FROM decision_rows WHERE project_id = ? AND ts BETWEEN fromUnixTimestamp64Micro(?) AND fromUnixTimestamp64Micro(?)",
		g.Project, micros(from), micros(to)).Scan(&rows)
	if err != nil || rows <= uint64(n) {
		return 1, err
	}
	v, err := s.Volume(ctx, g, from, to)
	share := ShareFor(n, v.Decisions+v.Imports, scanned)
	if rows > scanned {
		share = min(share, CopiedShare)
	}
	return share, err
}
