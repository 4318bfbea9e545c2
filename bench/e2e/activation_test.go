package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/chtest"
)

// twoGateways returns gateways on one database. A rig starts by reading a new
// project's keys, so the second starts on a database of its own and then moves.
func twoGateways(t *testing.T, env ...string) (*scene, *rig.Gateway) {
	t.Helper()
	first, second := pairOn(t, chtest.Start(t).DSN(), env...)
	return first, second.Gateway
}

func pairOn(t *testing.T, dsn string, env ...string) (first, second *scene) {
	t.Helper()
	first = startScene(t, mock.Settings{}, append(env, "TRIMSET_CLICKHOUSE_DSN="+dsn, "TRIMSET_SECRET="+strings.Repeat("fedcba9876543210", 4))...)
	g, err := first.Join(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(g.Close)
	return first, &scene{Gateway: g, t: t, model: first.model}
}

func TestActivationsFromTwoGatewaysLeaveOneActive(t *testing.T) {
	chtest.Long(t)
	t.Parallel()
	first, second := twoGateways(t)
	first.activate()
	gateways := []*rig.Gateway{first.Gateway, second}

	move := func(g *rig.Gateway, v policy.View, action string) error {
		path := "/v1/admin/policies/" + v.Policy.PolicyID.String() + "/transitions"
		return g.API(t.Context(), http.MethodPost, path, policy.Transition{Action: action}, nil)
	}
	draft := policy.Manual{Question: traffic.Question, ModelServed: mock.DefaultVersion, Rules: []gate.Rule{
		{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: 0.8},
	}}
	approved := make([]policy.View, 8)
	for i := range approved {
		check(t, first.API(t.Context(), http.MethodPost, "/v1/admin/policies", draft, &approved[i]))
		check(t, move(second, approved[i], "submit"))
		check(t, move(first.Gateway, approved[i], "approve"))
	}

	var activations errgroup.Group
	for i, v := range approved {
		activations.Go(func() error { return move(gateways[i%2], v, "activate") })
	}
	check(t, activations.Wait())
	activated := time.Now()

	var active struct{ Items []policy.View }
	check(t, second.API(t.Context(), http.MethodGet, "/v1/admin/policies?state=active", nil, &active))
	if len(active.Items) != 1 || active.Items[0].Policy.Version == 1 {
		t.Fatalf("the active policies are %+v, want one of the eight", active.Items)
	}
	source := fmt.Sprintf("policy;v=%d", active.Items[0].Policy.Version)
	for _, g := range gateways {
		first.until("each gateway to answer with "+source, func() (bool, error) {
			reply, err := g.Ask(t.Context(), traffic.Request("which version?"))
			return reply.Source == source, err
		})
	}
	t.Logf("both gateways served %s within %v of the last activation", source, time.Since(activated).Round(time.Millisecond))

	if states := strings.Fields(first.sql("SELECT countIf(state = 'active'), countIf(state = 'retired') FROM policies")); fmt.Sprint(states) != "[1 8]" {
		t.Errorf("SQL counts %v active and retired versions, want 1 and 8", states)
	}
}
