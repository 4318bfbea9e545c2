// Package http1 reads HTTP/1.1 messages in place, so that a relay can pass
// their lines on without taking them apart and putting them together again.
//
// It refuses whatever two readers could frame differently. A fuzz test holds
// all that it accepts equal to what net/http reads.
package http1

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// MaxHead has room for 64 KiB of header fields, and the line before them.
	MaxHead   = 64<<10 + 4<<10
	maxFields = 1000

	// bufferSize holds most messages whole. It is no power of two, lest the
	// buffers of all connections begin in the same few sets of the processor's cache.
	bufferSize = 4864
	// A buffer that a long head has grown past maxKept serves that message alone.
	maxKept = 4 * bufferSize

	maxInterimReplies = 16
)

// These errors quote nothing of a message, which may hold a key.
var (
	ErrMalformed = errors.New("the message is not valid HTTP/1.1")
	ErrLongHead  = errors.New("the headers pass 64 KiB or 1,000 lines")
	ErrLongBody  = errors.New("the body is too large")
	ErrNoRoom    = errors.New("there is no room for the body")
)

// A Message reads the requests or the replies of a stream, one after another.
// All that it shows of one is valid until Release, which Await calls too.
type Message struct {
	Head
	Body []byte

	peer io.ReadWriter
	buf  []byte // what has arrived
	used int    // how much of that has been parsed

	spill    *[]byte // holds a body that does not fit behind its head
	budget   *Budget
	reserved int
}

// Reset turns to another stream.
func (m *Message) Reset(peer io.ReadWriter) { m.peer, m.buf, m.used = peer, m.buf[:0], 0 }

// Buffered reports whether more has arrived than has been read.
func (m *Message) Buffered() bool { return m.used < len(m.buf) }

// Await waits for the first byte of the next message.
func (m *Message) Await() error {
	m.Release()
	for {
		rest := m.buf[m.used:]
		for len(rest) > 0 && (rest[0] == '\r' || rest[0] == '\n') { // which some send after a body
			rest = rest[1:]
		}
		if cap(m.buf) < bufferSize || cap(m.buf) > maxKept && len(rest) <= bufferSize {
			m.buf, m.Head = make([]byte, 0, bufferSize), Head{}
		}
		if m.buf, m.used = append(m.buf[:0], rest...), 0; len(m.buf) > 0 {
			return nil
		}
		if err := m.fill(); err != nil {
			return err
		}
	}
}

// ReadRequest reads the head of the request that Await has found.
func (m *Message) ReadRequest() error { return m.readHead(true) }

// ReadReply reads the head of the reply that Await has found, or of the first after it that is not interim.
func (m *Message) ReadReply() error {
	for range maxInterimReplies {
		if err := m.readHead(false); err != nil || m.Status >= 200 {
			return err
		}
		if err := m.Await(); err != nil {
			return unexpected(err)
		}
	}
	return ErrMalformed
}

func (m *Message) readHead(request bool) (err error) {
	for {
		if m.used, err = m.parse(m.buf[:min(len(m.buf), MaxHead)], request); !errors.Is(err, errPartial) {
			return err
		}
		// To parse anew for every byte of a slow sender would take quadratic time.
		for ended := false; !ended; {
			if len(m.buf) >= MaxHead {
				return ErrLongHead
			}
			from := max(len(m.buf)-2, 0)
			if err := m.fill(); err != nil {
				return unexpected(err)
			}
			ended = bytes.Contains(m.buf[from:], []byte("\n\r\n")) || bytes.Contains(m.buf[from:], []byte("\n\n"))
		}
	}
}

// fill adds at least a byte to the buffer.
func (m *Message) fill() error {
	if len(m.buf) == cap(m.buf) {
		m.buf = slices.Grow(m.buf, len(m.buf))
	}
	n, err := io.ReadAtLeast(m.peer, m.buf[len(m.buf):cap(m.buf)], 1)
	m.buf = m.buf[:len(m.buf)+n]
	return err
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
