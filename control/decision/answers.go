package decision

import (
	"context"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

const (
	// MaxAnswers is the most that a request of past answers may hold.
	MaxAnswers = 4000
	// AnswerSource is the source of the labels that come with past answers.
	AnswerSource = "downstream"
)

// An AnswerReceipt says what became of a request of past answers.
type AnswerReceipt struct {
	Stored   int `json:"stored"`
	Labels   int `json:"labels"`
	Withheld int `json:"withheld"` // since a deletion covers them
}

// An answer is an imported decision with its label, if it has one.
type answer struct {
	call      row.Call
	label     wire.Label
	outcomeID string
	undated   bool // its time is that of the import
}

func (a *answer) deleted(gone tombstone.Filter) bool {
	if a.undated {
		return gone.CoversUndated(&a.call)
	}
	return gone.Covers(&a.call)
}

// Answers stores in a batch the rows of a body that is {question, question_name?, answers}, or none of them.
//
// It is Records and Outcomes in one, for a sender that knows its rows to be new. It looks nothing
// up, so its cost does not grow with the tables. The views show a row that is sent again once.
func (s *Writer) Answers(ctx context.Context, from Sender, batchID uuid.UUID, body []byte) (*AnswerReceipt, error) {
	committer := s.answers.of(from.Project)
	arrived := committer.expect()
	defer arrived()

	if batchID == uuid.Nil {
		return nil, problem.NotFound.Errorf("this project has no such batch")
	}
	answers, err := readAnswers(from, batchID, body)
	if err != nil {
		return nil, err
	}
	receipt := new(AnswerReceipt)
	receipt.Stored, err = committer.commit(ctx, answers, arrived, func(group []*commit[answer]) error {
		s.storeByBatch(ctx, from.Actor, group)
		return nil
	})
	if err != nil {
		return nil, err
	}
	receipt.Withheld = len(answers) - receipt.Stored
	for i := range answers[:receipt.Stored] {
		if !answers[i].label.IsZero() {
			receipt.Labels++
		}
	}
	return receipt, nil
}

func readAnswers(from Sender, batchID uuid.UUID, body []byte) ([]answer, error) {
	m, err := strict.Body(body)
	if err != nil {
		return nil, err
	}
	var definition json.RawMessage
	b := list{member: "answers"}
	m.Need("question", &definition)
	m.Need(b.member, &b.items)
	name := m.Text("question_name", wire.MaxNameLen)
	if err := m.Close(); err != nil {
		return nil, err
	}
	if len(b.items) == 0 {
		return nil, problem.At("/answers", "must not be empty")
	}
	if len(b.items) > MaxAnswers {
		return nil, problem.TooLarge.Errorf("a request has at most %d answers, and this one has %d", MaxAnswers, len(b.items))
	}
	q, err := wire.ParseQuestion(definition)
	if err != nil || q.IsFamily() {
		return nil, problem.At("/question", "must be a question/1 document with its options")
	}
	answers, decisions, now := make([]answer, len(b.items)), make([]row.Decision, len(b.items)), time.Now()
	for i := range answers {
		a := &answers[i]
		decisions[i] = row.Decision{Question: q, QuestionName: name}
		a.call = row.Call{
			Project: from.Project, KeyID: from.KeyID, RequestID: batchID,
			Format: wire.Direct, ModelRequested: store.ImportModel, Decisions: decisions[i : i+1],
		}
		m := b.open(i)
		a.read(m, from.Settings.Privacy)
		if p := m.Close(); p != nil {
			return nil, p
		}
		if p := b.checkTime(i, a.call.Time, now, from.Settings); p != nil {
			return nil, p
		}
	}
	return answers, nil
}

func (a *answer) read(m *strict.Members, privacy project.Privacy) {
	c, d := &a.call, &a.call.Decisions[0]
	q := d.Question
	d.ID = needID(m, "decision_id")
	m.Need("ts", &c.Time)
	c.Time = c.Time.Truncate(time.Microsecond)
	m.Take("undated", &a.undated)
	c.ModelServed = needText(m, "model_served", wire.MaxModelLen)
	d.Probabilities = takeProbabilities(m, q.Type())
	if len(d.Probabilities) != q.Len() {
		m.Fail("probabilities", "must have the %d values that the question calls for", q.Len())
	}
	c.LatencyMS, d.CostUSD = takeAmount(m, "latency_ms"), takeAmount(m, "cost_usd")
	c.ExternalRef = m.Text("external_ref", wire.MaxRefLen)
	c.Session = m.Text("session", wire.MaxSessionLen)
	c.TraceID, c.SpanID = takeTrace(m)
	c.Tags = takeTags(m, privacy)

	a.outcomeID = m.Text("outcome_id", maxOutcomeIDLen)
	if !m.Take("label", &a.label) {
		return
	}
	m.Require("outcome_id", a.outcomeID)
	// An option that is not on the list counts if the options vary, and the views pass over it if not.
	if !store.Fits(a.label, q) && (q.Family() == nil || !store.Fits(a.label, q.Family())) {
		m.Fail("label", "must be %s", expectation(q))
	}
}

// storeByBatch gives each request its error. Those into one batch share the looks at it, as they share the insert.
func (s *Writer) storeByBatch(ctx context.Context, a change.Actor, group []*commit[answer]) {
	type sender struct{ key, batch uuid.UUID }
	bySender := map[sender][]*commit[answer]{}
	for _, sent := range group {
		from := sender{sent.items[0].call.KeyID, sent.items[0].call.RequestID}
		bySender[from] = append(bySender[from], sent)
	}
	for from, requests := range bySender {
		a.KeyID = from.key
		err := s.batches.Into(ctx, a, from.batch, func() error { return s.storeAnswers(ctx, a.Project, requests) })
		for _, sent := range requests {
			sent.err = err
		}
	}
}

// storeAnswers takes the answers that a deletion covers out of their requests, and stores the others.
func (s *Writer) storeAnswers(ctx context.Context, project uuid.UUID, group []*commit[answer]) error {
	return s.tombstones.Insert(ctx, project, func(gone tombstone.Filter) error {
		n := 0
		for _, sent := range group {
			sent.items = slices.DeleteFunc(sent.items, func(a answer) bool { return a.deleted(gone) })
			n += len(sent.items)
		}
		calls, labels := make([]row.Call, 0, n), make([]store.NewOutcome, 0, n)
		for _, sent := range group {
			for i := range sent.items {
				a := &sent.items[i]
				calls = append(calls, a.call)
				if !a.label.IsZero() {
					labels = append(labels, store.NewOutcome{
						Address: store.Address{DecisionID: a.call.Decisions[0].ID}, ID: a.outcomeID, Label: a.label,
						Source: AnswerSource, ObservedAt: store.Undated, KeyID: a.call.KeyID, BatchID: a.call.RequestID,
					})
				}
			}
		}
		if err := sink.Insert(ctx, s.db, calls); err != nil {
			return err
		}
		return store.New(s.db).AddOutcomes(ctx, project, labels)
	})
}
