package decision

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// clockSlack is how far ahead of the server a record's time may be.
const clockSlack = 5 * time.Minute

// Records stores the records of a body that is {records, questions?, client?, batch_id?}.
func (s *Writer) Records(ctx context.Context, from Sender, body []byte) (*Receipt, error) {
	committer := s.records.of(from.Project)
	arrived := committer.expect()
	defer arrived()

	var definitions map[string]json.RawMessage
	var client json.RawMessage
	var batchID uuid.UUID
	b, err := openList(body, "records", func(m *strict.Members) {
		m.Take("questions", &definitions)
		m.Take("client", &client)
		batchID = takeID(m, "batch_id")
	})
	if err != nil {
		return nil, err
	}
	questions, err := parseDefinitions(definitions)
	if err != nil {
		return nil, err
	}
	if err := s.noteClient(from.Project, client); err != nil {
		return nil, err
	}

	receipt := new(Receipt)
	records := readRecords(b, from.Settings, receipt)
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.questionID
	}
	if err := s.questions.addDefinitions(ctx, from.Project, ids, questions); err != nil {
		return nil, err
	}
	calls := make([]row.Call, 0, len(records))
	for _, r := range records {
		if p := cmp.Or(r.attach(b, questions[r.questionID]), r.join(b, batchID)); p != nil {
			receipt.reject(r.index, p)
			continue
		}
		r.call.Project, r.call.KeyID = from.Project, from.KeyID
		calls = append(calls, r.call)
	}
	if err := receipt.settle(len(b.items)); err != nil {
		return receipt, err
	}

	err = s.batches.Into(ctx, from.Actor, batchID, func() (err error) {
		receipt.Stored, err = committer.commit(ctx, calls, arrived, func(group []*commit[row.Call]) error {
			return s.storeRecords(ctx, from.Project, group)
		})
		return err
	})
	receipt.Duplicates = len(calls) - receipt.Stored
	return receipt, err
}

func parseDefinitions(definitions map[string]json.RawMessage) (map[string]*wire.Question, error) {
	if len(definitions) > MaxItems {
		return nil, problem.TooLarge.Errorf("a request has at most %d questions", MaxItems)
	}
	questions := make(map[string]*wire.Question, len(definitions))
	for _, id := range slices.Sorted(maps.Keys(definitions)) {
		at := strict.Pointer("/questions", id)
		q, err := wire.ParseQuestion(definitions[id])
		if err != nil {
			return nil, problem.At(at, "is not a question/1 document: %v", err)
		}
		if q.ID() != id {
			p := problem.QuestionHashMismatch.Errorf("the definition at %s has the id %s", at, q.ID())
			p.Pointer = at
			return nil, p
		}
		questions[id] = q
	}
	return questions, nil
}

func (s *Writer) noteClient(projectID uuid.UUID, client json.RawMessage) error {
	if client == nil {
		return nil
	}
	m := strict.Open("/client", client)
	sdk, version := m.Text("sdk", 64), m.Text("version", 64)
	var dropped uint64
	m.Take("dropped_since_last", &dropped)
	if err := m.Close(); err != nil {
		return err
	}
	if dropped > 0 {
		s.log.Warn("a client dropped items before it could send them", zap.Stringer("project_id", projectID),
			zap.String("sdk", sdk), zap.String("version", version), zap.Uint64("dropped", dropped))
	}
	return nil
}

func readRecords(b list, settings *project.Settings, receipt *Receipt) []record {
	now := time.Now()
	records := make([]record, 0, len(b.items))
	for i := range b.items {
		m := b.open(i)
		r := readRecord(m, settings.Privacy)
		r.takeRawState(m, settings.Privacy.StoreRawState)
		p := m.Close()
		if p == nil {
			p = b.checkTime(i, r.call.Time, now, settings)
		}
		if p != nil {
			receipt.reject(i, p)
			continue
		}
		r.index = i
		records = append(records, r)
	}
	return records
}

func (b list) checkTime(index int, ts, now time.Time, settings *project.Settings) *problem.Error {
	if ts.Before(now.AddDate(0, 0, -settings.RetentionDays)) || ts.After(now.Add(clockSlack)) {
		return b.problem(problem.TimestampOutOfRange, index, "ts", "must lie between %d days ago, the project's retention, and 5 minutes from now", settings.RetentionDays)
	}
	return nil
}

// attach gives the record its question, q, which is nil if it is not known.
func (r *record) attach(b list, q *wire.Question) *problem.Error {
	d := &r.call.Decisions[0]
	switch {
	case q == nil:
		return b.problem(problem.UnknownQuestion, r.index, "question_id", "is new to this project; send its definition in questions")
	case q.IsFamily():
		return b.problem(problem.Invalid, r.index, "question_id", "is a family; a record names the question with its options")
	case q.Type() != r.typ:
		return b.problem(problem.Invalid, r.index, "type", "must be %s, as its question's is", q.Type())
	case d.Probabilities != nil && len(d.Probabilities) != q.Len():
		return b.problem(problem.Invalid, r.index, "probabilities", "must have the %d values that its question calls for", q.Len())
	}
	d.Question = q
	return nil
}

// join makes the record part of a batch, unless batchID is zero.
func (r *record) join(b list, batchID uuid.UUID) *problem.Error {
	if batchID == uuid.Nil {
		return nil
	}
	if r.call.RawState != nil {
		return b.problem(problem.Invalid, r.index, "raw_state", "must be left out: the records of a batch share one request_id, by which a state is found")
	}
	if own := r.call.RequestID; own != uuid.Nil && own != batchID {
		return b.problem(problem.Invalid, r.index, "request_id", "must be left out: a record in a batch takes the batch's id")
	}
	r.call.RequestID = batchID
	return nil
}
