// Package budget bounds the memory that bodies hold while their calls are under way.
package budget

import (
	"errors"
	"io"
	"sync/atomic"
)

// FreeBytes of each body are not counted. The limit on connections bounds
// them, and so a small call is served however many large ones there are.
const FreeBytes = 16 << 10

// The limits that a body can meet.
var (
	ErrTooLarge = errors.New("the body is too large")
	ErrNoRoom   = errors.New("too many bytes are in flight")
)

// OverLimit reports whether err is one of those.
func OverLimit(err error) bool { return errors.Is(err, ErrTooLarge) || errors.Is(err, ErrNoRoom) }

// A Budget is the count of bytes that all its shares hold.
type Budget struct{ used atomic.Int64 }

// A Share is what one call holds of a budget. A nil Share counts nothing.
type Share struct {
	Budget *Budget
	// Ceiling is how far this share may fill the budget. One that is alone may
	// pass it, so that no legal call is too large to be served.
	Ceiling int64

	held int64
}

// Take adds n bytes to the share, and reports whether there was room.
func (s *Share) Take(n int) bool {
	if s == nil || n <= 0 {
		return true
	}
	used := s.Budget.used.Add(int64(n))
	if used > s.Ceiling && used > s.held+int64(n) {
		s.Budget.used.Add(-int64(n))
		return false
	}
	s.held += int64(n)
	return true
}

// Absorb moves to s all that another share of its budget holds.
func (s *Share) Absorb(other *Share) {
	s.held += other.held
	other.held = 0
}

// Release gives back all that the share holds.
func (s *Share) Release() {
	if s.held > 0 {
		s.Budget.used.Add(-s.held)
		s.held = 0
	}
}

// Read reads a body of at most limit bytes, into buf if it fits. The body ends
// after length bytes or, if that is negative, with r. The length is only a
// claim, so the share grows with what has come, to at most twice that.
func (s *Share) Read(buf []byte, r io.Reader, length, limit int) ([]byte, error) {
	buf = buf[:0]
	end := length
	switch {
	case length > limit:
		return buf, ErrTooLarge
	case length < 0:
		end = limit + 1
	}
	for room := 0; len(buf) < end; {
		if len(buf) == room {
			next := min(max(2*room, FreeBytes), end)
			if !s.Take(next - max(room, FreeBytes)) {
				return buf, ErrNoRoom
			}
			room = next
			if room > cap(buf) {
				buf = append(make([]byte, 0, room), buf...)
			}
		}
		n, err := r.Read(buf[len(buf):room])
		buf = buf[:len(buf)+n]
		switch {
		case err == nil || len(buf) == end:
		case errors.Is(err, io.EOF) && length < 0:
			return buf, nil
		case errors.Is(err, io.EOF):
			return buf, io.ErrUnexpectedEOF
		default:
			return buf, err
		}
	}
	if len(buf) > limit {
		return buf, ErrTooLarge
	}
	return buf, nil
}
