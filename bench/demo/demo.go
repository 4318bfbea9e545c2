// Package demo runs the whole loop, from traffic and outcomes to certified
// policies, their measured error, and what happens when they stop being true.
// It uses the stand-in model, free ports and a folder that it removes again.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

// Each stage has its own seed, so no policy is checked on a case that made it.
const (
	shownSeed = iota
	checkSeed
	driftSeed
	attackSeed
	historySeed // and on, one for each day
)

const (
	dailyCases = 600 // for each use
	firstDay   = 13  // counted back from today
	lineWidth  = 100

	synthetic      = "data=synthetic" // a tag on every decision
	candidateModel = "synthetic-1-mini"
	modelDelay     = 25 * time.Millisecond

	query = `SELECT d.question_name AS question, countIf(verdict != 'ESCALATE') AS automated,
  countIf(verdict_wrong) AS wrong, if(question = 'fraud', countIf(label = 'true'), automated) AS out_of,
  round(100 * wrong / out_of, 1) AS error_percent, 100 * any(alpha) AS target_percent
FROM labeled_decisions AS d JOIN policies ON policy_fingerprint = fingerprint
WHERE role = 'primary' AND action_source = 'policy' AND state = 'active' GROUP BY question ORDER BY question`
)

var (
	usualModel = mock.Settings{Miscalibration: 1}
	// prices are made up, in US dollars for a million tokens.
	prices = map[string]float64{mock.DefaultVersion: 4, upgraded: 4, candidateModel: 1, largeModel: 20}
)

// Config says how to run the demo.
type Config struct {
	Binary string // trimset itself, to start the gateway from
	Out    io.Writer
	Stay   bool // keep serving until the context ends
}

type demo struct {
	Config
	model     *mock.Server
	candidate *mock.Server
	gateway   *rig.Gateway
	questions []*question
	series    []string // a row for each refit
	batchID   string   // of the labels that are withdrawn in the end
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

	model, err := mock.Start("127.0.0.1:0", usualModel)
	if err != nil {
		return err
	}
	defer model.Close()
	candidate, err := mock.Start("127.0.0.1:0", mock.Settings{Version: candidateModel, Miscalibration: 1, Drift: 0.1})
	if err != nil {
		return err
	}
	defer candidate.Close()
	spare, err := mock.Start("127.0.0.1:0", usualModel)
	if err != nil {
		return err
	}
	defer spare.Close()
	large, err := mock.Start("127.0.0.1:0", largeSettings)
	if err != nil {
		return err
	}
	defer large.Close()
	d := demo{Config: c, model: model, candidate: candidate}
	for _, u := range traffic.Uses {
		for _, s := range u.Setups {
			d.questions = append(d.questions, &question{Setup: s, use: u})
		}
	}
	d.say("The model in this demo is an overconfident stand-in. All cases and numbers are synthetic.\n")
	d.say("1. Start a gateway with its embedded ClickHouse. (A machine's first start fetches it, 178 MB.)\n")
	notice := "TRIMSET_CONSOLE_NOTICE=This is the demo. All of its data is synthetic, and the model is a stand-in."
	env := []string{notice, "TRIMSET_UPSTREAM_SPARE_URL=" + spare.URL, "TRIMSET_UPSTREAM_LARGE_URL=" + large.URL}
	if d.gateway, err = rig.Start(ctx, rig.Config{Binary: c.Binary, DataDir: dir, Upstream: model.URL, Env: env}); err != nil {
		return err
	}
	defer d.gateway.Close()
	d.say("   application -> trimset at %s -> model at %s\n", d.gateway.URL, model.URL)

	for _, step := range []func(context.Context) error{
		d.learn, d.compile, d.explain, d.explainFraud, d.activate, d.check, d.widen,
		d.stall, d.cascade, d.drift, d.violate, d.withdraw, d.upgrade, d.invite,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.Out, format+"\n", args...) }

// paragraph prints text indented, and broken into lines.
func (d *demo) paragraph(text string) {
	line := "  "
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= lineWidth {
			d.say("%s", line)
			line = "  "
		}
		line += " " + word
	}
	d.say("%s", line)
}

// table prints rows of tab-separated cells, indented and aligned.
func (d *demo) table(rows []string) {
	w := tabwriter.NewWriter(d.Out, 3, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\t%s\n", strings.Join(rows, "\n\t"))
	_ = w.Flush() // As in say, a reader that has gone is no reason to stop.
}

func (d *demo) learn(ctx context.Context) error {
	d.say("2. Log a made-up week of about %d calls a day for each of %d uses, and what turned out to be true.", dailyCases, len(traffic.Uses))
	d.say("   With no policy yet, the cases went to a person. Only %q has a series of refits from its third day.", growing)
	priced := map[string]any{}
	for model, price := range prices {
		priced[model] = map[string]float64{"input": price, "output": 0}
	}
	if err := d.gateway.API(ctx, http.MethodPatch, "/v1/admin/project", map[string]any{"prices": priced}, nil); err != nil {
		return fmt.Errorf("setting the prices: %w", err)
	}
	if err := d.openBatch(ctx); err != nil {
		return err
	}
	if err := d.backfill(ctx, firstDay, firstDay-1); err != nil {
		return err
	}
	if err := d.closeBatch(ctx); err != nil {
		return err
	}
	if err := d.startSeries(ctx); err != nil {
		return err
	}
	return d.backfill(ctx, firstDay-2, 7)
}

func (d *demo) check(ctx context.Context) error {
	d.say("\n5. Log a second week under the policies, with today's calls through the proxy. Check the verdicts")
	d.say("   against the truth in SQL.\n")
	if err := d.backfill(ctx, 6, 1); err != nil {
		return err
	}
	outcomes, err := d.call(ctx, usualModel, traffic.Uses, checkSeed, dailyCases)
	if err != nil {
		return err
	}
	if err := d.report(ctx, outcomes, ""); err != nil {
		return err
	}
	rows, err := d.gateway.SQL(ctx, query)
	if err != nil {
		return err
	}
	d.say("   %s\n", strings.ReplaceAll(query, "\n", "\n   "))
	d.table(strings.Split("question\tautomated\twrong\tout_of\terror_percent\ttarget_percent\n"+rows, "\n"))
	d.say("\n   The guarantee is about the long run. A sample this small can land above its target by chance.")
	return nil
}

func (d *demo) invite(ctx context.Context) error {
	g := d.gateway
	d.say("\n13. Try a call of your own.\n")
	d.say("curl -i %s%s -H 'X-Trimset-Key: %s' \\\n  -H 'Content-Type: application/json' -d '%s'\n",
		g.URL, traffic.Path, g.ProxyKey, traffic.Request("The ATM kept my card."))
	if !d.Stay {
		d.say("The demo ends here and takes its gateway with it. To keep it up for that call, run the demo with --wait.")
		d.say("The console was at %s/console", g.URL)
		return nil
	}
	d.say("export TRIMSET_URL=%s TRIMSET_KEY=%s TRIMSET_DATA_DIR=%s", g.URL, g.AdminKey, quote(g.DataDir))
	d.say("%[1]s policies list\n%[1]s sql 'SELECT ts, verdict FROM decisions ORDER BY ts DESC LIMIT 5'\n", quote(d.Binary))
	d.say("Serving until Ctrl-C, which also removes the data. See the two weeks in the console:\n")
	d.say("%s/console/login#key=%s", g.URL, g.AdminKey)
	<-ctx.Done()
	return nil
}

// quote makes s one word for a POSIX shell.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
