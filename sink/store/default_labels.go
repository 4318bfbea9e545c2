package store

import (
	"context"
	"fmt"
	"time"

	"trimset.dev/trimset/wire"
)

// AddDefaultLabels stores a label, with the source rule, for each decision on a
// question that by now has had none for some days and was not blocked. With no
// model the group stands for every model. It is harmless to repeat.
func (s *Store) AddDefaultLabels(ctx context.Context, g Group, label wire.Label, afterDays int, now time.Time) error {
	through := now.Add(-time.Duration(afterDays) * 24 * time.Hour)
	q := AnswerQuery{
		Group: g, Kinds: []Kind{DatedImport, UndatedImport, Audit, Marked, Ungated, Gated},
		To: through, DefaultLabel: label, DefaultThrough: through,
	}
	p, err := s.bind(ctx, q)
	if err == nil {
		p["days"] = afterDays
		err = s.db.Exec(ctx, `
			INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json, source, observed_at)
			SELECT project_id, concat('default_rule:', toString(decision_id)), decision_id, @default_label, 'rule', ts + toIntervalDay(@days)
			FROM (`+labelJoin{Decisions: decisionsOfGroup}.String()+`)
			WHERE label_class = -1 AND `+defaultApplies+` AND has(classes, `+defaultHash+`)`+answerSettings, p.args()...)
	}
	if err != nil {
		return fmt.Errorf("applying the default rule of %s: %w", g.Question.ID(), err)
	}
	return nil
}
