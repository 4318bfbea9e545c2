package decision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

// maxListed bounds the decisions that are read for one reference. The outcome
// labels the others too.
const maxListed = 100

// knowledge is what the database holds that bears on a batch of outcomes. It shapes
// the receipt and tells what is deleted. The views do the joining, whatever has arrived by then.
type knowledge struct {
	taken     map[string]bool    // outcome ids
	holders   map[uuid.UUID]bool // the batches that have those
	named     map[string]namedQuestion
	byID      map[uuid.UUID][]store.Target
	byRef     map[string][]store.Target
	questions map[string]*wire.Question
	varying   []string // the catalog's ids; read only if a label depends on it

	project uuid.UUID
	graves  *tombstone.Set
}

// A namedQuestion is what an outcome's question stands for.
type namedQuestion struct {
	id, name string         // either may be empty
	question *wire.Question // nil while the project has none such
}

func (s *Writer) lookUp(ctx context.Context, from Sender, outcomes []outcome) (*knowledge, error) {
	k := &knowledge{
		taken: map[string]bool{}, holders: map[uuid.UUID]bool{}, named: map[string]namedQuestion{}, questions: map[string]*wire.Question{},
		byID: map[uuid.UUID][]store.Target{}, byRef: map[string][]store.Target{}, project: from.Project,
	}
	var outcomeIDs, refs, names []string
	var ids []uuid.UUID
	for _, o := range outcomes {
		if o.id != "" {
			outcomeIDs = append(outcomeIDs, o.id)
		}
		if o.ref == "" {
			ids = append(ids, o.decisionID)
		} else {
			refs, names = append(refs, o.ref), append(names, o.question)
		}
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.findTaken(groupCtx, from.Project, outcomeIDs, k) })
	group.Go(func() error { return s.findByID(groupCtx, from.Project, ids, k) })
	group.Go(func() error { return s.findNamed(groupCtx, from, names, k) })
	group.Go(func() error { return s.findByRef(groupCtx, from.Project, refs, k) })
	group.Go(func() (err error) {
		k.graves, err = s.tombstones.Current(groupCtx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("matching outcomes: %w", err)
	}

	var asked []string
	for _, targets := range slices.Concat(slices.Collect(maps.Values(k.byID)), slices.Collect(maps.Values(k.byRef))) {
		for _, t := range targets {
			asked = append(asked, t.QuestionID)
		}
	}
	if err := s.questions.addDefinitions(ctx, from.Project, asked, k.questions); err != nil {
		return nil, err
	}
	return k, s.findVarying(ctx, from.Project, outcomes, k)
}

func (s *Writer) findTaken(ctx context.Context, project uuid.UUID, ids []string, k *knowledge) error {
	taken, err := store.New(s.db).TakenOutcomeIDs(ctx, project, ids)
	for id, batch := range taken {
		k.taken[id], k.holders[batch] = true, true
	}
	return err
}

func (s *Writer) findByID(ctx context.Context, project uuid.UUID, ids []uuid.UUID, k *knowledge) error {
	targets, err := store.New(s.db).TargetsByID(ctx, project, ids)
	for _, t := range targets {
		k.byID[t.ID] = append(k.byID[t.ID], t)
	}
	return err
}

func (s *Writer) findNamed(ctx context.Context, from Sender, names []string, k *knowledge) error {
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

func (s *Writer) findByRef(ctx context.Context, project uuid.UUID, refs []string, k *knowledge) error {
	targets, err := store.New(s.db).TargetsByRef(ctx, project, refs, maxListed)
	for _, t := range targets {
		k.byRef[t.Ref] = append(k.byRef[t.Ref], t)
	}
	return err
}

// findVarying reads the catalog, whose families' options vary, unless every label is on its list.
func (s *Writer) findVarying(ctx context.Context, project uuid.UUID, outcomes []outcome, k *knowledge) (err error) {
	offList := func(o outcome) bool {
		return !k.fits(k.named[o.question].question, o.label) ||
			slices.ContainsFunc(k.targets(&o), func(t store.Target) bool { return !k.fits(k.questions[t.QuestionID], o.label) })
	}
	if slices.ContainsFunc(outcomes, offList) {
		k.varying, err = s.questions.Known(ctx, project, func(question.Settings) bool { return true })
	}
	return err
}

func (o *outcome) address(named namedQuestion) store.Address {
	return store.Address{DecisionID: o.decisionID, Ref: o.ref, QuestionID: named.id, QuestionName: named.name}
}

// targets returns the decisions that o names.
func (k *knowledge) targets(o *outcome) []store.Target {
	address := o.address(k.named[o.question])
	return slices.DeleteFunc(slices.Concat(k.byID[o.decisionID], k.byRef[o.ref]), func(t store.Target) bool { return !address.Names(t) })
}

// match returns the decisions that o labels, and notes in o when the newest was made.
// If there are none because its label is not an answer to their question, or to the one
// that it names, it returns that question.
func (k *knowledge) match(o *outcome) (ids []uuid.UUID, misfit *wire.Question) {
	targets := k.targets(o)
	if named := k.named[o.question].question; len(targets) == 0 && !k.fits(named, o.label) {
		return nil, k.governing(named)
	}
	for _, t := range targets {
		if q := k.questions[t.QuestionID]; k.fits(q, o.label) {
			ids = append(ids, t.ID)
			if t.TS.After(o.decided) {
				o.decided = t.TS
			}
		} else {
			misfit = k.governing(q)
		}
	}
	if len(ids) > 0 {
		slices.SortFunc(ids, func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) })
		return slices.Compact(ids), nil
	}
	return nil, misfit
}

func (o *outcome) forTombstones() tombstone.Outcome {
	return tombstone.Outcome{DecisionID: o.decisionID, Ref: o.ref, ObservedAt: o.observedAt, Undated: o.undated, Decided: o.decided}
}

// deleted reports whether a deletion keeps o out.
func (k *knowledge) deleted(o outcome) bool {
	if !k.graves.CoversOutcome(k.project, o.forTombstones()) {
		return false
	}
	k.match(&o)
	return k.graves.CoversOutcome(k.project, o.forTombstones())
}

// fits reports whether label can be the truth about q, which may be nil.
func (k *knowledge) fits(q *wire.Question, label wire.Label) bool {
	return store.Fits(label, k.governing(q))
}

// governing returns the question that says which labels q takes: its family if the options vary, or else itself.
func (k *knowledge) governing(q *wire.Question) *wire.Question {
	if q != nil && slices.Contains(k.varying, q.FamilyID()) {
		return q.Family()
	}
	return q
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
