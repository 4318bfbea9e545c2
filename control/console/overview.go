package console

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	day = 24 * time.Hour

	busiestShown  = 20
	alertsShown   = 5
	alertsCounted = 99
)

// A span is a choice of how far back the overview looks.
type span struct {
	ID, Name, Unit string
	step           time.Duration
	steps          int
}

var spans = []span{
	{"24h", "24 hours", "hour", time.Hour, 24},
	{"", "14 days", "day", day, 14},
	{"90d", "90 days", "day", day, 90},
}

type overview struct {
	Spans     []span
	Span      span
	All       store.Period
	Charts    []*chart.Chart
	Groups    []groupRow
	Alerts    page.List[alert.Alert]
	Names     map[string]string
	Status    proxy.Status
	FirstCall string // when the project has no decisions at all
}

// Urgent returns the first open alerts, by severity and then by age.
func (o *overview) Urgent() []alert.Alert {
	order := []alert.Severity{alert.Critical, alert.Warning, alert.Info}
	sorted := slices.SortedStableFunc(slices.Values(o.Alerts.Items), func(a, b alert.Alert) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	return sorted[:min(len(sorted), alertsShown)]
}

func (c *Console) showOverview(v *pageRequest) (any, error) {
	o := &overview{Spans: spans, Span: spans[1], Status: c.Status()}
	if i := slices.IndexFunc(spans, func(s span) bool { return s.ID == v.Query("span") }); i >= 0 {
		o.Span = spans[i]
	}
	from := time.Now().Truncate(o.Span.step).Add(-time.Duration(o.Span.steps-1) * o.Span.step)

	var steps []store.Period
	var reads errgroup.Group
	reads.Go(func() (err error) {
		o.All, steps, err = store.New(c.DB).Timeline(v.ctx, v.project(), from, o.Span.step)
		return err
	})
	reads.Go(func() (err error) {
		o.Groups, err = c.groupRows(v, from)
		return err
	})
	reads.Go(func() (err error) {
		o.Alerts, err = c.Alerts.List(v.ctx, v.project(), alert.Open, page.Request{Limit: alertsCounted})
		return err
	})
	err := reads.Wait()
	if err != nil {
		return nil, err
	}
	ids := questionsOf(o.Urgent())
	for _, s := range o.Groups {
		ids = append(ids, s.QuestionID)
	}
	if o.Names, err = c.Questions.Names(v.ctx, v.project(), ids); err != nil {
		return nil, err
	}
	if len(steps) == 0 {
		o.FirstCall, err = c.firstCall(v)
		return o, err
	}
	o.Charts = trafficCharts(o.Span, from, steps)
	return o, nil
}

// firstCall returns "" once a question has been asked.
func (c *Console) firstCall(v *pageRequest) (string, error) {
	if asked, err := c.Questions.Index(v.ctx, v.project(), "", 1); err != nil || len(asked) > 0 && v.Secret == "" {
		return "", err
	}
	view, err := c.Projects.Get(v.ctx, v.Actor)
	format := wire.SystemOne
	for _, u := range view.Available.Upstreams {
		if u.Name == view.Upstream() {
			format = u.Format
		}
	}
	key := "PROXY_KEY"
	if v.Secret != "" {
		key = v.Secret
	}
	return FirstCall(v.Gateway(), key, format), err
}

// FirstCall returns a shell command that makes a call through a gateway.
func FirstCall(url, key string, format wire.Format) string {
	path, body := "/v1/systemone", `{"state":"I was charged twice.","questions":{"team":{"type":"choice","instructions":"Which team?","options":["billing","tech"]}}}`
	switch format {
	case wire.OpenAIDecisions:
		path, body = "/v1/decisions", `{"input":"I was charged twice.","questions":[{"type":"predicate","name":"billing","instructions":"Is this about billing?"}]}`
	case wire.SGLang:
		path, body = "/v1/decisions", `{"input":"I was charged twice.","questions":[{"id":"billing","type":"yes_no","question":"Is this about billing?"}]}`
	}
	return fmt.Sprintf("curl -i %s%s -H 'X-Trimset-Key: %s' -H 'Content-Type: application/json' \\\n  -d '%s'", url, path, key, body)
}

func timeAxis(unit string, from time.Time, step time.Duration, steps int) chart.Axis {
	return chart.Axis{Name: capital(unit) + " (UTC)", From: from.Add(-step / 2), To: from.Add(time.Duration(steps)*step - step/2)}
}

func trafficCharts(s span, from time.Time, steps []store.Period) []*chart.Chart {
	var automated, escalated, defaulted, ungated, shares, medians, tails, costs []chart.Point
	for _, p := range steps {
		bar := func(low, high float64) chart.Point {
			return chart.Point{X: chart.At(p.Start), Low: low, Y: high, Width: s.step.Seconds()}
		}
		acted, gated, all := float64(p.Automated), float64(p.Automated+p.Escalated), float64(p.Decisions)
		automated, escalated, shares = append(automated, bar(0, acted)), append(escalated, bar(acted, gated)), append(shares, bar(0, acted/all))
		judged := gated + float64(p.Defaulted)
		if p.Defaulted > 0 {
			defaulted = append(defaulted, bar(gated, judged))
		}
		if all > judged {
			ungated = append(ungated, bar(judged, all))
		}
		if len(p.Latency) > 0 {
			medians, tails = append(medians, bar(0, float64(p.Latency[0]))), append(tails, bar(0, float64(p.Latency[1])))
		}
		if p.CostUSD != nil {
			costs = append(costs, bar(0, *p.CostUSD))
		}
	}
	newChart := func(title, y string, format func(float64) string) *chart.Chart {
		return &chart.Chart{Title: title, X: timeAxis(s.Unit, from, s.step, s.steps), Y: chart.Axis{Name: y, Format: format}}
	}
	traffic := newChart("Traffic", "Decisions per "+s.Unit, chart.Number)
	traffic.Add(chart.Bars, chart.First, "Automated", automated...)
	traffic.Add(chart.Bars, chart.Second, "Escalated", escalated...)
	traffic.Add(chart.Bars, chart.Third, "Default action", defaulted...)
	traffic.Add(chart.Bars, chart.Guide, "No verdict, or not escalated as told", ungated...)
	automation := newChart("Share automated", "Share of decisions", compile.Percent)
	automation.Y.Max = 1
	automation.Add(chart.Dots, chart.First, "Decided by a policy's rule", shares...)
	latency := newChart("Latency of the model", "Milliseconds", chart.Number)
	latency.Add(chart.Dots, chart.First, "Median", medians...)
	latency.Add(chart.Dots, chart.Second, "99th percentile", tails...)
	cost := newChart("Cost", "US dollars per "+s.Unit, chart.Number)
	cost.Add(chart.Bars, chart.First, "Paid to the model's vendor", costs...)
	return slices.DeleteFunc([]*chart.Chart{traffic, automation, latency, cost}, func(c *chart.Chart) bool { return c.Layers == nil })
}
