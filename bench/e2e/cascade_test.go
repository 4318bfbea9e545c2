package e2e

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

var cascades = flag.Int("cascades", 1, "how many cascades to certify on real answers; from 30 on their mean is held to two points")

// A replayedCascade is a question that two real classifiers answer.
type replayedCascade struct {
	*scene
	name            string
	options, labels []string
}

func TestCascadeOfRealModels(t *testing.T) {
	small, options, _ := directActions(t, realAnswers(t, "cifar10-second"))
	large, _, _ := directActions(t, realAnswers(t, "cifar10-vgg"))
	t.Parallel()
	second, err := mock.Start("127.0.0.1:0", mock.Settings{Replay: large, Version: "large-1"})
	check(t, err)
	defer second.Close()
	s := startScene(t, mock.Settings{Replay: small}, "TRIMSET_UPSTREAM_LARGE_URL="+second.URL)

	rows, within := 500, 0.1
	if *cascades >= 30 {
		rows, within = large.Len(), 0.02
	}
	var byFirst, automated float64
	for run := range *cascades {
		c := replayedCascade{s, fmt.Sprint("image", run), options, large.Labels}
		c.gatherPairs(uint64(run), 2000)
		first, _ := c.try(gate.Target{Against: gate.AgainstCascade}, rows)
		_, all := c.try(gate.Target{Joint: true}, rows)
		byFirst, automated = byFirst+first/float64(*cascades), automated+all/float64(*cascades)
	}
	t.Logf("with no labels the first model answers %.1f%%, and with them %.1f%% is automated", 100*byFirst, 100*automated)
	if math.Abs(byFirst-0.919) > within || math.Abs(automated-0.832) > within {
		t.Error("want 91.9% and 83.2%")
	}
}

func (c replayedCascade) request(row int) []byte {
	return fmt.Appendf(nil, `{"state":{"row":%d},"questions":{%q:{"options":["%s"]}}}`, row+1, c.name, strings.Join(c.options, `","`))
}

func (c replayedCascade) askAll(n int, ask func(i int) error) {
	c.t.Helper()
	var calls errgroup.Group
	calls.SetLimit(4)
	for i := range n {
		calls.Go(func() error { return ask(i) })
	}
	check(c.t, calls.Wait())
}

// gatherPairs makes n labelled calls. Half give a pair as audits of the cascade, and the rest as shadow calls.
func (c replayedCascade) gatherPairs(seed uint64, n int) {
	t, ctx := c.t, c.t.Context()
	_, err := c.Ask(ctx, c.request(0))
	check(t, err)
	c.drained()
	large := map[string]any{"model": "large", "upstream": "large"}
	settings := map[string]any{"labels": "all", "audit_fraction": 0.5, "cascade": large, "shadow": map[string]any{"model": "large", "upstream": "large", "share": 1}}
	check(t, c.API(ctx, http.MethodPatch, "/v1/admin/questions/"+c.name, map[string]any{"settings": settings}, nil))

	outcomes := make([]wire.Outcome, n)
	c.askAll(len(outcomes), func(i int) error {
		row, ref := rand.New(rand.NewPCG(seed, uint64(i))).IntN(len(c.labels)), fmt.Sprint(c.name, "/", i)
		outcomes[i] = wire.Outcome{
			Schema: wire.OutcomeSchema, ExternalRef: ref, Question: c.name, Label: wire.StringLabel(c.labels[row]), Source: "downstream", ObservedAt: time.Now(),
		}
		_, err := c.Ask(ctx, c.request(row), "X-Trimset-External-Ref", ref)
		return err
	})
	check(t, c.API(ctx, http.MethodPatch, "/v1/admin/questions/"+c.name, map[string]any{"settings": map[string]any{"shadow": nil}}, nil))
	c.drained()
	for some := range slices.Chunk(outcomes, 1000) {
		check(t, c.API(ctx, http.MethodPost, "/v1/outcomes", map[string]any{"outcomes": some}, nil))
	}
}

// try activates a policy and returns the shares of the first rows that the first model answers, and that are automated.
func (c replayedCascade) try(target gate.Target, rows int) (byFirst, automated float64) {
	t, ctx := c.t, c.t.Context()
	target.Kind, target.Metric, target.Alpha, target.Delta = "risk", "error_budget", 0.02, 0.05
	result, err := rig.RunJob[map[string]any](ctx, c.Gateway, "/v1/admin/questions/"+c.name+"/compile",
		map[string]any{"model_served": mock.DefaultVersion, "target": target, "audit_fraction": 0})
	check(t, err)
	if result["policy_id"] == nil {
		t.Fatalf("%s has no policy: %v", c.name, result)
	}
	for _, action := range []string{"submit", "approve", "activate"} {
		check(t, c.API(ctx, http.MethodPost, fmt.Sprint("/v1/admin/policies/", result["policy_id"], "/transitions"), map[string]string{"action": action}, nil))
	}
	var first, selected atomic.Int64
	c.askAll(rows, func(row int) error {
		reply, err := c.Ask(ctx, c.request(row))
		if reply.Model == mock.DefaultVersion {
			first.Add(1)
		}
		if reply.Action != string(gate.Escalate) {
			selected.Add(1)
		}
		return err
	})
	return float64(first.Load()) / float64(rows), float64(selected.Load()) / float64(rows)
}
