package control_test

import (
	"fmt"
	"testing"
	"time"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/chtest"
)

func (g gateway) fleet() *proxy.Fleet {
	g.t.Helper()
	if err := g.ReadFleet(g.t.Context()); err != nil {
		g.t.Fatal(err)
	}
	return g.Fleet()
}

func TestEveryGatewayKnowsHowTheFleetStands(t *testing.T) {
	t.Parallel()
	began := time.Now()
	g := start(t, chtest.DB(t))
	relay := g.peer() // It runs no jobs.
	equal(t, "the fleet before it is read", relay.Fleet(), nil)
	g.ask("early", yesNo("early"))
	g.call("POST questions/early/drift-checks", zev()).is(202)
	idle := relay.fleet()
	equal(t, "the alerts at first", fmt.Sprint(idle.OpenAlerts), "map[critical:0 info:0 warning:0]")
	equal(t, "work that never ran counts from the start", idle.LastCheck.After(began) && idle.LastJob.Equal(idle.LastCheck), true)
	equal(t, "a job waits", idle.OldestJob.IsZero(), false)

	g.work(monitor.CheckTask)
	chtest.Eventually(t, "the work is done", func() bool {
		f := relay.fleet()
		return f.LastCheck.After(idle.LastCheck) && !f.LastJob.Before(f.LastCheck) && f.OldestJob.IsZero()
	})

	var id string
	for _, project := range []gateway{g.newProject("other"), g} {
		q, policy := project.certified("abuse")
		project.live(q, "abuse", spell{unsure: 0.3, labeled: true, flipped: 0.3})
		project.expectTriggered("abuse", drift.Calibration, drift.PolicyViolation)
		id = policy
	}
	equal(t, "suspended policies", g.Status().Suspended, 2)
	equal(t, "critical alerts", relay.fleet().OpenAlerts["critical"], 2)

	list := g.call("GET alerts?status=open", "").is(200)
	for i := 0; list.get(fmt.Sprint("items.", i)) != "absent"; i++ {
		g.call("POST alerts/"+list.get(fmt.Sprint("items.", i, ".alert_id"))+"/acknowledge", "").is(200)
	}
	equal(t, "critical alerts once one is acknowledged", relay.fleet().OpenAlerts["critical"], 1)
	g.move(id, "retire").is(200)
	equal(t, "suspended policies once one is retired", g.Status().Suspended, 1)
}
