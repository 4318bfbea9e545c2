package drift

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/db"
)

const (
	// NewFor is how long a model counts as new. History that is logged later raises nothing.
	NewFor = week

	maxUpgrades           = 100 // at one look
	maxQuestionsOfUpgrade = 20
)

// An Upgrade is a new model that answers under a known name.
type Upgrade struct {
	Project   uuid.UUID `ch:"project_id"`
	Requested string    `ch:"model_requested"`
	Served    string    `ch:"model_served"`
	Previous  string    `ch:"previous"`
	Since     time.Time `ch:"since"`
}

// Upgrades returns those of every project, newest first. Imports name no requested model.
func Upgrades(ctx context.Context, d *db.DB, now time.Time) (upgrades []Upgrade, err error) {
	err = d.Select(ctx, &upgrades, `
		SELECT project_id, model_requested, model_served, since,
			lagInFrame(model_served) OVER (PARTITION BY project_id, model_requested ORDER BY since, model_served) AS previous
		FROM (
			SELECT project_id, model_requested, model_served, min(first_seen) AS since FROM question_sightings
			WHERE model_requested != 'import' GROUP BY project_id, model_requested, model_served)
		QUALIFY previous != '' AND since > `+db.Instant(now.Add(-NewFor))+`
		ORDER BY since DESC LIMIT ? BY project_id`, maxUpgrades)
	if err != nil {
		return nil, fmt.Errorf("looking for new models: %w", err)
	}
	return upgrades, nil
}

// Reports returns one for the question that the model first answered, and for
// each that it took over. A question in a family among known stands as that
// family. The same upgrade and question give the same id and time.
func (u *Upgrade) Reports(ctx context.Context, d *db.DB, known []string) ([]*Report, error) {
	var questions []struct {
		Name string    `ch:"question_name"`
		ID   string    `ch:"id"`
		Seen time.Time `ch:"seen"`
	}
	err := d.Select(db.WithList(ctx, "known", known), &questions, `
		SELECT question_name, minIf(first_seen, model_served = $3) AS seen,
			argMinIf(`+sample.GroupSQL+`, (first_seen, question_id), model_served = $3) AS id
		FROM question_sightings WHERE project_id = $1 AND model_requested = $2
		GROUP BY question_name HAVING id != '' AND min(first_seen) <= `+db.Instant(u.Since)+`
		ORDER BY seen, question_name LIMIT $4`, u.Project, u.Requested, u.Served, maxQuestionsOfUpgrade)
	if err != nil {
		return nil, fmt.Errorf("finding the questions that %q answers: %w", u.Served, err)
	}
	reports := make([]*Report, len(questions))
	for i, q := range questions {
		r := newReport(SilentUpgrade, q.Seen.UTC())
		r.ID = uuid.NewSHA1(u.Project, fmt.Appendf(nil, "%q %q %q", u.Requested, u.Served, q.Name))
		r.QuestionID, r.ModelServed, r.Triggered = q.ID, u.Served, true
		r.Stats = Figures{"model_requested": u.Requested, "previous_model_served": u.Previous}
		r.say("Calls for %q are now answered by %q, and no longer only by %q. A policy for one model gates no other.", u.Requested, u.Served, u.Previous)
		reports[i] = r
	}
	return reports, nil
}

// NoUpgrade returns the report for a group whose model is not new.
func NoUpgrade(g *Group) *Report {
	r := g.newReport(SilentUpgrade)
	r.Stats = Figures{}
	r.say("The model has not taken another's place in the last 7 days.")
	return r
}
