package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

// An Answer is one that an AnswerQuery selected, with its current label.
type Answer struct {
	Probabilities []float64 // as they were sent
	Second        []float64 // the answer of the query's second model, or empty
	SecondBatch   uuid.UUID // that imported that, or zero
	Label         AnswerLabel
	Tag           string // the value of the query's tag, or ""

	TS        time.Time
	Kind      Kind
	Version   int       // of the policy that it was made under, or 0
	Automated bool      // the policy acted on it
	Blocked   bool      // by the policy, or by the action that was reported
	Batch     uuid.UUID // that imported it, or zero
	Stratum   StratumID

	Case  uint64  // equal for decisions that share a session, or else a reference; 0 with neither
	Split float64 // drawn evenly from [0, 1) by its id and the query's seed
}

// An AnswerLabel is an answer's label, and where it came from. One that the
// query's DefaultLabel gave has nothing but its class.
type AnswerLabel struct {
	Class  int // as label_class of a labelJoin
	Source string
	KeyID  uuid.UUID
	Batch  uuid.UUID
}

const noLabel = -1

// Answers calls each for the answers that a query selects, in the order of a hash of
// their ids. An answer is valid until each returns.
func (s *Store) Answers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	if q.Shares != nil && len(q.Shares) == 0 {
		return nil
	}
	read := s.joinAnswers
	if q.Second.Labels {
		read = s.unlabeledAnswers
	} else if q.Few {
		read = s.matchAnswers
	}
	if err := read(ctx, q, each); err != nil {
		return fmt.Errorf("reading the answers of %q to %s: %w", q.Model, q.Question.ID(), err)
	}
	return nil
}

// joinAnswers leaves the labels to the server, which holds the project's outcomes and can sort on disk.
func (s *Store) joinAnswers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	labeled := labelJoin{Decisions: q.drawn(), ByPrimaryID: true, ByIDHash: true, NoDefaultRule: true, OnlyLabeled: q.OnlyLabeled && q.DefaultLabel.IsZero()}
	var label AnswerLabel
	var class int16
	return s.scanAnswers(ctx, q, `
		WITH `+classOrDefault+` AS class
		SELECT `+q.columns()+`, toInt16(class), label_source, label_key_id, label_batch_id
		FROM (`+labeled.String()+`)
		WHERE (class != -1 OR NOT @only_labeled) AND NOT (known AND toUnixTimestamp64Micro(label_received_at) <= @known_stored_by)
		ORDER BY id_hash LIMIT @limit`,
		[]any{&class, &label.Source, &label.KeyID, &label.Batch}, func(a *Answer) {
			label.Class = int(class)
			a.Label = label
			each(a)
		})
}

// matchAnswers gives what joinAnswers does, and a test holds it to that. It holds the answers, and
// of the outcomes only theirs. Sorting so many columns would triple the server's time.
func (s *Store) matchAnswers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	type unlabeled struct {
		Answer
		target          Target
		idHash          uint64
		known, defaults bool
	}
	var (
		answers      []*unlabeled
		u            unlabeled
		defaultLabel uint64
	)
	t := &u.target
	err := s.scanAnswers(ctx, q, `
		SELECT `+q.columns()+`, primary_id, external_ref, question_id, family_id, question_name, id_hash,
			toBool(known), toBool(`+defaultApplies+`), `+defaultHash+` FROM (`+q.drawn()+`)`,
		[]any{&t.ID, &t.Ref, &t.QuestionID, &t.FamilyID, &t.AskedAs, &u.idHash, &u.known, &u.defaults, &defaultLabel}, func(a *Answer) {
			u.Answer = *a
			u.Probabilities, u.Second = slices.Clone(a.Probabilities), slices.Clone(a.Second)
			answers = append(answers, new(u))
		})
	if err != nil {
		return err
	}
	slices.SortFunc(answers, func(a, b *unlabeled) int { return cmp.Or(cmp.Compare(a.idHash, b.idHash), a.TS.Compare(b.TS)) })
	answers = slices.CompactFunc(answers, func(a, b *unlabeled) bool { return a.idHash == b.idHash })
	subjects := make([]Subject, len(answers))
	for i, a := range answers {
		subjects[i] = Subject{a.target.QuestionID, a.target}
	}
	m, err := s.newMatcher(ctx, q.Project, subjects, matching{n: 1, noDefaultRule: true})
	if err != nil {
		return err
	}
	var kept uint64
	for i, subject := range subjects {
		a, list := answers[i], m.answers[subject.QuestionID]
		var received time.Time
		a.Label.Class = noLabel
		if o := m.current(subject); o != nil {
			a.Label, received = AnswerLabel{list.class(o), o.Source, o.keyID, o.batch}, o.received
		} else if a.defaults {
			a.Label.Class = slices.Index(list.hashes, defaultLabel)
		}
		if q.OnlyLabeled && a.Label.Class == noLabel || a.known && !received.After(q.Known.StoredBy) {
			continue
		}
		each(&a.Answer)
		kept++
		if kept == q.Limit {
			break
		}
	}
	return nil
}

// columns are those of an Answer. Probabilities travel as bytes, because the driver reads an array by reflection.
func (q AnswerQuery) columns() string {
	const own = `reinterpretAsString(probabilities), tag, micros, kind, version, toBool(automated), toBool(blocked), batch, stratum, case_hash,
		sipHash64(decision_id, toUInt64(@seed)) / exp2(64)`
	if q.Second.Model == "" {
		return own
	}
	return own + `, reinterpretAsString(second), second_batch`
}

// scanAnswers takes a query of q's columns and then some more.
func (s *Store) scanAnswers(ctx context.Context, q AnswerQuery, query string, more []any, each func(*Answer)) error {
	p, err := s.bind(ctx, q)
	if err != nil {
		return err
	}
	var (
		a              Answer
		packed, second string
		micros         int64
		version        uint32
	)
	columns := []any{&packed, &a.Tag, &micros, (*uint8)(&a.Kind), &version, &a.Automated, &a.Blocked, &a.Batch, (*uint64)(&a.Stratum), &a.Case, &a.Split}
	if q.Second.Model != "" {
		columns = append(columns, &second, &a.SecondBatch)
	}
	return s.eachRow(ctx, query+answerSettings, p, append(columns, more...), func() error {
		a.Probabilities, a.Second = appendFloats(a.Probabilities[:0], packed), appendFloats(a.Second[:0], second)
		a.TS, a.Version = time.UnixMicro(micros).UTC(), int(version)
		each(&a)
		return nil
	})
}

func appendFloats(dst []float64, packed string) []float64 {
	for ; len(packed) >= 8; packed = packed[8:] {
		dst = append(dst, math.Float64frombits(binary.LittleEndian.Uint64([]byte(packed[:8]))))
	}
	return dst
}
