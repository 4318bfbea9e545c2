package http1

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unsafe"
)

// A Head is all that comes before a message's body.
type Head struct {
	Method, Target []byte // of a request; the target is less any scheme and host
	Status         int    // of a reply
	Reason         []byte
	Fields         []Field
	Old            bool // it is HTTP/1.0
	Close          bool // no message follows on its connection

	length  int // of the body, unless one of the constants below
	expects bool
	options [][]byte // that Connection lists, but for close and keep-alive
	names   []byte   // backs those of the fields
}

const (
	unstated = -1 - iota
	chunked
	untilClose
)

const maxOptions = 64

// A Field is a line of the header.
type Field struct {
	Name  string // in lower case
	Value []byte
	Line  []byte // as it came, less its ending
}

// AppendTo appends the field's line and CRLF.
func (f *Field) AppendTo(dst []byte) []byte { return append(append(dst, f.Line...), '\r', '\n') }

// Get returns the first value of a name, which is in lower case.
func (h *Head) Get(name string) []byte {
	for i := range h.Fields {
		if h.Fields[i].Name == name {
			return h.Fields[i].Value
		}
	}
	return nil
}

// EndsHere reports whether a field is about this connection, or about how the message is framed on it.
func (h *Head) EndsHere(name string) bool {
	switch name {
	case "connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization",
		"te", "trailer", "transfer-encoding", "upgrade", "content-length", "expect":
		return true
	}
	return slices.ContainsFunc(h.options, func(option []byte) bool { return is(option, name) })
}

// Bodiless reports whether a reply's status forbids a body.
func (h *Head) Bodiless() bool { return h.Status < 200 || h.Status == 204 || h.Status == 304 }

var errPartial = errors.New("the head has not all arrived")

// parse reads the head that b starts with, and returns its size.
func (h *Head) parse(b []byte, request bool) (size int, err error) {
	*h = Head{Fields: h.Fields[:0], options: h.options[:0], names: h.names[:0], length: unstated}
	line, rest, err := cutLine(b)
	switch {
	case err != nil:
		return 0, err
	case request && !h.readRequestLine(line), !request && !h.readStatusLine(line):
		return 0, ErrMalformed
	}
	for {
		switch line, rest, err = cutLine(rest); {
		case err != nil:
			return 0, err
		case len(line) == 0:
			return len(b) - len(rest), h.frame(request)
		case len(h.Fields) == maxFields:
			return 0, ErrLongHead
		case !h.readField(line):
			return 0, ErrMalformed
		}
	}
}

// cutLine takes LF as well as CRLF for a line's end, and no other control character but a tab.
func cutLine(b []byte) (line, rest []byte, err error) {
	for i, c := range b {
		switch {
		case c >= ' ' && c != 0x7F || c == '\t':
		case c == '\n':
			return b[:i], b[i+1:], nil
		case c == '\r' && i+1 == len(b):
		case c == '\r' && b[i+1] == '\n':
			return b[:i], b[i+2:], nil
		default:
			return nil, nil, ErrMalformed
		}
	}
	return nil, nil, errPartial
}

func (h *Head) readRequestLine(line []byte) bool {
	h.Method, line, _ = bytes.Cut(line, []byte(" "))
	h.Target, line, _ = bytes.Cut(line, []byte(" "))
	if len(h.Method) == 0 || len(h.Target) == 0 || slices.ContainsFunc(h.Method, func(c byte) bool { return lower[c] == 0 }) {
		return false
	}
	if h.Target[0] != '/' && string(h.Target) != "*" {
		scheme, rest, _ := bytes.Cut(h.Target, []byte("://"))
		path := bytes.IndexAny(rest, "/?")
		if !is(scheme, "http") && !is(scheme, "https") || path < 0 || rest[path] != '/' {
			return false
		}
		h.Target = rest[path:]
	}
	return bytes.IndexByte(h.Target, '\t') < 0 && h.readVersion(line)
}

func (h *Head) readStatusLine(line []byte) bool {
	version, line, _ := bytes.Cut(line, []byte(" "))
	status, reason, _ := bytes.Cut(line, []byte(" "))
	h.Status, h.Reason = number(status), reason
	const switchingProtocols = 101 // which nobody has asked for
	return h.readVersion(version) && len(status) == 3 && h.Status >= 100 && h.Status != switchingProtocols
}

func (h *Head) readVersion(version []byte) bool {
	h.Old = string(version) == "HTTP/1.0"
	return h.Old || string(version) == "HTTP/1.1"
}

// lower has the lower case of each byte that a name may have, and otherwise 0.
var lower = func() (table [256]byte) {
	for _, c := range "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyz" {
		table[c], table[strings.ToUpper(string(c))[0]] = byte(c), byte(c)
	}
	return table
}()

func (h *Head) readField(line []byte) bool {
	colon := bytes.IndexByte(line, ':')
	if colon <= 0 {
		return false
	}
	h.names = append(h.names, line[:colon]...)
	name := h.names[len(h.names)-colon:]
	for i, c := range name {
		if name[i] = lower[c]; name[i] == 0 {
			return false
		}
	}
	h.Fields = append(h.Fields, Field{unsafe.String(&name[0], colon), trim(line[colon+1:]), line})
	return true
}

// frame works out where the body ends, and whether the connection does.
func (h *Head) frame(request bool) error {
	var hosts, codings int
	keepAlive, sound := false, true
	for i := range h.Fields {
		switch f := &h.Fields[i]; f.Name {
		case "host":
			hosts++
		case "expect":
			h.expects = request && !h.Old && is(f.Value, "100-continue")
		case "content-length":
			sound = sound && number(f.Value) >= 0 && (h.length == unstated || bytes.Equal(f.Value, h.Get(f.Name)))
			h.length = number(f.Value)
		case "transfer-encoding":
			codings++
			sound = sound && codings == 1 && !h.Old && is(f.Value, "chunked")
		case "connection":
			for option := range bytes.SplitSeq(f.Value, []byte(",")) {
				switch option = trim(option); {
				case is(option, "keep-alive"):
					keepAlive = true
				case is(option, "close"):
					h.Close = true
				default:
					h.options = append(h.options, option)
				}
			}
		}
	}
	twice := codings > 0 && h.length != unstated
	switch {
	case !sound, len(h.options) > maxOptions, request && (twice || hosts > 1 || hosts == 0 && !h.Old):
		return ErrMalformed
	case !request && h.Bodiless(), request && codings == 0 && h.length == unstated:
		h.length = 0
	case codings > 0:
		h.length = chunked
	case h.length == unstated:
		h.length = untilClose
	}
	h.Close = h.Close || h.Old && !keepAlive || twice || h.length == untilClose
	return nil
}

// number returns the value of up to 18 digits, and of anything else less than 0.
func number(digits []byte) (n int) {
	if len(digits) == 0 || len(digits) > 18 {
		return -1
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return -1
		}
		n = 10*n + int(c-'0')
	}
	return n
}

// is compares text with a word in lower case.
func is(text []byte, word string) bool {
	return slices.EqualFunc(text, []byte(word), func(a, b byte) bool { return lower[a] == b })
}

func trim(b []byte) []byte {
	for len(b) > 0 && b[0] <= ' ' {
		b = b[1:]
	}
	for len(b) > 0 && b[len(b)-1] <= ' ' {
		b = b[:len(b)-1]
	}
	return b
}
