package control_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/sink/chtest"
)

// BenchmarkIngest sends b.N full batches of each kind from 16 clients to the
// API's handler, on the embedded engine.
func BenchmarkIngest(b *testing.B) {
	g := start(b, chtest.DB(b))
	var records, byID, byRef []string
	for n := range b.N {
		var logged, ids, refs []item
		for i := range decision.MaxItems {
			ref := fmt.Sprint("case-", n, "-", i)
			r := recordOf(fraudQuestion, "fraud", "external_ref", ref, "tags", item{"shop": "north"}, "latency_ms", 12.5, "verdict", "ESCALATE")
			logged = append(logged, r)
			ids = append(ids, outcomeOf(i%7 == 0, "decision_id", r["decision_id"], "outcome_id", "id-"+ref))
			refs = append(refs, outcomeOf(i%7 == 0, "external_ref", ref, "question", "fraud", "outcome_id", "ref-"+ref))
		}
		records = append(records, batchOf("records", logged...))
		byID, byRef = append(byID, batchOf("outcomes", ids...)), append(byRef, batchOf("outcomes", refs...))
	}

	const clients = 16
	measure := func(unit, path, counted string, bodies []string) {
		before := b.Elapsed()
		together(clients, func(client int) {
			for i := client; i < len(bodies); i += clients {
				c := new(fasthttp.RequestCtx) // g.call would add the cost of checking the reply's schema
				c.Request.Header.SetMethod("POST")
				c.Request.SetRequestURI(path)
				c.Request.Header.Set("X-Trimset-Key", g.key)
				c.Request.SetBodyString(bodies[i])
				g.handler(c)
				if !bytes.HasPrefix(c.Response.Body(), fmt.Appendf(nil, `{%q:%d,`, counted, decision.MaxItems)) {
					b.Errorf("%s answered %.200s", path, c.Response.Body())
				}
			}
		})
		b.ReportMetric(float64(len(bodies)*decision.MaxItems)/(b.Elapsed()-before).Seconds(), unit)
	}
	b.ResetTimer()
	measure("records/s", "/v1/decisions:log", "stored", records)
	measure("outcomes-by-id/s", "/v1/outcomes", "matched", byID)
	measure("outcomes-by-ref/s", "/v1/outcomes", "matched", byRef)
}
