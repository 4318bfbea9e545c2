package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
	"trimset.dev/trimset/wire"
)

// maxListed bounds the decisions that are read for one reference. The outcome
// labels the others too.
const maxListed = 100

// knowledge is what the database holds that bears on a batch of outcomes. It
// only shapes the receipt: the views do the joining, whatever has arrived by then.
type knowledge struct {
	taken     map[string]bool // outcome ids
	named     map[string]namedQuestion
	byID      map[uuid.UUID][]target
	byRef     map[string][]target
	questions map[string]*wire.Question
}

// A namedQuestion is what an outcome's question stands for.
type namedQuestion struct {
	id, name string         // either may be empty
	question *wire.Question // nil while the project has none such
}

// A target is a decision that an outcome may label.
type target struct {
	ID         uuid.UUID `ch:"decision_id"`
	Ref        string    `ch:"external_ref"`
	QuestionID string    `ch:"question_id"`
	FamilyID   string    `ch:"family_id"`
	AskedAs    string    `ch:"question_name"`
}

func (s *Service) lookUp(ctx context.Context, from Sender, outcomes []outcome) (*knowledge, error) {
	k := &knowledge{
		taken: map[string]bool{}, named: map[string]namedQuestion{}, questions: map[string]*wire.Question{},
		byID: map[uuid.UUID][]target{}, byRef: map[string][]target{},
	}
	var keys, refs, names []string
	var ids []uuid.UUID
	for _, o := range outcomes {
		if o.id != "" {
			keys = append(keys, "i"+o.id)
		}
		if o.ref == "" {
			ids = append(ids, o.decisionID)
		} else {
			refs, names = append(refs, o.ref), append(names, o.question)
		}
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.findTaken(groupCtx, from.Project, keys, k) })
	group.Go(func() error { return s.findByID(groupCtx, from.Project, ids, k) })
	group.Go(func() error { return s.findNamed(groupCtx, from, names, k) })
	group.Go(func() error { return s.findByRef(groupCtx, from.Project, refs, k) })
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("matching outcomes: %w", err)
	}

	var asked []string
	for _, targets := range slices.Concat(slices.Collect(maps.Values(k.byID)), slices.Collect(maps.Values(k.byRef))) {
		for _, t := range targets {
			asked = append(asked, t.QuestionID)
		}
	}
	return k, s.questions.addDefinitions(ctx, from.Project, asked, k.questions)
}

func (s *Service) findTaken(ctx context.Context, project uuid.UUID, keys []string, k *knowledge) error {
	if len(keys) == 0 {
		return nil
	}
	var taken []string
	err := s.db.QueryRow(db.WithList(ctx, "keys", keys),
		"SELECT groupArray(outcome_id) FROM outcome_rows WHERE project_id = ? AND outcome_key IN keys", project).Scan(&taken)
	for _, id := range taken {
		k.taken[id] = true
	}
	return err
}

func (s *Service) findByID(ctx context.Context, project uuid.UUID, ids []uuid.UUID, k *knowledge) error {
	if len(ids) == 0 {
		return nil
	}
	var targets []target
	ctx, condition, args := locate.ByID(ctx, project, ids)
	err := s.db.Select(ctx, &targets, "SELECT DISTINCT decision_id, question_id FROM decision_rows WHERE "+condition+" SETTINGS use_skip_indexes = 0", args...)
	for _, t := range targets {
		k.byID[t.ID] = append(k.byID[t.ID], t)
	}
	return err
}

func (s *Service) findNamed(ctx context.Context, from Sender, names []string, k *knowledge) error {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		named := namedQuestion{name: name}
		if question.IsID(name) {
			named = namedQuestion{id: name}
		}
		q, err := s.questions.find(ctx, from.Project, from.BundleETag, name)
		if err != nil {
			return err
		}
		if q != nil {
			named.id, named.question = q.ID(), q
		}
		k.named[name] = named
	}
	return nil
}

func (s *Service) findByRef(ctx context.Context, project uuid.UUID, refs []string, k *knowledge) error {
	if len(refs) == 0 {
		return nil
	}
	var targets []target
	err := s.db.Select(db.WithList(ctx, "refs", refs), &targets, `
		SELECT DISTINCT external_ref, decision_id, question_id, family_id, question_name FROM decision_refs
		WHERE project_id = ? AND external_ref IN refs AND NOT shadow
		LIMIT ? BY external_ref, question_name SETTINGS optimize_distinct_in_order = 0`,
		project, maxListed)
	for _, t := range targets {
		k.byRef[t.Ref] = append(k.byRef[t.Ref], t)
	}
	return err
}

// match returns the decisions that o labels. If there are none because its
// label is not an answer to their question, or to the one that it names, it
// returns that question.
func (k *knowledge) match(o *outcome) (ids []uuid.UUID, misfit *wire.Question) {
	targets, named := k.byID[o.decisionID], o.named
	for _, t := range k.byRef[o.ref] {
		if named.id != "" && (named.id == t.QuestionID || named.id == t.FamilyID) || named.name != "" && named.name == t.AskedAs {
			targets = append(targets, t)
		}
	}
	if len(targets) == 0 && !fits(named.question, o.label) {
		return nil, named.question
	}
	for _, t := range targets {
		if q := k.questions[t.QuestionID]; fits(q, o.label) {
			ids = append(ids, t.ID)
		} else {
			misfit = q
		}
	}
	if len(ids) > 0 {
		slices.SortFunc(ids, func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) })
		return slices.Compact(ids), nil
	}
	return nil, misfit
}

// fits reports whether label can be the truth about q, which may be nil.
func fits(q *wire.Question, label wire.Label) bool {
	_, isBool := label.Bool()
	_, isLevel := label.Level()
	switch {
	case q == nil:
		return true
	case q.Type() == wire.Noul:
		return isBool
	case q.IsFamily():
		return !isLevel
	}
	return q.Index(label) >= 0
}

// expectation describes the labels that fit q.
func expectation(q *wire.Question) string {
	switch {
	case q.Type() == wire.Noul:
		return "true or false"
	case q.Type() == wire.Score:
		return fmt.Sprintf("the index of a level, from 0 to %d", q.Len()-1)
	case q.IsFamily():
		return "an option"
	}
	options := make([]string, q.Len())
	for i := range options {
		options[i] = q.Label(i).JSON()
	}
	return fmt.Sprintf("one of the question's options: %.300s", strings.Join(options, ", "))
}
