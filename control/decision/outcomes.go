package decision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/wire"
)

const (
	maxOutcomeIDLen = 128
	// maxAhead stops a mistyped year from outranking every later correction.
	maxAhead = 366 * 24 * time.Hour
	// spoolTime is how long a decision that the proxy has made takes to be stored.
	spoolTime = 2 * time.Second
)

// A Status is what became of one outcome.
type Status string

// The statuses.
const (
	Matched   Status = "matched"
	Held      Status = "held" // until its decision arrives
	Duplicate Status = "duplicate"
	Rejected  Status = "rejected"
)

// A Result is what became of one outcome.
type Result struct {
	Index       int         `json:"index"`
	Status      Status      `json:"status"`
	DecisionIDs []uuid.UUID `json:"decision_ids"`
	Message     *string     `json:"message"`
}

// An OutcomeReceipt says what became of a request of outcomes.
type OutcomeReceipt struct {
	Matched int      `json:"matched"`
	Held    int      `json:"held"`
	Results []Result `json:"results"`
	// UnknownQuestions are those that held outcomes name and the project has never asked.
	UnknownQuestions []string `json:"unknown_questions,omitempty"`
	Rejections
}

func (r *OutcomeReceipt) reject(index int, p *problem.Error) {
	r.Rejections.reject(index, p)
	r.Results[index].Status, r.Results[index].Message = Rejected, &p.Detail
}

// An outcome is a well-formed outcome/1.
type outcome struct {
	index      int
	id         string
	decisionID uuid.UUID
	ref        string
	question   string // a name or an id
	label      wire.Label
	source     string
	observedAt time.Time

	keyID   uuid.UUID     // that sent it
	batchID uuid.UUID     // or zero
	undated bool          // observedAt is the time of its import
	named   namedQuestion // what question stands for
	decided time.Time     // of the newest decision that it labels, if any
}

func readOutcome(m *strict.Members) outcome {
	needWord(m, "schema", wire.OutcomeSchema)
	o := outcome{
		id:         m.Text("outcome_id", maxOutcomeIDLen),
		decisionID: takeID(m, "decision_id"),
		ref:        m.Text("external_ref", wire.MaxRefLen),
		question:   m.Text("question", wire.MaxNameLen),
		source:     needWord(m, "source", "human_review", "downstream", "rule"),
	}
	m.Need("label", &o.label)
	if m.Need("observed_at", &o.observedAt) && (o.observedAt.Year() <= 1970 || time.Until(o.observedAt) > maxAhead) {
		m.Fail("observed_at", "must lie between 1971 and a year from now")
	}
	switch byID := o.decisionID != uuid.Nil; {
	case byID && (o.ref != "" || o.question != ""):
		m.Fail("decision_id", "must not come with external_ref or question")
	case !byID && o.ref == "":
		m.Fail("decision_id", "is required, unless there are external_ref and question")
	case !byID:
		m.Require("question", o.question)
	}
	return o
}

