package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
)

const (
	traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	traceparent     = "00-" + traceID + "-" + spanID + "-01"
)

func TestARecordSaysWhereItsCallCameFrom(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	const session, trace, ids = "X-Trimset-Session", "traceparent", " " + traceID + " " + spanID
	longest := strings.Repeat("é", 256)
	for i, c := range []struct {
		header []string
		want   string
	}{
		{[]string{session, "run 7", trace, traceparent}, "run 7" + ids},
		{nil, ""},
		{[]string{session, longest}, longest},
		{[]string{session, longest + "é"}, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(longest+"é")))},
		{[]string{session, "\xff"}, "sha256:a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89"},
		{[]string{trace, "01" + traceparent[2:] + "-more"}, ids},
		{[]string{trace, traceparent + "-more"}, ""},
		{[]string{trace, "ff" + traceparent[2:]}, ""},
		{[]string{trace, strings.ToUpper(traceparent)}, ""},
		{[]string{trace, traceparent[:len(traceparent)-1]}, ""},
		{[]string{trace, "00-" + traceID + "-0000000000000000-01"}, ""},
		{[]string{trace, traceparent, trace, traceparent}, ""},
	} {
		h.ask(teamRequest, c.header...)
		r := h.records(i + 1)[i]
		equal(t, strings.Join(c.header, " "), strings.TrimRight(r.Session+" "+r.TraceID+" "+r.SpanID, " "), c.want)
	}
	h.counted(`malformed_headers_total{kind="session"} 2`)
	h.counted(`malformed_headers_total{kind="traceparent"} 6`)

	received, records := h.seen()
	equal(t, "the model's traceparent", received[0].header.Get(trace), traceparent)
	equal(t, "the model's session", received[0].header.Get(session), "")
	hash := sha256.Sum256([]byte(proxyKey))
	equal(t, "the key", records[0].KeyID, uuid.UUID(hash[:16]))
}
