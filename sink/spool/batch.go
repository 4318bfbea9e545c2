package spool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// linger is how long freed records may stay in the active segment before it is
// sealed, so that it can be removed.
const linger = 2 * time.Second

// A Batch is the oldest records of a spool. It is valid until Free.
type Batch struct {
	// Token names this batch and no other, in any spool.
	Token string
	// Records is empty if damage took them all.
	Records [][]byte

	segment *segment // nil when no batch is out
	buf     []byte
}

// Wait returns when a whole segment is ready, d has passed or ctx has ended.
func (s *Spool) Wait(ctx context.Context, d time.Duration) {
	timeout := time.After(d)
	for !s.Backlog() {
		select {
		case <-s.sealed:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Backlog reports whether there is more to read than the active segment.
func (s *Spool) Backlog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue) > 0 && s.queue[0] != s.active
}

// Next returns the oldest batch, the same one until Free is called, or nil if
// the spool is empty. Freed records leave the disk within a few seconds as long
// as it is called regularly.
func (s *Spool) Next() (*Batch, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	for s.batch.segment == nil {
		g, err := s.head()
		if g == nil {
			return nil, err
		}
		err = g.withFile(func(f *os.File) error { return s.load(g, f) })
		if errors.Is(err, fs.ErrNotExist) {
			s.abandon(g)
		} else if err != nil {
			return nil, fmt.Errorf("read the spool: %w", err)
		}
	}
	return &s.batch, nil
}

// Free forgets the batch that Next returned, which the caller has made durable
// elsewhere. The batch is freed even if there is an error, but may then come
// back after a restart.
func (s *Spool) Free() error {
	s.disk.Lock()
	defer s.disk.Unlock()
	g := s.batch.segment
	s.batch.segment = nil
	if cap(s.batch.buf) > maxSegment {
		s.batch = Batch{}
	}
	s.mu.Lock()
	s.pending -= g.settled - g.freed
	s.freed += g.settled - g.freed
	s.mu.Unlock()
	g.freed = g.settled
	if g.firstFreed.IsZero() {
		g.firstFreed = time.Now()
	}

	// Not synced: a power cut only brings the batch back with its token.
	noted := unlessGone(g.withFile(func(f *os.File) error { return writeCursor(f, g.cursor) }))
	_, err := s.head()
	if err = errors.Join(noted, err); err != nil {
		return fmt.Errorf("free a batch of the spool: %w", err)
	}
	return nil
}

// head removes the drained segments and returns the oldest that has records to
// read. The caller holds disk.
func (s *Spool) head() (*segment, error) {
	for {
		s.mu.Lock()
		if len(s.queue) == 0 {
			s.mu.Unlock()
			return nil, nil
		}
		g := s.queue[0]
		if g == s.active && !g.firstFreed.IsZero() && time.Since(g.firstFreed) > linger && !s.awaitsSpareLocked() {
			s.sealLocked()
		}
		end, active := g.end, g == s.active
		s.mu.Unlock()

		if g.freed < end {
			return g, nil
		}
		if active {
			return nil, nil
		}
		if err := g.remove(); err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.queue = slices.Delete(s.queue, 0, 1)
		s.used -= g.size
		s.mu.Unlock()
		signal(s.refill)
	}
}

// abandon gives up a segment whose file has been deleted.
func (s *Spool) abandon(g *segment) {
	s.mu.Lock()
	if g == s.active {
		s.sealLocked()
	}
	s.discardSpareLocked() // it may have gone the same way
	s.pending -= g.end - g.freed
	s.mu.Unlock()
	s.report(g, "file", g.freed, g.end)
	g.cursor = cursor{g.end, g.end}
}

// load settles a batch, unless an earlier process did, and reads it. One sync
// serves for the records and their bounds, since nobody sees them before it ends.
func (s *Spool) load(g *segment, f *os.File) error {
	s.mu.Lock()
	end := s.closePageLocked(g)
	s.mu.Unlock()
	if g.settled == g.freed {
		g.settled = end
	}
	if err := writeCursor(f, g.cursor); err != nil {
		return err
	}
	if err := g.sync(f, end); err != nil {
		return err
	}
	b, size := &s.batch, g.settled-g.freed
	if int64(cap(b.buf)) < size {
		b.buf = make([]byte, max(size, min(2*size, maxSegment)))
	}
	if err := readAt(f, b.buf[:size], g.freed); err != nil {
		return err
	}
	b.segment = g
	b.Token = fmt.Sprintf("%x:%d-%d", g.id, g.freed, g.settled)
	b.Records = s.split(b.Records[:0], g, b.buf[:size])
	return nil
}

// split appends the records in data, which is g's settled range. After damage
// it trusts no length, and looks for the next mark.
func (s *Spool) split(records [][]byte, g *segment, data []byte) [][]byte {
	size := int64(len(data))
	marked := func(i int64) bool { return i+alignment <= size && le.Uint64(data[i:]) == g.mark(g.freed+i) }
	for i := int64(0); i < size; {
		if marked(i) {
			if record := parseFrame(data[i:]); record != nil {
				records = append(records, record)
				i += frameSize(len(record))
				continue
			}
		}
		if n := padding(data[i:], g.freed+i); n > 0 {
			i += n
			continue
		}
		from := i
		for i += alignment; i < size && !marked(i); {
			i += alignment
		}
		s.report(g, "records", g.freed+from, g.freed+i)
	}
	return records
}