// Outcomes stores the outcomes of a body that is {outcomes, batch_id?, undated?}. A dry
// run gives the same receipt and stores nothing.
func (s *Writer) Outcomes(ctx context.Context, from Sender, body []byte, dryRun bool) (*OutcomeReceipt, error) {
	committer := s.outcomes.of(from.Project)
	arrived := committer.expect()
	defer arrived()

	var batchID uuid.UUID
	var undated bool
	b, err := openList(body, "outcomes", func(m *strict.Members) {
		batchID = takeID(m, "batch_id")
		m.Take("undated", &undated)
	})
	if err != nil {
		return nil, err
	}
	receipt := &OutcomeReceipt{Results: make([]Result, len(b.items))}
	outcomes := make([]outcome, 0, len(b.items))
	for i := range b.items {
		receipt.Results[i] = Result{Index: i, DecisionIDs: []uuid.UUID{}}
		m := b.open(i)
		o := readOutcome(m)
		if p := m.Close(); p != nil {
			receipt.reject(i, p)
			continue
		}
		o.index, o.keyID, o.batchID, o.undated = i, from.KeyID, batchID, undated
		outcomes = append(outcomes, o)
	}

	known, err := s.lookUp(ctx, from, outcomes)
	// What a deletion covers cannot be held, so a new decision gets time to arrive. A batch does not race its decisions.
	if err == nil && !dryRun && batchID == uuid.Nil && slices.ContainsFunc(outcomes, known.deleted) {
		arrived()
		if !job.Sleep(ctx, spoolTime) {
			return nil, ctx.Err()
		}
		known, err = s.lookUp(ctx, from, outcomes)
	}
	if err != nil {
		return nil, err
	}
	var admitted []outcome
	for _, o := range outcomes {
		o.named = known.named[o.question]
		if receipt.admit(b, &o, known) {
			admitted = append(admitted, o)
		}
	}
	if err := receipt.settle(len(b.items)); err != nil || dryRun {
		return receipt, err
	}
	err = s.batches.Into(ctx, from.Actor, batchID, func() error {
		if err := s.batches.Overlap(ctx, from.Project, batchID, slices.Collect(maps.Keys(known.holders))); err != nil {
			return err
		}
		_, err := committer.commit(ctx, admitted, arrived, func(group []*commit[outcome]) error {
			return s.storeOutcomes(ctx, from.Project, group)
		})
		return err
	})
	return receipt, err
}

// admit writes o's result, and reports whether o is to be stored.
func (r *OutcomeReceipt) admit(b list, o *outcome, known *knowledge) bool {
	result := &r.Results[o.index]
	ids, misfit := known.match(o)
	result.DecisionIDs = append(result.DecisionIDs, ids...)
	// A duplicate counts too, as the first reply may never have arrived.
	if len(ids) == 0 && o.question != "" && o.named.question == nil && !slices.Contains(r.UnknownQuestions, o.question) {
		r.UnknownQuestions = append(r.UnknownQuestions, o.question)
	}
	switch {
	case known.taken[o.id]:
		result.Status = Duplicate
		return false
	case misfit != nil:
		r.reject(o.index, b.problem(problem.Invalid, o.index, "label", "must be %s", expectation(misfit)))
		return false
	case known.deleted(*o):
		member := "external_ref"
		if o.ref == "" {
			member = "decision_id"
		}
		r.reject(o.index, b.problem(problem.Invalid, o.index, member, "is covered by a deletion; if the outcome is for a newer decision, send it again once that is stored"))
		return false
	case len(ids) > 0:
		result.Status = Matched
		r.Matched++
	default:
		result.Status, result.Message = Held, new("no such decision has arrived; the outcome waits 30 days for one")
		if others := known.byRef[o.ref]; len(others) > 0 {
			*result.Message += fmt.Sprintf("; this reference has a decision on the question %q", cmp.Or(others[0].AskedAs, others[0].QuestionID))
		}
		r.Held++
	}
	known.taken[o.id] = o.id != ""
	return true
}

// Reviewed stores a reviewer's label as a human_review outcome. Of the outcomes
// with one outcomeID, only the first is kept.
func (s *Writer) Reviewed(ctx context.Context, by change.Actor, outcomeID string, decision uuid.UUID, label wire.Label, observedAt time.Time) error {
	o := outcome{id: outcomeID, decisionID: decision, label: label, source: "human_review", observedAt: observedAt, keyID: by.KeyID}
	known, err := s.lookUp(ctx, Sender{Actor: by}, []outcome{o})
	if err != nil {
		return err
	}
	switch ids, misfit := known.match(&o); {
	case misfit != nil:
		return problem.At("/label", "must be %s", expectation(misfit))
	case len(ids) == 0 || known.deleted(o):
		return problem.NotFound.Errorf("this project has no decision %s", decision)
	case known.taken[o.id]:
		return nil
	}
	_, err = s.outcomes.of(by.Project).commit(ctx, []outcome{o}, func() {}, func(group []*commit[outcome]) error {
		return s.storeOutcomes(ctx, by.Project, group)
	})
	return err
}
