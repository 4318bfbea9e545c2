package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

// scaleKey is fixed, so that a folder that was kept can be measured again.
var scaleKey = "tsa_" + strings.Repeat("0", 32)

// A probe is one thing to time. It is given the number of its run.
type probe struct {
	name string
	runs int
	run  func(i int) error
}

// benchScale times the API and the console on a large history, with all cores and no other load.
func benchScale(ctx context.Context, o options) (err error) {
	dir := o.keep
	if dir == "" {
		if dir, err = os.MkdirTemp("", "trimset-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	g, err := rig.StartAsAdmin(ctx, rig.Config{Binary: o.trimset, DataDir: dir, Upstream: "http://127.0.0.1:1", Env: []string{"TRIMSET_CPU_PROFILE=" + o.profile}}, scaleKey)
	if err != nil {
		return err
	}
	defer g.Close()
	h, err := newHistory(ctx, g, o.rows, o.rows/100)
	if err != nil {
		return err
	}
	defer h.tables.Close()
	if err := h.fill(ctx); err != nil {
		return err
	}
	if err := h.describe(ctx); err != nil {
		return err
	}
	probes, err := h.probes(ctx, g)
	if err != nil {
		return err
	}
	fmt.Printf("\n%-40s %10s %10s\n", "", "median, ms", "longest")
	for _, p := range probes {
		if strings.Contains(p.name, o.only) {
			err = errors.Join(err, p.time())
		}
	}
	return errors.Join(err, g.Stop())
}

func (p probe) time() error {
	var millis []float64
	for i := range p.runs {
		start := time.Now()
		if err := p.run(i); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		millis = append(millis, time.Since(start).Seconds()*1000)
	}
	fmt.Printf("%-40s %10.0f %10.0f\n", p.name, median(millis), slices.Max(millis))
	return nil
}

// fill activates a policy a week before the end, so that the checks have something new to look at.
func (h *history) fill(ctx context.Context) error {
	var kept uint64
	if err := h.tables.QueryRow(ctx, "SELECT count() FROM decision_rows").Scan(&kept); err != nil || kept > 0 {
		return cmp.Or(err, h.settle(ctx))
	}
	// Merges wait until the end, so that they rewrite each row once or twice and not over and over.
	if err := h.tables.Exec(ctx, "SYSTEM STOP MERGES decision_rows"); err != nil {
		return err
	}
	learned := h.rows / historyDays * (historyDays - 7)
	if err := h.write(ctx, 0, learned); err != nil {
		return err
	}
	view, err := h.compile(ctx)
	if err == nil {
		view, err = h.api.Enact(ctx, view)
	}
	if err != nil {
		return fmt.Errorf("making the first policy: %w", err)
	}
	return cmp.Or(json.Unmarshal(view, &struct{ Policy any }{&h.policy}), h.write(ctx, learned, h.rows),
		h.tables.Exec(ctx, "SYSTEM START MERGES decision_rows"), h.settle(ctx))
}

func (h *history) describe(ctx context.Context) error {
	var decisions, labels, parts, own, all uint64
	err := h.tables.QueryRow(ctx, `
		SELECT sumIf(rows, table = 'decision_rows'), sumIf(rows, table = 'outcome_rows'), countIf(table = 'decision_rows'),
			sumIf(bytes_on_disk, table = 'decision_rows'), sum(bytes_on_disk)
		FROM system.parts WHERE active AND database = currentDatabase()`).Scan(&decisions, &labels, &parts, &own, &all)
	fmt.Printf("%d decisions with %d labels, in %d parts, take %.0f bytes each in their own table, and %.0f in all tables\n",
		decisions, labels, parts, float64(own)/float64(decisions), float64(all)/float64(decisions))
	return err
}

func (h *history) probes(ctx context.Context, g *rig.Gateway) ([]probe, error) {
	const runs, batch = 5, 1000
	var ids []uuid.UUID
	var refs, tops []string
	// From the last week, at random, and not labelled yet. They are labelled right, or the policy would be suspended.
	err := h.tables.QueryRow(ctx, `
		SELECT groupArray(decision_id), groupArray(external_ref), groupArray(JSONExtractString(top_json)) FROM (
			SELECT decision_id, external_ref, top_json FROM decision_rows WHERE ts > now() - INTERVAL 7 DAY AND question_name = ? AND NOT audit
			ORDER BY sipHash64(decision_id) LIMIT ?)`, busyQuestion, runs*batch).Scan(&ids, &refs, &tops)
	if err != nil {
		return nil, err
	}
	get := func(path string) error { return g.API(ctx, http.MethodGet, path, nil, nil) }
	report := func(run int, name func(*wire.Outcome, int)) error {
		outcomes := make([]wire.Outcome, batch)
		for i := range outcomes {
			outcomes[i] = wire.Outcome{Schema: wire.OutcomeSchema, Label: wire.StringLabel(tops[run*batch+i]), Source: "downstream", ObservedAt: time.Now()}
			name(&outcomes[i], run*batch+i)
		}
		receipt, err := rig.Post[struct{ Matched int }](ctx, h.api, "/v1/outcomes", map[string]any{"outcomes": outcomes})
		if err == nil && receipt.Matched != batch {
			err = fmt.Errorf("only %d outcomes matched", receipt.Matched)
		}
		return err
	}
	probes := []probe{
		{"one decision by id", runs, func(i int) error { return get("/v1/admin/decisions/" + ids[i].String()) }},
		{"a page of decisions", runs, func(int) error { return get("/v1/admin/decisions?question=" + busyQuestion) }},
		{"1,000 outcomes by id", runs, func(i int) error { return report(i, func(o *wire.Outcome, n int) { o.DecisionID = &ids[n] }) }},
		{"1,000 outcomes by reference", runs, func(i int) error {
			return report(i, func(o *wire.Outcome, n int) { o.ExternalRef, o.Question = refs[n], busyQuestion })
		}},
		{"a drift check", 3, func(int) error {
			_, err := rig.RunJob[json.RawMessage](ctx, h.api, "/v1/admin/questions/"+busyQuestion+"/drift-checks", map[string]any{"model_served": traffic.Model})
			return err
		}},
		{"a compile", 3, func(int) error { _, err := h.compile(ctx); return err }},
	}
	visit, err := logIn(g)
	question := "/questions/" + busyQuestion
	for _, page := range []string{
		"", "/questions", question, question + "/policy", question + "/labels", question + "/settings",
		"/policies", "/decisions", "/decisions/" + ids[0].String(), "/review", "/batches", "/alerts", "/settings", "/audit",
	} {
		probes = append(probes, probe{fmt.Sprintf("/console%.32s", page), runs, func(int) error { return visit(page) }})
	}
	return probes, err
}

// logIn returns a function that fetches a page of the console.
func logIn(g *rig.Gateway) (visit func(page string) error, err error) {
	jar, _ := cookiejar.New(nil) // It fails only for options.
	browser := &http.Client{Jar: jar}
	read := func(response *http.Response, err error) error {
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK || response.Request.URL.Path == "/console/login" {
			return fmt.Errorf("%s answered %s", response.Request.URL.Path, response.Status)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	err = read(browser.PostForm(g.URL+"/console/login", url.Values{"do": {"login"}, "key": {g.AdminKey}})) //nolint:bodyclose // read closes it
	return func(page string) error { return read(browser.Get(g.URL + "/console" + page)) }, err            //nolint:bodyclose // read closes it
}
