package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"
)

// An Answer is one that an AnswerQuery selected, with its current label.
type Answer struct {
	Probabilities []float64 // as they were sent
	Label         AnswerLabel
	Tag           string // the value of the query's tag, or ""

	TS        time.Time
	Kind      Kind
	Version   int       // of the policy that it was made under, or 0
	Automated bool      // the policy acted on it
	Blocked   bool      // by the policy, or by the action that was reported
	Batch     uuid.UUID // that imported it, or zero
	Stratum   StratumID

	Case  uint64  // equal for decisions that share a reference, and 0 without one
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

// Answers calls each for the answers that a query selects, in the order of a hash of
// their ids. An answer is valid until each returns.
func (s *Store) Answers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	if q.Shares != nil && len(q.Shares) == 0 {
		return nil
	}
	if err := s.answers(ctx, q, each); err != nil {
		return fmt.Errorf("reading the answers of %q to %s: %w", q.Model, q.Question.ID(), err)
	}
	return nil
}

func (s *Store) answers(ctx context.Context, q AnswerQuery, each func(*Answer)) error {
	ctx, p, err := s.bind(ctx, q)
	if err != nil {
		return err
	}
	top := q.Share
	for _, share := range q.Shares {
		top = max(top, share)
	}
	p["top_share"] = top
	labeled := labelJoin{
		Decisions: `
			SELECT *, sipHash64(decision_id) AS id_hash, sipHash64(kind, band, model_served, version) AS stratum FROM (` + q.selected() + `)
			WHERE sipHash64(decision_id, 'sample') / exp2(64) <= transform(stratum, @strata, @shares, toFloat64(@share))`,
		ByIDHash: true, NoDefaultRule: true, HoldDecisions: q.Few, OnlyLabeled: q.OnlyLabeled && q.DefaultLabel.IsZero(),
	}
	// Probabilities travel as bytes, because the driver reads an array by reflection.
	rows, err := s.db.Query(ctx, `
		WITH if(label_class = -1 AND `+defaultApplies+`, indexOf(classes, `+defaultHash+`) - 1, label_class) AS class
		SELECT reinterpretAsString(probabilities), toInt16(class), label_source, label_key_id, label_batch_id, tag,
			micros, kind, version, toBool(automated), toBool(blocked), batch, stratum, case_hash, sipHash64(decision_id, toUInt64(@seed)) / exp2(64)
		FROM (`+labeled.String()+`)
		WHERE (class != -1 OR NOT @only_labeled) AND NOT (known AND toUnixTimestamp64Micro(label_received_at) <= @known_stored_by)
		ORDER BY id_hash LIMIT @limit`+answerSettings, p.args()...)
	if err != nil {
		return err
	}
	defer rows.Close()

	var (
		a       Answer
		packed  string
		class   int16
		micros  int64
		version uint32
	)
	columns := []any{
		&packed, &class, &a.Label.Source, &a.Label.KeyID, &a.Label.Batch, &a.Tag,
		&micros, (*uint8)(&a.Kind), &version, &a.Automated, &a.Blocked, &a.Batch, (*uint64)(&a.Stratum), &a.Case, &a.Split,
	}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		a.Probabilities = a.Probabilities[:0]
		for b := packed; len(b) >= 8; b = b[8:] {
			a.Probabilities = append(a.Probabilities, math.Float64frombits(binary.LittleEndian.Uint64([]byte(b[:8]))))
		}
		a.Label.Class, a.TS, a.Version = int(class), time.UnixMicro(micros).UTC(), int(version)
		each(&a)
	}
	return rows.Err()
}
