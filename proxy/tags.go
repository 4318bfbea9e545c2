package proxy

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode/utf8"
	"unsafe"

	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// borrow views b as a string, which is valid for as long as b does not change.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// keep copies b into the call's text. The string is valid until the call ends.
func (c *call) keep(b []byte) string {
	start := len(c.text)
	c.text = append(c.text, b...)
	return borrow(c.text[start:])
}

func isText(s string, maxCharacters int) bool {
	return utf8.ValidString(s) && (len(s) <= maxCharacters || utf8.RuneCountInString(s) <= maxCharacters)
}

// readText borrows a header's value. One that is too long or not UTF-8 is counted as kind, and gives "".
func (c *call) readText(value []byte, maxCharacters int, kind string) string {
	if text := borrow(value); isText(text, maxCharacters) {
		return text
	}
	c.meter.malformed.add(kind)
	return ""
}

// readSession gives the hash of a value that cannot be stored, or its calls would count as independent.
func (c *call) readSession(value []byte) string {
	session := c.readText(value, wire.MaxSessionLen, malformedSession)
	if session == "" && len(value) > 0 {
		return row.HashedSession(value)
	}
	return session
}

// readTags reads percent-encoded key=value pairs. A bad one costs only itself,
// and of two with one key the last counts.
func (c *call) readTags(pairs []byte) {
	for len(pairs) > 0 {
		var pair []byte
		pair, pairs, _ = bytes.Cut(pairs, []byte(","))
		pair = bytes.TrimSpace(pair)
		if len(pair) > 0 && !c.readTag(pair) {
			c.meter.malformed.add(malformedTag)
		}
	}
}

func (c *call) readTag(pair []byte) (wellFormed bool) {
	rawKey, rawValue, paired := bytes.Cut(pair, []byte("="))
	key, keyOK := c.percentDecode(rawKey)
	value, valueOK := c.percentDecode(rawValue)
	if !paired || !keyOK || !valueOK || !row.IsTagKey(key) || !isText(value, wire.MaxTagValueLen) {
		return false
	}
	gates := c.project.Gate.ReadsTag(key)
	if gates {
		c.gateTags[key] = value
	}
	tags := c.record.Tags
	switch i := slices.IndexFunc(tags, func(t row.Tag) bool { return t.Key == key }); {
	case c.project.TagAllowlist != nil && !c.project.TagAllowlist[key]:
	case i >= 0:
		tags[i].Value = value
	case len(tags) == wire.MaxTags:
		// The checks must find the decision in the segment that gated it, so another tag gives way.
		if other := slices.IndexFunc(tags, func(t row.Tag) bool { return !c.project.Gate.ReadsTag(t.Key) }); gates && other >= 0 {
			tags[other] = row.Tag{Key: key, Value: value}
		}
		return false
	default:
		c.record.Tags = append(c.record.Tags, row.Tag{Key: key, Value: value})
	}
	return true
}

// unreserved marks the bytes that RFC 3986 lets stand for themselves.
var unreserved = func() (set [256]bool) {
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~") {
		set[b] = true
	}
	return set
}()

// percentDecode is url.PathUnescape into the call's text, with no allocation.
func (c *call) percentDecode(b []byte) (text string, ok bool) {
	start := len(c.text)
	for {
		plain, rest, escaped := bytes.Cut(b, []byte("%"))
		c.text = append(c.text, plain...)
		if !escaped {
			return borrow(c.text[start:]), true
		}
		if len(rest) < 2 {
			return "", false
		}
		var err error
		if c.text, err = hex.AppendDecode(c.text, rest[:2]); err != nil {
			return "", false
		}
		b = rest[2:]
	}
}

func appendPercentEncoded(dst []byte, s string) []byte {
	const digits = "0123456789ABCDEF"
	start := 0
	for i := range len(s) {
		if b := s[i]; !unreserved[b] {
			dst, start = append(append(dst, s[start:i]...), '%', digits[b>>4], digits[b&0xF]), i+1
		}
	}
	return append(dst, s[start:]...)
}
