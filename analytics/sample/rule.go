package sample

import (
	"context"
	"fmt"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A DefaultRule labels a decision that has had no outcome for AfterDays, unless it was blocked.
type DefaultRule struct {
	AfterDays int
	Label     wire.Label
}

const (
	ruleSource = "rule"
	// ruleKeyPrefix and the decision's id are the key of a stored default label.
	ruleKeyPrefix = "default_rule:"

	// A blocked fraud cannot charge back, so its silence says nothing.
	ruleApplies = `NOT blocked AND ts + toIntervalDay(@rule_days) <= fromUnixTimestamp64Micro(@now)`
	ruleHash    = `cityHash64(JSONExtractRaw(@rule_label))`
)

// ApplyDefaultRule stores the labels that the rule gives by s.Now, for every
// model, so that the views show them. Any other source of label outranks them.
// It is harmless to repeat or to run twice at once, and Load does not need it.
func ApplyDefaultRule(ctx context.Context, d *db.DB, s Spec) error {
	if s.DefaultRule == nil {
		return nil
	}
	err := d.Exec(ctx, `
		INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json, source, observed_at)
		SELECT @project, concat('`+ruleKeyPrefix+`', toString(decision_id)), decision_id, @rule_label, '`+ruleSource+`', ts + toIntervalDay(@rule_days)
		FROM (`+decisions+`) AS d
		LEFT ANY JOIN (`+options+`) AS q USING (question_id)
		LEFT ANY JOIN (
			SELECT decision_id, groupArray(cityHash64(JSONExtractRaw(label_json))) AS label_hashes
			FROM outcome_targets WHERE project_id = @project GROUP BY decision_id
		) AS o USING (decision_id)
		WHERE `+ruleApplies+` AND has(classes, `+ruleHash+`) AND NOT hasAny(classes, label_hashes)`+settings,
		s.arguments(window{})...)
	if err != nil {
		return fmt.Errorf("applying the default rule of %s: %w", s.Question.ID(), err)
	}
	return nil
}
