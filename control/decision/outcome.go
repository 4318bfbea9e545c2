package decision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
	"trimset.dev/trimset/wire"
)

// maxHistory bounds the outcomes read for one way of naming a decision.
const maxHistory = 1000

// A subject is what an outcome can know a decision by, apart from its id.
type subject struct{ ref, question, family, name string }

type outcome struct {
	wire.Outcome
	question, name string // whichever are not empty
	label          string // as JSON
	labelHash      uint64
	rank           int // the lowest prevails
}

func (o *outcome) names(s subject) bool {
	return o.question != "" && (o.question == s.question || o.question == s.family) || o.name != "" && o.name == s.name
}

// outcome returns the current outcome, or nil.
func (d *stored) outcome() *wire.Outcome {
	if len(d.outcomes) == 0 {
		return nil
	}
	return &d.outcomes[0].Outcome
}

// primary returns the id of the decision whose label d has.
func (d *stored) primary() uuid.UUID { return *cmp.Or(d.ShadowOf, &d.DecisionID) }

// attachOutcomes gives each decision the outcomes that name it and fit its question.
func (t tables) attachOutcomes(ctx context.Context, decisions []*stored) error {
	subjects, err := t.subjects(ctx, decisions)
	if err != nil {
		return fmt.Errorf("reading the primaries of shadow decisions: %w", err)
	}
	byID, byRef, err := t.outcomes(ctx, subjects)
	if err != nil {
		return fmt.Errorf("reading outcomes: %w", err)
	}
	questions := map[string]bool{}
	for _, d := range decisions {
		s := subjects[d.primary()]
		d.outcomes = slices.Clone(byID[d.primary()])
		for _, o := range byRef[s.ref] {
			if o.names(s) {
				d.outcomes = append(d.outcomes, o)
			}
		}
		if len(d.outcomes) > 0 {
			questions[d.QuestionID] = true
		}
	}
	labels, err := t.labelHashes(ctx, slices.Collect(maps.Keys(questions)))
	if err != nil {
		return fmt.Errorf("reading the labels of questions: %w", err)
	}
	for _, d := range decisions {
		fitting := labels[d.QuestionID]
		d.outcomes = slices.DeleteFunc(d.outcomes, func(o *outcome) bool { return len(fitting) > 0 && !slices.Contains(fitting, o.labelHash) })
		slices.SortFunc(d.outcomes, func(a, b *outcome) int { return a.rank - b.rank })
	}
	return nil
}

// subjects returns the subject of each decision's primary. It is zero for a
// primary that has not arrived.
func (t tables) subjects(ctx context.Context, decisions []*stored) (map[uuid.UUID]subject, error) {
	subjects := make(map[uuid.UUID]subject, len(decisions))
	for _, d := range decisions {
		if d.ShadowOf == nil {
			subjects[d.DecisionID] = d.subject
		}
	}
	var missing []uuid.UUID
	for _, d := range decisions {
		if _, ok := subjects[d.primary()]; !ok {
			subjects[d.primary()] = subject{}
			missing = append(missing, d.primary())
		}
	}
	if len(missing) > 0 {
		var id uuid.UUID
		var s subject
		located, where, args := locate.ByID(ctx, t.project, missing)
		err := t.each(located, `
			SELECT decision_id, external_ref, question_id, family_id, question_name
			FROM decision_rows FINAL WHERE empty(shadow_of) AND `+where,
			args, []any{&id, &s.ref, &s.question, &s.family, &s.name},
			func() error { subjects[id] = s; return nil })
		if err != nil {
			return nil, err
		}
	}
	return subjects, nil
}

// outcomes returns those that have the id or the reference of a subject.
func (t tables) outcomes(ctx context.Context, subjects map[uuid.UUID]subject) (byID map[uuid.UUID][]*outcome, byRef map[string][]*outcome, err error) {
	var refs []string
	for _, s := range subjects {
		if s.ref != "" {
			refs = append(refs, s.ref)
		}
	}
	ctx = db.WithList(db.WithList(ctx, "ids", slices.Collect(maps.Keys(subjects))), "refs", refs)
	// With FINAL the indexes on ids and references would bring along all that overlaps in other parts. So the keys are found first.
	byID, byRef = map[uuid.UUID][]*outcome{}, map[string][]*outcome{}
	var id uuid.UUID
	var next outcome
	err = t.each(ctx, `
		SELECT * EXCEPT (precedence), cityHash64(JSONExtractRaw(toString(label_json)))
		FROM (
			SELECT decision_id, external_ref, question_id, question_name, outcome_id, label_json, source, observed_at, precedence
			FROM outcome_rows FINAL WHERE project_id = $1 AND outcome_key IN (
				SELECT outcome_key FROM outcome_rows WHERE project_id = $1 AND (decision_id IN ids OR external_ref IN refs)))
		ORDER BY precedence DESC LIMIT $2 BY decision_id, external_ref, question_id, question_name`,
		[]any{t.project, maxHistory},
		[]any{&id, &next.ExternalRef, &next.question, &next.name, &next.OutcomeID, &next.label, &next.Source, &next.ObservedAt, &next.labelHash},
		func() error {
			o := next
			next.rank++
			o.Schema, o.Question = wire.OutcomeSchema, cmp.Or(o.name, o.question)
			if o.ExternalRef == "" {
				o.DecisionID = new(id)
				byID[id] = append(byID[id], &o)
			} else {
				byRef[o.ExternalRef] = append(byRef[o.ExternalRef], &o)
			}
			return o.Label.UnmarshalJSON([]byte(o.label))
		})
	return byID, byRef, err
}

// labelHashes returns the hashes of the labels that fit each question.
func (t tables) labelHashes(ctx context.Context, questions []string) (map[string][]uint64, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	ctx = db.WithList(ctx, "question_ids", questions)
	byQuestion := map[string][]uint64{}
	var id string
	var hashes []uint64
	err := t.each(ctx, "SELECT question_id, label_hashes FROM question_rows WHERE project_id = ? AND question_id IN question_ids",
		[]any{t.project}, []any{&id, &hashes}, func() error { byQuestion[id] = hashes; return nil })
	return byQuestion, err
}
