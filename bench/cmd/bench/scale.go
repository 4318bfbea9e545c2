package main

import (
	"bytes"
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

const (
	scaleRuns = 5
	batchSize = 1000
	busyPath  = "/v1/admin/questions/" + busyQuestion
)

// A probe measures one line of the table.
type probe struct {
	name, target string
	measure      func(*history, context.Context) (string, error)
}

// probes that change the history come after those that would notice.
var probes = []probe{
	{"All drift checks of one question", "1 s", (*history).timeDrift},
	{"A compile, of a label for each 100 decisions", "5 s", (*history).timeCompile},
	{"The slowest console page", "0.5 s", (*history).timeConsole},
	{"One decision by id", "30 ms", timeEach("/v1/admin/decisions/", false)},
	{"One labelled audit by id", "", timeEach("/v1/admin/decisions/", true)},
	{"One review item by id", "", timeEach("/v1/review/items/", true)},
	{"A page of decisions", "", timeGet("/v1/admin/decisions?question=" + busyQuestion)},
	{"A page of decisions with outcome=wrong", "", timeGet("/v1/admin/decisions?outcome=wrong")},
	{"Export", "200,000 rows/s", (*history).timeExport},
	{"The review queue with queue_escalated", "2 times", timeQueue("")},
	{"The same queue, once no audit is waiting", "2 times", timeQueue(busyQuestion)},
	{"A sample with labels: all", "2 times", (*history).timeAllLabels},
	{"1,000 outcomes, by id and by reference", "", (*history).timeOutcomes},
	{"The log API, one client, batches of 1,000", "50,000 records/s", (*history).timeLog},
	{"Mistake: 27,000 decisions share a reference", "", (*history).shareReference},
	{"Mistake: 300 wordings of 900 KB", "", (*history).askAtLength},
	{"Mistake: 114,000 models", "", (*history).renameModel},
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
	began := time.Now()
	if err := h.fill(ctx); err != nil {
		return err
	}
	if err := cmp.Or(h.describe(ctx), h.rest(ctx)); err != nil {
		return err
	}
	const layout = "%-46s %-18s %s\n"
	fmt.Printf("Setting up took %v\n\n"+layout, time.Since(began).Round(time.Second), "", "Target", "Measured")
	for _, p := range probes {
		if !slices.ContainsFunc(strings.Split(o.only, ","), func(part string) bool { return strings.Contains(p.name, part) }) {
			continue
		}
		figure, failure := p.measure(h, ctx)
		if failure != nil {
			figure, err = "failed", errors.Join(err, fmt.Errorf("%s: %w", p.name, failure))
		}
		fmt.Printf(layout, p.name, p.target, figure)
	}
	return errors.Join(err, g.Stop())
}

// millis is a time, as the table prints it.
type millis float64

func (m millis) String() string { return fmt.Sprintf("%.0f ms", float64(m)) }

// timed returns the median time of some runs, each of which is given its number.
func timed(runs int, run func(i int) error) (millis, error) {
	times := make([]float64, runs)
	for i := range times {
		start := time.Now()
		if err := run(i); err != nil {
			return 0, err
		}
		times[i] = time.Since(start).Seconds() * 1000
	}
	return millis(median(times)), nil
}

func (h *history) get(ctx context.Context, path string) (millis, error) {
	return timed(scaleRuns, func(int) error { return h.api.API(ctx, http.MethodGet, path, nil, nil) })
}

func timeGet(path string) func(*history, context.Context) (string, error) {
	return func(h *history, ctx context.Context) (string, error) {
		took, err := h.get(ctx, path)
		return took.String(), err
	}
}

// A drawn decision is one of the busy question's, from the last week.
type drawn struct {
	ID  uuid.UUID `ch:"decision_id"`
	Ref string    `ch:"external_ref"`
	Top string    `ch:"top"`
}

func (h *history) draw(ctx context.Context, audited bool, n int) (some []drawn, err error) {
	err = h.tables.Select(ctx, &some, `
		SELECT decision_id, external_ref, JSONExtractString(top_json) AS top FROM decision_rows
		WHERE ts > now() - INTERVAL 7 DAY AND question_name = ? AND audit = ? ORDER BY sipHash64(ts) LIMIT ?`, busyQuestion, audited, n)
	if err == nil && len(some) < n {
		err = fmt.Errorf("the last week has only %d such decisions", len(some))
	}
	return some, err
}

func timeEach(path string, audited bool) func(*history, context.Context) (string, error) {
	return func(h *history, ctx context.Context) (string, error) {
		some, err := h.draw(ctx, audited, 51)
		if err != nil {
			return "", err
		}
		took, err := timed(len(some), func(i int) error { return h.api.API(ctx, http.MethodGet, path+some[i].ID.String(), nil, nil) })
		return took.String(), err
	}
}

func (h *history) runJob(ctx context.Context, runs int, path string) (millis, error) {
	return timed(runs, func(int) error {
		_, err := rig.RunJob[json.RawMessage](ctx, h.api, path, map[string]any{"model_served": traffic.Model})
		return err
	})
}

func (h *history) timeDrift(ctx context.Context) (string, error) {
	first, errFirst := h.runJob(ctx, 1, busyPath+"/drift-checks")
	later, errLater := h.runJob(ctx, 3, busyPath+"/drift-checks")
	return fmt.Sprintf("%v; the first took %v", later, first), cmp.Or(errFirst, errLater)
}

func (h *history) timeCompile(ctx context.Context) (string, error) {
	took, err := timed(3, func(int) error {
		_, err := h.compile(ctx)
		return err
	})
	return took.String(), err
}

func (h *history) timeConsole(ctx context.Context) (string, error) {
	fetch, errLogin := logIn(h.api)
	some, errDraw := h.draw(ctx, true, 1)
	if err := cmp.Or(errLogin, errDraw); err != nil {
		return "", err
	}
	const question = "/questions/" + busyQuestion
	pages := []string{
		"", "/questions", question, question + "/policy", question + "/labels", question + "/settings",
		"/policies", "/decisions", "/decisions/" + some[0].ID.String(), "/review", "/batches", "/alerts", "/settings", "/audit",
	}
	times := map[string]millis{}
	for _, page := range pages {
		took, err := timed(scaleRuns, func(int) error { return fetch(page) })
		if err != nil {
			return "", err
		}
		times[page] = took
	}
	slices.SortFunc(pages, func(a, b string) int { return cmp.Compare(times[b], times[a]) })
	var slowest []string
	for _, page := range pages[:4] {
		slowest = append(slowest, fmt.Sprintf("%v /console%.24s", times[page], page))
	}
	return strings.Join(slowest, ", "), nil
}

// logIn returns a function that fetches a page of the console.
func logIn(g *rig.Gateway) (fetch func(page string) error, err error) {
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

// send makes a request whose body is encoded already, and copies the reply to w as it comes.
func (h *history) send(ctx context.Context, method, path string, body []byte, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, h.api.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+h.api.AdminKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", path, response.Status)
	}
	_, err = io.Copy(w, response.Body)
	return err
}

type lineCount int

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// timeExport reads about a million decisions from the middle of the history.
func (h *history) timeExport(ctx context.Context) (string, error) {
	from := h.start.Add(historyDays / 2 * day).UTC()
	to := from.Add(historyDays * day / time.Duration(h.rows/1e6))
	var lines lineCount
	engine, errPID := h.api.EnginePID()
	before, errBefore := cpuTimes(h.api.PID(), engine)
	took, err := timed(1, func(int) error {
		return h.send(ctx, http.MethodGet, "/v1/admin/exports/decisions?from="+from.Format(time.RFC3339)+"&to="+to.Format(time.RFC3339), nil, &lines)
	})
	after, errAfter := cpuTimes(h.api.PID(), engine)
	if err := cmp.Or(errPID, errBefore, err, errAfter); err != nil {
		return "", err
	}
	each := func(i int) float64 { return (after[i] - before[i]).Seconds() * 1e6 / float64(lines) }
	return fmt.Sprintf("%.0f rows/s; a row takes %.1f µs of the gateway's CPU and %.1f of the engine's", float64(lines)/float64(took)*1000, each(0), each(1)), nil
}

// compare measures with a setting of some questions at its default, and then at a value.
func (h *history) compare(ctx context.Context, questions []string, setting, value string, measure func() (millis, error)) (string, error) {
	set := func(value string) (err error) {
		for _, q := range questions {
			patch := map[string]any{"settings": map[string]any{setting: json.RawMessage(value)}}
			err = errors.Join(err, h.api.API(ctx, http.MethodPatch, "/v1/admin/questions/"+q, patch, nil))
		}
		return err
	}
	without, err := measure()
	if err := cmp.Or(err, set(value)); err != nil {
		return "", err
	}
	with, err := measure()
	return fmt.Sprintf("%.1f times: %v against %v", with/without, with, without), errors.Join(err, set("null"))
}

func timeQueue(question string) func(*history, context.Context) (string, error) {
	return func(h *history, ctx context.Context) (string, error) {
		return h.compare(ctx, h.questions, "review", `{"queue_escalated":true}`, func() (millis, error) {
			return h.get(ctx, "/v1/review/items?state=queued&question="+question)
		})
	}
}

func (h *history) timeAllLabels(ctx context.Context) (string, error) {
	return h.compare(ctx, h.questions[:1], "labels", `"all"`, func() (millis, error) { return h.runJob(ctx, 1, busyPath+"/fits") })
}

// timeOutcomes labels decisions right, or the policy would be suspended.
func (h *history) timeOutcomes(ctx context.Context) (string, error) {
	some, err := h.draw(ctx, false, scaleRuns*batchSize)
	if err != nil {
		return "", err
	}
	report := func(name func(*wire.Outcome, drawn)) (millis, error) {
		return timed(scaleRuns, func(run int) error {
			outcomes := make([]wire.Outcome, batchSize)
			for i, d := range some[run*batchSize:][:batchSize] {
				outcomes[i] = wire.Outcome{Schema: wire.OutcomeSchema, Label: wire.StringLabel(d.Top), Source: "downstream", ObservedAt: time.Now()}
				name(&outcomes[i], d)
			}
			receipt, err := rig.Post[struct{ Matched int }](ctx, h.api, "/v1/outcomes", map[string]any{"outcomes": outcomes})
			if err == nil && receipt.Matched != batchSize {
				err = fmt.Errorf("only %d outcomes matched", receipt.Matched)
			}
			return err
		})
	}
	byID, errID := report(func(o *wire.Outcome, d drawn) { o.DecisionID = &d.ID })
	byRef, errRef := report(func(o *wire.Outcome, d drawn) { o.ExternalRef, o.Question = d.Ref, busyQuestion })
	return fmt.Sprintf("%v, %v", byID, byRef), cmp.Or(errID, errRef)
}
