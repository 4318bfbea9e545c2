package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// TakenOutcomeIDs returns those of some outcome ids that a stored outcome has.
func (s *Store) TakenOutcomeIDs(ctx context.Context, project uuid.UUID, ids []string) (taken []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = "i" + id
	}
	err = s.db.QueryRow(db.WithList(ctx, "keys", keys),
		"SELECT groupArray(outcome_id) FROM outcome_rows WHERE project_id = ? AND outcome_key IN keys", project).Scan(&taken)
	if err != nil {
		return nil, fmt.Errorf("looking for repeated outcomes: %w", err)
	}
	return taken, nil
}

// A Subject is a decision whose outcomes are wanted.
type Subject struct {
	QuestionID string // its own, which a label must fit
	Primary    Target // itself, unless it is a shadow
}

// Outcomes returns, for each subject, up to n of the outcomes that name it and
// fit it. The first gives its label, and each outranks the next.
func (s *Store) Outcomes(ctx context.Context, project uuid.UUID, subjects []Subject, n int) ([][]*wire.Outcome, error) {
	found, err := s.outcomes(ctx, project, subjects, n)
	if err != nil {
		return nil, fmt.Errorf("reading outcomes: %w", err)
	}
	return found, nil
}

func (s *Store) outcomes(ctx context.Context, project uuid.UUID, subjects []Subject, n int) ([][]*wire.Outcome, error) {
	found := make([][]*wire.Outcome, len(subjects))
	// Most decisions have no outcome, and the join takes far longer to plan than this does to run.
	keys, err := s.outcomeKeys(ctx, project, subjects)
	if err != nil || len(keys) == 0 {
		return found, err
	}
	ctx, err = withSubjects(db.WithList(ctx, "keys", keys), project, subjects)
	if err != nil {
		return nil, err
	}
	in := ofKeys("keys", "question_ids")
	in.ofPrimary, in.onlyLabeled = true, true
	rows, err := s.db.Query(ctx, `
		SELECT place, label_json, label_source, label_observed_at, label_outcome_id, label_question
		FROM (`+matches("SELECT * FROM subjects", in)+`)
		ORDER BY `+byPrecedence+` LIMIT @n BY place SETTINGS `+labelSettings,
		clickhouse.Named("project", project), clickhouse.Named("n", n))
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	for rows.Next() {
		var place uint32
		var label string
		o := &wire.Outcome{Schema: wire.OutcomeSchema}
		if err := rows.Scan(&place, &label, &o.Source, &o.ObservedAt, &o.OutcomeID, &o.Question); err != nil {
			return nil, err
		}
		if err := o.Label.UnmarshalJSON([]byte(label)); err != nil {
			return nil, err
		}
		if primary := subjects[place].Primary; o.Question == "" {
			o.DecisionID = new(primary.ID)
		} else {
			o.ExternalRef = primary.Ref
		}
		found[place] = append(found[place], o)
	}
	return found, rows.Err()
}

// outcomeKeys returns the keys of the outcomes that have the id or the reference of a subject.
func (s *Store) outcomeKeys(ctx context.Context, project uuid.UUID, subjects []Subject) (keys []string, err error) {
	var ids []uuid.UUID
	var refs []string
	for _, subject := range subjects {
		ids = append(ids, subject.Primary.ID)
		if ref := subject.Primary.Ref; ref != "" {
			refs = append(refs, ref)
		}
	}
	ctx = db.WithList(db.WithList(ctx, "ids", ids), "refs", refs)
	err = s.db.QueryRow(ctx, "SELECT groupArray(outcome_key) FROM "+namedBy("ids", "refs"), clickhouse.Named("project", project)).Scan(&keys)
	return keys, err
}

// withSubjects sends the table subjects and the list question_ids beside a query.
func withSubjects(ctx context.Context, project uuid.UUID, subjects []Subject) (context.Context, error) {
	table, err := ext.NewTable("subjects",
		ext.Column("place", "UInt32"), ext.Column("project_id", "UUID"), ext.Column("question_id", "String"),
		ext.Column("primary_decision_id", "UUID"), ext.Column("primary_external_ref", "String"), ext.Column("primary_question_id", "String"),
		ext.Column("primary_family_id", "String"), ext.Column("primary_question_name", "String"))
	if err != nil {
		return nil, err
	}
	questions := make([]string, len(subjects))
	for i, s := range subjects {
		p := s.Primary
		if err := table.Append(uint32(i), project, s.QuestionID, p.ID, p.Ref, p.QuestionID, p.FamilyID, p.AskedAs); err != nil {
			return nil, err
		}
		questions[i] = s.QuestionID
	}
	ctx = db.WithList(ctx, "question_ids", questions)
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), nil
}
