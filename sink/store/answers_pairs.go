package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// A Second asks for another model's answer beside each of a group's.
type Second struct {
	Model string `json:"model"` // "" for none
	// Labels says that its answers stand for the labels, so that no outcome is read.
	Labels bool `json:"labels"`
	// AnyVersion takes the answers that a cascade got at its second stage whatever model served them.
	AnyVersion bool `json:"any_version"`
	// Routed takes the group's answers that have no second too, and the seconds that a cascade asked for
	// because the first was unsure. That shows what a cascade did, and is no sample to compile on.
	Routed bool `json:"routed"`
}

const (
	isImport = `format = 'direct' AND model_requested = 'import'`

	// secondAnswers has the second model's answers, by the primary_id of the group's. An imported
	// row goes with the other model's row for the same state, or else for a reference that both have once.
	secondAnswers = `
		SELECT if(empty(shadow_of), decision_id, shadow_of) AS answered, any(probabilities) AS second,
			toUUID('00000000-0000-0000-0000-000000000000') AS second_batch
		FROM decision_rows FINAL
		WHERE (model_served = @second OR @any_version AND stage = 2) AND (notEmpty(shadow_of) AND stage != 1 OR @routed AND stage = 2) AND ` + ofQuestionAndTime + `
		GROUP BY answered
		UNION ALL
		SELECT arrayJoin(firsts), theirs.1, theirs.2 FROM (
			SELECT groupArrayIf(decision_id, model_served = @model) AS firsts,
				argMaxIf((probabilities, request_id), (ts, decision_id), model_served = @second) AS theirs
			FROM decision_rows FINAL
			WHERE hasAny(@kinds, [1, 2]) AND ` + ofQuestion + ` AND ` + isImport + ` AND model_served IN (@model, @second)
				AND notEmpty(probabilities) AND (state_hash != '' OR external_ref != '')
			GROUP BY question_id, state_hash, if(state_hash = '', external_ref, '')
			HAVING notEmpty(theirs.1) AND (state_hash != '' OR count() = 2))`

	pairsOfGroup  = `SELECT firsts.*, second, second_batch FROM (` + decisionsOfGroup + `) AS firsts INNER JOIN (` + secondAnswers + `) AS seconds ON primary_id = answered`
	routedOfGroup = `SELECT firsts.*, second, second_batch FROM (` + decisionsOfGroup + `) AS firsts LEFT ANY JOIN (` + secondAnswers + `) AS seconds ON primary_id = answered`
)

// unlabeledAnswers gives what joinAnswers would if there were no outcome.
func (s *Store) unlabeledAnswers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	return s.scanAnswers(ctx, q, `SELECT `+q.columns()+` FROM (`+q.drawn()+`) ORDER BY id_hash LIMIT 1 BY id_hash LIMIT @limit`, nil, func(a *Answer) {
		a.Label.Class = noLabel
		each(a)
	})
}

// ServedAs returns the name under which the group's model, as a request names it, last answered the question, or "".
func (s *Store) ServedAs(ctx context.Context, g Group) (served string, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT toString(model_served) FROM decision_rows
		WHERE `+ofQuestion+` AND (model_requested = @model OR model_served = @model OR startsWith(model_served, concat(@model, '@')))
		ORDER BY ts DESC LIMIT 1`, g.params(1).args()...).Scan(&served)
	if errors.Is(err, sql.ErrNoRows) {
		return s.evaluatedAs(ctx, g)
	}
	if err != nil {
		return "", fmt.Errorf("finding the answers of %q to %s: %w", g.Model, g.Question.ID(), err)
	}
	return served, nil
}
