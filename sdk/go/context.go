package trimset

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

var (
	tagKey      = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_.-]{1,%d}$`, wire.MaxTagKeyLen))
	traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)
)

// contextOf returns a record with what the application says about a call, less
// what would get it rejected.
func (c *Client) contextOf(x *Exchange) wire.Record {
	traceID, spanID := x.TraceID, x.SpanID
	if x.Traceparent != "" && traceID == "" {
		if parts := traceparent.FindStringSubmatch(x.Traceparent); parts != nil && !strings.HasPrefix(x.Traceparent, "ff") {
			traceID, spanID = parts[1], parts[2]
		} else {
			c.opts.Logger.Warn("trimset left out a traceparent that is not in the W3C's form")
		}
	}
	r := wire.Record{
		ExternalRef: c.text("ExternalRef", x.ExternalRef, wire.MaxRefLen),
		Session:     c.text("Session", x.Session, wire.MaxSessionLen),
		TraceID:     c.hex("TraceID", traceID, 32),
		SpanID:      c.hex("SpanID", spanID, 16),
		Tags:        c.goodTags(x.Tags),
	}
	if x.Latency > 0 {
		r.LatencyMS = new(float64(x.Latency) / float64(time.Millisecond))
	}
	return r
}

func (c *Client) text(field, value string, limit int) *string {
	if utf8.RuneCountInString(value) > limit {
		c.opts.Logger.Warn("trimset left out a value that is too long", "field", field, "limit", limit)
		return nil
	}
	return orNull(value)
}

// hex takes zeros for no id, as OpenTelemetry does.
func (c *Client) hex(field, id string, digits int) *string {
	id = strings.ToLower(id)
	if strings.Trim(id, "0") == "" {
		return nil
	}
	if len(id) != digits || strings.Trim(id, "0123456789abcdef") != "" {
		c.opts.Logger.Warn("trimset left out an id that is not hex of the right length", "field", field, "digits", digits)
		return nil
	}
	return &id
}

// goodTags leaves out the tags that would get a record rejected.
func (c *Client) goodTags(given map[string]string) map[string]string {
	good := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(good) < wire.MaxTags && tagKey.MatchString(key) && utf8.RuneCountInString(given[key]) <= wire.MaxTagValueLen {
			good[key] = given[key]
		}
	}
	if len(good) < len(given) {
		c.opts.Logger.Warn("trimset left out tags", "most_tags", wire.MaxTags, "longest_value", wire.MaxTagValueLen, "keys", tagKey.String())
	}
	return good
}

// withSegment returns good tags with the one that chose a verdict's segment,
// which takes the place of the last if there is no room.
func (c *Client) withSegment(tags map[string]string, v gate.Result) map[string]string {
	if logged := tags[v.SegmentTag]; logged != "" && logged != v.SegmentValue {
		c.opts.Logger.Warn("trimset logged a verdict that was not made with the call's tag; give Gate the same tags", "tag", v.SegmentTag)
	}
	if v.SegmentValue == "" || utf8.RuneCountInString(v.SegmentValue) > wire.MaxTagValueLen {
		return tags
	}
	with := maps.Clone(tags)
	with[v.SegmentTag] = v.SegmentValue
	if len(with) > wire.MaxTags {
		delete(with, slices.Max(slices.Collect(maps.Keys(tags))))
	}
	return with
}
