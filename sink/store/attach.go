package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A Namesake is a question under a name that both files and live calls have used.
type Namesake struct {
	Project    uuid.UUID `ch:"project_id"`
	Name       string    `ch:"question_name"`
	QuestionID string    `ch:"question_id"`
	Imported   []string  `ch:"imported"` // some of the models, in order
	Live       []string  `ch:"live"`
}

// Namesakes returns those of every project, name by name. A name has up to 50: the imported ones, and then the newest.
func (s *Store) Namesakes(ctx context.Context) (found []Namesake, err error) {
	err = s.db.Select(ctx, &found, `
		SELECT project_id, question_name, question_id,
			arraySort(groupUniqArrayIf(20)(model_served, model_requested = 'import')) AS imported,
			arraySort(groupUniqArrayIf(20)(model_served, model_requested != 'import')) AS live
		FROM question_sightings
		WHERE (project_id, question_name) GLOBAL IN (
			SELECT project_id, question_name FROM question_sightings WHERE model_requested = 'import' AND question_name != '')
		GROUP BY project_id, question_name, question_id
		QUALIFY max(empty(live)) OVER (PARTITION BY project_id, question_name) AND max(notEmpty(live)) OVER (PARTITION BY project_id, question_name)
		ORDER BY project_id, question_name, empty(imported), min(first_seen) DESC, question_id
		LIMIT 50 BY project_id, question_name`)
	if err != nil {
		return nil, fmt.Errorf("looking for live calls under the names of imports: %w", err)
	}
	return found, nil
}

// An ImportCount is how many imported answers a question has by one model.
type ImportCount struct {
	QuestionID string `ch:"question_id"`
	Model      string `ch:"model_served"`
	Rows       uint64 `ch:"n"`
}

// CountImports returns the counts of some questions, in the order of the models.
func (s *Store) CountImports(ctx context.Context, project uuid.UUID, questions ...string) (counts []ImportCount, err error) {
	err = s.db.Select(ctx, &counts, `
		SELECT question_id, model_served, count() AS n FROM decision_rows FINAL
		PREWHERE model_requested = 'import' WHERE project_id = ? AND question_id IN (?)
		GROUP BY question_id, model_served ORDER BY model_served
		SETTINGS do_not_merge_across_partitions_select_final = 1`, project, questions)
	if err != nil {
		return nil, fmt.Errorf("counting imported answers: %w", err)
	}
	return counts, nil
}

// A Move makes the imported answers to one question answers to another.
type Move struct {
	Project uuid.UUID
	From    string // the id of a question that has no other answers
	To      *wire.Question
	Places  []int  // among the probabilities as they are, of each of To's
	Model   string // that they were by, or "" to leave that as it is
}

// MoveImports changes the rows in place. So each keeps its id, its batch, its labels and the time at which it
// was stored, and none is ever there twice. After an error it may be repeated.
func (s *Store) MoveImports(ctx context.Context, m Move) error {
	places, labels := make([]int, len(m.Places)), make([]string, len(m.Places))
	for i, place := range m.Places {
		places[i], labels[i] = place+1, m.To.Label(i).JSON()
	}
	args := params{
		"project": m.Project, "from": m.From, "to": m.To.ID(), "family": m.To.FamilyID(), "model": m.Model,
		"places": places, "labels": labels, "choice": m.To.Type() == wire.Choice,
	}.args()
	const (
		theirs    = "project_id = @project AND question_id = @from"
		model     = "if(@model = '', model_served, @model)"
		question  = "question_id = @to, family_id = @family, model_served = " + model
		reordered = "arrayMap((place, p) -> p[place], @places, arrayWithConstant(length(probabilities), probabilities))"
	)
	// The decisions go last, since they tell that there is something to move.
	for _, change := range [][2]string{
		{"outcome_rows", "question_id = @to"},
		{"decision_refs", question + ", case_hash = sipHash64(project_id, external_ref, if(@family = '', @to, @family), " + model + ")"},
		{"decision_rows", question + ", probabilities = " + reordered +
			", top_json = if(@choice, arrayElement(@labels, indexOf(" + reordered + ", arrayMax(probabilities))), top_json)"},
	} {
		if err := s.db.Rewrite(ctx, change[0], change[1], theirs, args...); err != nil {
			return err
		}
	}
	// Their time is now, so that the question stays as new as its first call.
	err := s.db.Exec(ctx, `
		INSERT INTO question_sightings (project_id, question_id, family_id, question_name, model_requested, model_served, first_seen)
		SELECT DISTINCT project_id, @to, @family, question_name, model_requested, `+model+`, now64(6) FROM question_sightings WHERE `+theirs, args...)
	if err != nil {
		return fmt.Errorf("noting the models of moved answers: %w", err)
	}
	return s.InvalidateRollups(ctx, m.Project, time.Unix(0, 0), time.Now().Add(time.Hour))
}
