package alert

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

func TestTheServicesOwnAlerts(t *testing.T) {
	t.Parallel()
	d := chtest.DB(t)
	for name, story := range map[string]func(*scene){"drops": drops, "filling": filling, "joins": joins} {
		// In turn, since each looks at every project.
		t.Run(name, func(t *testing.T) {
			s := newScene(t, d)
			s.must(project.Create(t.Context(), d, s.actor.Project, name))
			story(s)
		})
	}
}

func drops(s *scene) {
	stop := s.start(func(ctx context.Context) { s.WatchDrops(ctx, func() uint64 { return 3 }) })
	chtest.Eventually(s.t, "an alert opens", func() bool { return s.statuses() == "open" })
	stop()
	s.must(s.settleSpools(s.t.Context()))
	equal(s.t, "right after the drops", s.statuses(), "open")
	s.pass(spoolQuiet)
	s.must(s.settleSpools(s.t.Context()))
	equal(s.t, "after a quiet spell", s.statuses(), "resolved")
}

func filling(s *scene) {
	stop := s.start(func(ctx context.Context) {
		s.WatchSpool(ctx, func() time.Duration { return 18*time.Minute + 7*time.Second })
	})
	chtest.Eventually(s.t, "an alert opens", func() bool { return s.statuses() == "open" })
	stop()
	equal(s.t, "the summary has the time left", strings.Contains(s.alerts()[0].Summary, "full in about 18 minutes, "), true)
	s.pass(spoolQuiet)
	s.must(s.settleSpools(s.t.Context()))
	equal(s.t, "after a quiet spell", s.statuses(), "resolved")
}

func joins(s *scene) {
	ctx, now := s.t.Context(), time.Now()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":{"type":"choice","instructions":"Which?","options":["a","b"]}}`))
	s.must(err)
	q, id := asked[0].Question, wire.NewDecisionID(now)
	batch, err := s.DB.PrepareBatch(ctx, "INSERT INTO outcome_rows (project_id, outcome_key, decision_id, external_ref, question_id, question_name)")
	s.must(err)
	// All but the last will find the decision.
	for _, w := range []store.Address{
		{DecisionID: id},
		{Ref: "order", QuestionID: q.ID()},
		{Ref: "order", QuestionID: q.FamilyID()},
		{Ref: "order", QuestionName: "tool"},
		{Ref: "order", QuestionName: "other"},
	} {
		for range minHeld - 1 {
			s.must(batch.Append(s.actor.Project, uuid.NewString(), w.DecisionID, w.Ref, w.QuestionID, w.QuestionName))
		}
	}
	s.must(batch.Send())

	s.must(s.checkBacklogs(ctx))
	equal(s.t, "within the grace", s.statuses(), "")
	s.pass(joinGrace + time.Minute)
	s.must(s.checkBacklogs(ctx))
	equal(s.t, "after the grace", s.statuses(), "open")
	equal(s.t, "the summary counts all", strings.HasPrefix(s.alerts()[0].Summary, "95 of 95 "), true)

	s.must(sink.Insert(ctx, s.DB, []row.Call{{
		Project: s.actor.Project, Time: now, Format: wire.SystemOne, ExternalRef: "order",
		Decisions: []row.Decision{{ID: id, Question: q, QuestionName: "tool"}},
	}}))
	held, _, err := s.countHeld(ctx, s.actor.Project)
	s.must(err)
	equal(s.t, "still held", held, minHeld-1)
	s.must(s.checkBacklogs(ctx))
	equal(s.t, "with the decision", s.statuses(), "resolved")
}
