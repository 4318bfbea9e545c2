package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/wire"
)

// A Subject is a decision whose outcomes are wanted.
type Subject struct {
	QuestionID string // its own, which a label must fit
	Primary    Target // itself, unless it is a shadow
}

// OutcomesOf is Outcomes for decisions that have been read. A shadow has those of its primary,
// of which only the id is known until it arrives.
func (s *Store) OutcomesOf(ctx context.Context, project uuid.UUID, decisions []*Decision, n int) ([][]*wire.Outcome, error) {
	subjects, err := s.subjectsOf(ctx, project, decisions)
	if err != nil {
		return nil, err
	}
	return s.Outcomes(ctx, project, subjects, n)
}

// OutcomeHistory is OutcomesOf for one decision, with the key that sent each outcome.
func (s *Store) OutcomeHistory(ctx context.Context, project uuid.UUID, d *Decision, n int) (outcomes []*wire.Outcome, keys []uuid.UUID, err error) {
	subjects, err := s.subjectsOf(ctx, project, []*Decision{d})
	if err != nil {
		return nil, nil, err
	}
	m, err := s.newMatcher(ctx, project, subjects, matching{n: n})
	if err != nil {
		return nil, nil, err
	}
	found := m.match(subjects[0], n, n)
	for _, o := range found[:min(n, len(found))] {
		outcomes, keys = append(outcomes, &o.Outcome), append(keys, o.keyID)
	}
	return outcomes, keys, nil
}

func (s *Store) subjectsOf(ctx context.Context, project uuid.UUID, decisions []*Decision) ([]Subject, error) {
	subjects := make([]Subject, len(decisions))
	shadows := map[uuid.UUID][]*Subject{} // by the id of a primary that has yet to be found
	for i, d := range decisions {
		subjects[i] = Subject{d.QuestionID, d.target()}
		if id := d.ShadowOf; id != nil {
			subjects[i].Primary = Target{ID: *id}
			shadows[*id] = append(shadows[*id], &subjects[i])
		}
	}
	found := func(primary Target) {
		for _, shadow := range shadows[primary.ID] {
			shadow.Primary = primary
		}
		delete(shadows, primary.ID)
	}
	for _, d := range decisions {
		if d.ShadowOf == nil {
			found(d.target())
		}
	}
	others, err := s.Primaries(ctx, project, slices.Collect(maps.Keys(shadows)))
	if err != nil {
		return nil, err
	}
	for _, primary := range others {
		found(primary)
	}
	return subjects, nil
}

// Outcomes returns, for each subject, up to n of the outcomes that name it and fit it. The
// first gives its label, and each outranks the next. Subjects may share an outcome.
func (s *Store) Outcomes(ctx context.Context, project uuid.UUID, subjects []Subject, n int) ([][]*wire.Outcome, error) {
	m, err := s.newMatcher(ctx, project, subjects, matching{n: n})
	if err != nil {
		return nil, err
	}
	found := make([][]*wire.Outcome, len(subjects))
	for i, subject := range subjects {
		for _, o := range m.match(subject, n, n) {
			found[i] = append(found[i], &o.Outcome)
		}
		found[i] = found[i][:min(n, len(found[i]))]
	}
	return found, nil
}

// A matcher holds the outcomes that bear on some subjects. It gives the answers of the join
// in SQL, and a test holds it to that. But it has no query to plan, and reads an outcome
// once however many decisions share its reference.
type matcher struct {
	byID    map[uuid.UUID][]*storedOutcome // by precedence, like byRef
	byRef   map[string][]*storedOutcome
	answers map[string]answerList // by question id
}

type storedOutcome struct {
	wire.Outcome
	address      Address
	keyID, batch uuid.UUID
	received     time.Time
	labelHash    uint64
	place        int // in the order of precedence
}

// An answerList says which labels fit a question. The zero one takes all.
type answerList struct {
	hashes      []uint64 // by class
	optionsVary bool
}

func (l answerList) takes(o *storedOutcome) bool {
	_, isLevel := o.Label.Level()
	return len(l.hashes) == 0 || l.optionsVary && !isLevel || slices.Contains(l.hashes, o.labelHash)
}

// class is as label_class of a labelJoin, for an outcome that fits.
func (l answerList) class(o *storedOutcome) int {
	const notListed = -2
	if class := slices.Index(l.hashes, o.labelHash); class >= 0 {
		return class
	}
	return notListed
}

// current returns the outcome that gives a subject its label, or nil.
func (m *matcher) current(subject Subject) *storedOutcome { return cmp.Or(m.match(subject, 1, 1)...) }

// match returns a subject's outcomes by precedence: up to so many that name it by id, and by reference.
func (m *matcher) match(subject Subject, byID, byRef int) (found []*storedOutcome) {
	take := func(outcomes []*storedOutcome, n int) {
		for _, o := range outcomes {
			if o.address.Names(subject.Primary) && m.answers[subject.QuestionID].takes(o) {
				found = append(found, o)
				n--
				if n == 0 {
					return
				}
			}
		}
	}
	take(m.byID[subject.Primary.ID], byID)
	take(m.byRef[subject.Primary.Ref], byRef)
	slices.SortFunc(found, func(a, b *storedOutcome) int { return a.place - b.place })
	return found
}

