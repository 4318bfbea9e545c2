// Package demo shows the gateway at work, against the stand-in model, on free
// ports and in a folder that it removes again.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

const (
	calls     = 1000
	threshold = 0.9

	query = `SELECT verdict, count() AS decisions, round(avg(top_probability), 3) AS mean_probability
FROM decisions WHERE action_source = 'policy' GROUP BY verdict ORDER BY decisions DESC`
)

// Config says how to run the demo.
type Config struct {
	Binary string // trimset itself, to start the gateway from
	Out    io.Writer
	Stay   bool // keep serving until the context ends
}

type demo struct {
	Config
	gateway *rig.Gateway
}

// Run plays the demo. Ending the context stops it early, which is no error.
func Run(ctx context.Context, c Config) (err error) {
	dir, err := os.MkdirTemp("", "trimset-demo-")
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() != nil {
			err = nil
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}()

	model, err := mock.Start("127.0.0.1:0", mock.Settings{})
	if err != nil {
		return err
	}
	defer model.Close()
	d := demo{Config: c}
	d.say("The model in this demo is a stand-in, and all of its numbers are synthetic.\n")
	d.say("1. Start a gateway with its embedded ClickHouse.\n   (A machine's first start fetches the engine, 178 MB.)\n")
	if d.gateway, err = rig.Start(ctx, rig.Config{Binary: c.Binary, DataDir: dir, Upstream: model.URL}); err != nil {
		return err
	}
	defer d.gateway.Close()
	d.say("   application -> trimset at %s -> model at %s\n", d.gateway.URL, model.URL)

	for _, step := range []func(context.Context) error{d.relay, d.gate, d.count, d.invite} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.Out, format+"\n", args...) }

func (d *demo) relay(ctx context.Context) error {
	d.say("2. Ask which department a bank customer needs.\n   The reply is the model's, byte for byte, and with no policy yet the case goes to a person.\n")
	reply, err := d.gateway.Ask(ctx, traffic.Request(traffic.State(0)))
	if err != nil {
		return err
	}
	d.say("   X-Trimset-Decision-Id: %s\n   X-Trimset-Action: %s\n   X-Trimset-Source: %s\n   %s",
		reply.DecisionID, reply.Action, reply.Source, reply.Body)
	return nil
}

func (d *demo) gate(ctx context.Context) error {
	d.say("3. Activate a hand-written policy, \"take the model's choice at a probability of %v or more\", and send %d calls.\n   The first reply with each action:\n", threshold, calls)
	if err := d.gateway.Activate(ctx, rig.Policy{Question: traffic.Question, Model: mock.DefaultVersion, Threshold: threshold}); err != nil {
		return err
	}
	table := tabwriter.NewWriter(d.Out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\tmodel's choice\tprobability\tX-Trimset-Action\tX-Trimset-Source")
	shown := map[string]bool{}
	for n := 1; n <= calls; n++ {
		reply, err := d.gateway.Ask(ctx, traffic.Request(traffic.State(n)))
		if err != nil {
			return err
		}
		if shown[reply.Action] {
			continue
		}
		shown[reply.Action] = true
		var body struct {
			Answers map[string]struct {
				Choice     string
				Confidence float64
			}
		}
		if err := json.Unmarshal(reply.Body, &body); err != nil {
			return fmt.Errorf("reading the model's reply: %w", err)
		}
		answer := body.Answers[traffic.Question]
		fmt.Fprintf(table, "\t%s\t%.3f\t%s\t%s\n", answer.Choice, answer.Confidence, reply.Action, reply.Source)
	}
	return table.Flush()
}

func (d *demo) count(ctx context.Context) error {
	d.say("\n4. Every decision is a row in ClickHouse.\n\n   %s\n", strings.ReplaceAll(query, "\n", "\n   "))
	if _, err := d.gateway.Drained(ctx); err != nil {
		return err
	}
	rows, err := d.gateway.SQL(ctx, query)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(d.Out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\tverdict\tdecisions\tmean_probability\n\t%s\n", strings.ReplaceAll(rows, "\n", "\n\t"))
	return table.Flush()
}

func (d *demo) invite(ctx context.Context) error {
	g := d.gateway
	d.say("\n5. Try a call of your own.\n")
	d.say("curl -i %s%s -H 'X-Trimset-Key: %s' \\\n  -H 'Content-Type: application/json' -d '%s'\n",
		g.URL, traffic.Path, g.ProxyKey, traffic.Request("The ATM kept my card."))
	if !d.Stay {
		d.say("The demo ends here and takes its gateway with it. To keep it up for that call, run the demo with --wait.")
		return nil
	}
	d.say("export TRIMSET_URL=%s TRIMSET_KEY=%s TRIMSET_DATA_DIR=%s", g.URL, g.AdminKey, quote(g.DataDir))
	d.say("%[1]s policies list\n%[1]s sql 'SELECT ts, verdict FROM decisions ORDER BY ts DESC LIMIT 5'\n", quote(d.Binary))
	d.say("Serving until Ctrl-C, which also removes the data.")
	<-ctx.Done()
	return nil
}

// quote makes s one word for a POSIX shell.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
