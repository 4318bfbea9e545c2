package proxy

import (
	"strings"

	"trimset.dev/trimset/sink/row"
)

// readTraceparent takes the ids from the nth traceparent of a request. One that
// is invalid is ignored, and so are all if there are several.
func (c *call) readTraceparent(value []byte, n int) {
	traceID, spanID, valid := parseTraceparent(borrow(value))
	if !valid || n > 1 {
		traceID, spanID = "", ""
		c.meter.malformed.add(malformedTrace)
	}
	c.record.TraceID, c.record.SpanID = traceID, spanID
}

// parseTraceparent follows W3C Trace Context, by which a later version may add fields after the flags.
func parseTraceparent(value string) (traceID, spanID string, valid bool) {
	version, rest, _ := strings.Cut(value, "-")
	traceID, rest, _ = strings.Cut(rest, "-")
	spanID, rest, _ = strings.Cut(rest, "-")
	flags, _, more := strings.Cut(rest, "-")
	known := isHexByte(version) && version != "ff" && (version != "00" || !more)
	return traceID, spanID, known && row.IsTraceID(traceID) && row.IsSpanID(spanID) && isHexByte(flags)
}

func isHexByte(s string) bool { return len(s) == 2 && strings.TrimLeft(s, "0123456789abcdef") == "" }