// A matching says which outcomes a matcher reads: all that reviews gave, and enough others to give each subject its first n.
type matching struct {
	n             int
	noDefaultRule bool // the caller works those labels out itself, from the answer lists
}

func (s *Store) newMatcher(ctx context.Context, project uuid.UUID, subjects []Subject, how matching) (*matcher, error) {
	m := &matcher{byID: map[uuid.UUID][]*storedOutcome{}, byRef: map[string][]*storedOutcome{}, answers: map[string]answerList{}}
	keys, err := s.outcomeKeys(ctx, project, subjects)
	reads, ctx := errgroup.WithContext(ctx)
	if len(keys) > 0 {
		reads.Go(func() error { return s.readOutcomes(ctx, project, keys, how, m) })
	}
	if len(keys) > 0 || how.noDefaultRule && len(subjects) > 0 {
		reads.Go(func() error { return s.readAnswerLists(ctx, project, subjects, m) })
	}
	if err := cmp.Or(err, reads.Wait()); err != nil {
		return nil, fmt.Errorf("reading outcomes: %w", err)
	}
	return m, nil
}

// outcomeKeys returns the keys of the outcomes that have the id or the reference of a subject.
// With FINAL, the indexes on those would bring along all that overlaps in other parts.
func (s *Store) outcomeKeys(ctx context.Context, project uuid.UUID, subjects []Subject) (keys []string, err error) {
	// A bloom filter errs once in a hundred, so with more subjects it passes nearly every granule.
	const mostFiltered = 200
	if len(subjects) == 0 {
		return nil, nil
	}
	ids := make(list[uuid.UUID], len(subjects))
	var refs list[string]
	for i, subject := range subjects {
		ids[i] = subject.Primary.ID
		if ref := subject.Primary.Ref; ref != "" {
			refs = append(refs, ref)
		}
	}
	var key string
	err = s.eachRow(ctx, `
		SELECT outcome_key FROM outcome_rows WHERE project_id = @project AND (decision_id IN ids OR external_ref IN refs)
		SETTINGS use_skip_indexes = @filtered`,
		params{"project": project, "ids": ids, "refs": refs, "filtered": len(subjects) <= mostFiltered}, []any{&key}, func() error {
			keys = append(keys, key)
			return nil
		})
	return keys, err
}

func (s *Store) readOutcomes(ctx context.Context, project uuid.UUID, keys []string, how matching, m *matcher) error {
	var scanned storedOutcome
	var label string
	a := &scanned.address
	return s.eachRow(ctx, `
		SELECT decision_id, external_ref, question_id, question_name, label_json, cityHash64(JSONExtractRaw(label_json)),
			source, observed_at, key_id, batch_id, received_at, if(startsWith(outcome_key, 'i'), substring(outcome_key, 2), '') AS id
		FROM outcome_rows FINAL WHERE project_id = @project AND outcome_key IN keys AND (@default_rule OR NOT startsWith(outcome_key, 'default_rule:'))
		ORDER BY source != 'rule' DESC, observed_at DESC, id DESC, label_json DESC, source DESC
		LIMIT @n BY decision_id, external_ref, question_id, question_name, label_json, if(startsWith(id, @review), id, '')`,
		params{"project": project, "keys": list[string](keys), "n": how.n, "default_rule": !how.noDefaultRule, "review": reviewPrefix},
		[]any{
			&a.DecisionID, &a.Ref, &a.QuestionID, &a.QuestionName, &label, &scanned.labelHash,
			&scanned.Source, &scanned.ObservedAt, &scanned.keyID, &scanned.batch, &scanned.received, &scanned.OutcomeID,
		},
		func() error {
			scanned.place++
			o := new(scanned)
			o.Schema = wire.OutcomeSchema
			if a.Ref == "" {
				o.DecisionID = &o.address.DecisionID
				m.byID[a.DecisionID] = append(m.byID[a.DecisionID], o)
			} else {
				o.ExternalRef, o.Question = a.Ref, cmp.Or(a.QuestionName, a.QuestionID)
				m.byRef[a.Ref] = append(m.byRef[a.Ref], o)
			}
			return o.Label.UnmarshalJSON([]byte(label))
		})
}

func (s *Store) readAnswerLists(ctx context.Context, project uuid.UUID, subjects []Subject, m *matcher) error {
	asked := map[string]bool{}
	for _, subject := range subjects {
		asked[subject.QuestionID] = true
	}
	var id string
	var answers answerList
	return s.eachRow(ctx, `
		SELECT question_id, if(type = 'noul', arrayReverse(label_hashes), label_hashes), toBool(family_id GLOBAL IN (
			SELECT arrayJoin(JSONExtractKeys(argMax(body, (version, bitNot(_block_number))), 'entries'))
			FROM documents WHERE kind = 'question_catalog' AND project_id = @project))
		FROM question_rows WHERE project_id = @project AND question_id IN ids`,
		params{"project": project, "ids": list[string](slices.Collect(maps.Keys(asked)))}, []any{&id, &answers.hashes, &answers.optionsVary}, func() error {
			m.answers[id] = answers
			return nil
		})
}
