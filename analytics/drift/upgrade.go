package drift

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

const (
	// newFor is how long a model counts as new. History that is logged later raises nothing.
	newFor = week

	// A name with more new models in a day is not being upgraded: its replies say something other than a version.
	maxUpgradesPerDay     = 5
	maxUpgradesPerProject = 100 // at one look
	maxQuestionsOfUpgrade = 20
)

// Upgrades returns each project's new models that answer under a known name, the oldest first.
func Upgrades(ctx context.Context, st *store.Store, now time.Time) (map[uuid.UUID][]store.Upgrade, error) {
	upgrades, err := st.Upgrades(ctx, store.UpgradeQuery{
		After: now.Add(-newFor), PerDay: maxUpgradesPerDay, PerProject: maxUpgradesPerProject, Questions: maxQuestionsOfUpgrade,
	})
	byProject := map[uuid.UUID][]store.Upgrade{}
	for _, u := range upgrades {
		byProject[u.Project] = append(byProject[u.Project], u)
	}
	return byProject, err
}

// ReportUpgrade gives the same upgrade the same id and time. A question in a family among known stands as that family.
func ReportUpgrade(u store.Upgrade, known []string) *Report {
	r := newReport(SilentUpgrade, u.Seen.UTC())
	r.ID = uuid.NewSHA1(u.Project, fmt.Appendf(nil, "%q %q %q", u.Requested, u.Served, u.QuestionName))
	r.QuestionID, r.ModelServed, r.Triggered = u.QuestionID, u.Served, true
	if !slices.Contains(known, u.QuestionID) && slices.Contains(known, u.FamilyID) {
		r.QuestionID = u.FamilyID
	}
	r.Stats = Figures{"model_requested": u.Requested, "previous_model_served": u.Previous}
	r.say("Calls for %q are now answered by %q, and no longer only by %q. A policy for one model gates no other.", u.Requested, u.Served, u.Previous)
	if u.SameDay > maxUpgradesPerDay {
		r.say("%s That name has had %d new models in a day, of which only the first %d are reported: check that the replies name a version.",
			r.Summary(), u.SameDay, maxUpgradesPerDay)
	}
	return r
}

// NoUpgrade returns the report for a group whose model is not new.
func NoUpgrade(g *Group) *Report {
	r := g.newReport(SilentUpgrade)
	r.Stats = Figures{}
	r.say("The model has not taken another's place in the last 7 days.")
	return r
}
