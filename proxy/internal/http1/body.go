package http1

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// FreeBody is the most that a body may have and take nothing from a Budget.
	FreeBody = 16 << 10
	// MaxPooled is the size of a buffer past which it is left to the garbage collector.
	MaxPooled = 256 << 10
)

var (
	spills       = sync.Pool{New: func() any { return new([]byte) }}
	chunkReaders = sync.Pool{New: func() any { return bufio.NewReader(nil) }}
)

// A Budget bounds the bytes of the bodies that are held at one time.
type Budget struct {
	Bytes int64
	taken atomic.Int64
}

// ReadBody reads a body of at most limit bytes. A sender that waits for leave
// gets it only once the body has room. The budget may be nil.
func (m *Message) ReadBody(limit int, budget *Budget) error {
	if m.length > limit {
		return ErrLongBody
	}
	end := m.used + m.length
	if m.length >= 0 && end <= len(m.buf) {
		m.Body, m.used = m.buf[m.used:end:end], end
		return nil
	}
	if m.budget = budget; !m.reserve(m.length) {
		return ErrNoRoom
	}
	if m.expects {
		if _, err := io.WriteString(m.peer, "HTTP/1.1 100 Continue\r\n\r\n"); err != nil {
			return err
		}
	}
	m.spill = spills.Get().(*[]byte)
	m.Body = (*m.spill)[:0]
	switch m.length {
	case chunked:
		return m.readChunks(limit)
	case untilClose:
		return m.readAll((*remainder)(m), limit)
	}
	m.Body = slices.Grow(m.Body, m.length)[:m.length]
	_, err := io.ReadFull((*remainder)(m), m.Body)
	return unexpected(err)
}

// reserve makes the body's share of the budget that many bytes.
func (m *Message) reserve(size int) bool {
	if m.budget == nil || size <= FreeBody {
		return true
	}
	more := int64(size - m.reserved)
	if m.budget.taken.Add(more) > m.budget.Bytes {
		m.budget.taken.Add(-more)
		return false
	}
	m.reserved = size
	return true
}

// Release gives back what the body has taken.
func (m *Message) Release() {
	if m.reserved > 0 {
		m.budget.taken.Add(-int64(m.reserved))
	}
	if m.spill != nil && cap(m.Body) <= MaxPooled {
		*m.spill = m.Body
		spills.Put(m.spill)
	}
	m.Body, m.spill, m.reserved = nil, nil, 0
}

func (m *Message) readAll(r io.Reader, limit int) error {
	for {
		m.Body = slices.Grow(m.Body, bufferSize)
		n, err := r.Read(m.Body[len(m.Body):cap(m.Body)])
		switch m.Body = m.Body[:len(m.Body)+n]; {
		case len(m.Body) > limit:
			return ErrLongBody
		case !m.reserve(len(m.Body)):
			return ErrNoRoom
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// readChunks drops any trailer.
func (m *Message) readChunks(limit int) error {
	r := chunkReaders.Get().(*bufio.Reader)
	defer chunkReaders.Put(r)
	r.Reset((*remainder)(m))
	err := m.readAll(httputil.NewChunkedReader(r), limit)
	if err == nil {
		err = skipTrailer(r)
	}
	if ahead, _ := r.Peek(r.Buffered()); len(ahead) > 0 {
		m.buf, m.used = slices.Concat(ahead, m.buf[m.used:]), 0 // The head stays where it is.
	}
	if _, broke := errors.AsType[*net.OpError](err); err == nil || broke || errors.Is(err, ErrLongBody) || errors.Is(err, ErrNoRoom) {
		return err
	}
	return ErrMalformed
}

func skipTrailer(r *bufio.Reader) error {
	var trailer Head
	for range maxFields {
		line, err := r.ReadSlice('\n')
		if err != nil || string(line) == "\r\n" {
			return err
		}
		if text, _, err := cutLine(line); err != nil || len(text) != len(line)-len("\r\n") || !trailer.readField(text) {
			break
		}
	}
	return ErrMalformed
}

// A remainder reads what follows the head.
type remainder Message

func (r *remainder) Read(p []byte) (int, error) {
	if r.used == len(r.buf) {
		return r.peer.Read(p)
	}
	n := copy(p, r.buf[r.used:])
	r.used += n
	return n, nil
}
