package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A StratumID names a stratum among those of queries with the same Bands.
type StratumID uint64

// A Stratum is the decisions of one kind, model and policy in one band of time.
type Stratum struct {
	ID      StratumID
	Kind    Kind
	Band    time.Time // the last of the query's Bands that is before their ts, or 1970
	Model   string    // of the primary decisions
	Version int

	N, Probabilities uint64
	First, Last      time.Time
}

// Strata counts the decisions that a query could draw from, without a look at their labels.
// With a Share it looks at only those, and the counts are estimates.
func (s *Store) Strata(ctx context.Context, q AnswerQuery) ([]Stratum, error) {
	var rows []struct {
		ID      uint64    `ch:"stratum"`
		Kind    uint8     `ch:"kind"`
		Band    int64     `ch:"band"`
		Model   string    `ch:"model_served"`
		Version uint32    `ch:"version"`
		N       uint64    `ch:"n"`
		Size    uint64    `ch:"size"`
		First   time.Time `ch:"first"`
		Last    time.Time `ch:"last"`
	}
	p, err := s.bind(ctx, q)
	if err == nil {
		err = s.db.Select(ctx, &rows, `
			SELECT sipHash64(kind, band, model_served, version) AS stratum, kind, band, model_served, version,
				count() AS n, sum(length(probabilities)) AS size, min(ts) AS first, max(ts) AS last
			FROM (`+q.selected()+`) GROUP BY kind, band, model_served, version ORDER BY stratum`+answerSettings, p.args()...)
	}
	if err != nil {
		return nil, fmt.Errorf("counting the answers of %q to %s: %w", q.Model, q.Question.ID(), err)
	}
	strata, weight := make([]Stratum, len(rows)), uint64(1/q.share())
	for i, r := range rows {
		strata[i] = Stratum{StratumID(r.ID), Kind(r.Kind), time.UnixMicro(r.Band).UTC(), r.Model, int(r.Version), weight * r.N, weight * r.Size, r.First, r.Last}
	}
	return strata, nil
}

// KnownCases returns those of some cases that have a decision which the query
// would select, had it not been known.
func (s *Store) KnownCases(ctx context.Context, q AnswerQuery, cases []uint64) (known []uint64, err error) {
	q.LateLabels = true
	p, err := s.bind(ctx, q)
	if err == nil {
		err = s.db.QueryRow(db.WithList(ctx, "cases", cases), `
			SELECT groupUniqArray(case_hash) FROM (`+q.selected()+`) WHERE known AND case_hash IN cases`+answerSettings, p.args()...).Scan(&known)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for cases of %s that came back: %w", q.Question.ID(), err)
	}
	return known, nil
}

// ShadowModels returns up to 100 models that have answered a question as candidates.
func (s *Store) ShadowModels(ctx context.Context, project uuid.UUID, q *wire.Question) (models []string, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT groupUniqArray(100)(toString(model_served)) FROM decision_rows
		WHERE project_id = $1 AND (question_id = $2 OR family_id = $2) AND shadow_of != toUUID($3) AND stage != 1`,
		project, q.ID(), uuid.Nil).Scan(&models)
	if err != nil {
		return nil, fmt.Errorf("finding the candidates for %s: %w", q.ID(), err)
	}
	return models, nil
}

// LabelStamps returns, for each project, a number that changes when one of its outcomes is stored.
func (s *Store) LabelStamps(ctx context.Context) (stamps map[uuid.UUID]uint64, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT mapFromArrays(groupArray(project_id), groupArray(n))
		FROM (SELECT project_id, count() AS n FROM outcome_rows GROUP BY project_id)`).Scan(&stamps)
	if err != nil {
		return nil, fmt.Errorf("looking for new outcomes: %w", err)
	}
	return stamps, nil
}
