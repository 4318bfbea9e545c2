package alert

import (
	"testing"
	"time"

	"trimset.dev/trimset/sink/chtest"
)

const latency Kind = "latency"

func TestWhatAChannelHears(t *testing.T) {
	t.Parallel()
	d := chtest.DB(t)
	for name, story := range map[string]func(*scene){
		"once a cooldown":                    onceACooldown,
		"a condition that flaps":             flapping,
		"one-off events":                     oneOffs,
		"rules and rights that go":           withdrawals,
		"a gateway that dies with its claim": deadGateway,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newScene(t, d))
		})
	}
}

func onceACooldown(s *scene) {
	s.end(latency)
	s.raise(latency, "a")
	s.expect("with no rule")
	first := s.rule(latency, "ops")
	s.rule(latency, "ops")
	s.raise(latency, "b\nAlert: forged")
	s.expect("with two rules", "opened b Alert: forged")
	equal(s.t, "the alert's rule", *s.alerts()[0].RuleID, first.ID)

	s.raise(latency, "c")
	s.raise(latency, "d")
	s.pass(55 * time.Minute)
	s.expect("within the cooldown")
	s.pass(5 * time.Minute)
	s.expect("after the cooldown", "opened d")

	s.raise(latency, "e")
	s.acknowledgeNewest()
	s.raise(latency, "f")
	s.pass(time.Hour)
	s.expect("once acknowledged")
	equal(s.t, "statuses", s.statuses(), "acknowledged")
	s.end(latency)
	s.end(latency)
	s.expect("once resolved", "resolved f")
}

func flapping(s *scene) {
	s.rule(latency, "ops")
	for _, summary := range []string{"a", "b"} {
		s.raise(latency, summary)
		s.end(latency)
	}
	s.raise(latency, "c")
	s.expect("within the cooldown", "opened a", "resolved a")
	s.pass(time.Hour)
	s.expect("after the cooldown", "opened c")
	equal(s.t, "statuses", s.statuses(), "open resolved resolved")
}

func oneOffs(s *scene) {
	s.rule(PolicyChanged, "ops")
	s.rule(silentUpgrade, "ops")
	s.raise(PolicyChanged, "a")
	s.raise(PolicyChanged, "a")
	s.expect("two changes", "opened a", "opened a")
	for _, summary := range []string{"b", "b", "c"} {
		s.raise(silentUpgrade, summary)
	}
	s.end(silentUpgrade)
	s.expect("two upgrades, one seen twice", "opened b", "opened c")
	s.acknowledgeNewest()
	equal(s.t, "statuses, with the first change replaced by the second", s.statuses(), "resolved open open resolved")
	s.pass(eventLife)
	equal(s.t, "statuses a day on", s.statuses(), "resolved resolved resolved resolved")
	s.expect("a day on")
	s.must(s.Raise(s.t.Context(), Event{Topic: s.topic(PolicyChanged), Summary: "d", Routine: true}))
	s.expect("a routine change", "opened d")
	equal(s.t, "it waits for nobody", s.statuses(), "resolved resolved resolved resolved resolved")
}

func withdrawals(s *scene) {
	rule := s.rule(PolicyChanged, "ops")
	s.raise(PolicyChanged, "a")
	s.must(s.DeleteRule(s.t.Context(), s.actor, rule.ID))
	s.expect("with the rule deleted")
	s.rule(PolicyChanged, "ops")
	s.raise(PolicyChanged, "b")
	s.Channels[0].Projects = []string{"other"}
	s.expect("with the channel forbidden")
	s.Channels[0].Projects = []string{"acme"}
	s.raise(PolicyChanged, "c")
	s.expect("with the channel allowed", "opened c")
}

func deadGateway(s *scene) {
	s.rule(latency, "ops")
	s.raise(latency, "a")
	_, m, err := (&courier{s.Service, s.Channels[0]}).claim(s.t.Context(), s.topic(latency).key())
	s.must(err)
	s.expect("during the lease")
	s.pass(lease)
	s.expect("after the lease", "opened a")
	equal(s.t, "the notice's id", s.ops.tried()[0], m.ID)
}

func TestAThreadStaysWithinItsLimits(t *testing.T) {
	t.Parallel()
	var th thread
	for range 2 * (maxAlerts + maxQueued) {
		th.raise(Event{Topic: Topic{Kind: PolicyChanged}}, []Rule{{Channels: []string{"ops"}}}, time.Now())
	}
	queue := th.Outboxes["ops"].Queue
	equal(t, "alerts", len(th.Alerts), maxAlerts)
	equal(t, "notices", len(queue), maxQueued)
	equal(t, "the newest notice", queue[len(queue)-1].Alert.ID, th.last().ID)
}
