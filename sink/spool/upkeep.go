package spool

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"
)

const syncInterval = time.Second

// upkeep does for Append all that needs a system call.
func (s *Spool) upkeep() {
	defer close(s.stopped)
	tick := time.NewTicker(syncInterval)
	defer tick.Stop()
	for {
		due := false
		select {
		case <-s.stop:
			return
		case <-s.wake:
		case <-tick.C:
			due = true
			s.logDrops()
		}
		if err := errors.Join(s.prepare(), s.sync(due)); err != nil {
			s.log.Error("cannot write the spool", zap.Error(err))
		}
	}
}

func (s *Spool) logDrops() {
	s.mu.Lock()
	dropped, cause := s.dropped, cmp.Or(s.fault, errFull)
	s.dropped = 0
	s.mu.Unlock()
	if dropped > 0 {
		s.log.Error("the spool dropped records", zap.Int("records", dropped), zap.Error(cause))
	}
}

// prepare makes the spare segment, if there is none and the limit allows one.
func (s *Spool) prepare() error {
	s.mu.Lock()
	if s.spare != nil || s.used+s.segmentSize > s.limit {
		s.fault = nil
		s.mu.Unlock()
		return nil
	}
	s.seq++
	s.used += s.segmentSize
	seq := s.seq
	s.mu.Unlock()

	spare, err := createSegment(s.dir, seq, s.segmentSize)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault = err; err != nil {
		s.used -= s.segmentSize
		return err
	}
	s.spare = spare
	if s.seq != seq { // Append could not wait, and made a later one
		s.discardSpareLocked()
	}
	return nil
}

// sync puts the sealed segments on disk and gives back their maps and unused
// space. If due, it syncs the active segment too.
func (s *Spool) sync(due bool) error {
	s.disk.Lock()
	defer s.disk.Unlock()

	s.mu.Lock()
	queue, active := slices.Clone(s.queue), s.active
	var end int64
	if active != nil {
		end = active.end
	}
	s.mu.Unlock()

	var err error
	for _, g := range queue {
		switch {
		case g != active && g.mem != nil:
			err = errors.Join(err, unlessGone(s.retire(g)))
		case g == active && due && g.synced < end:
			err = errors.Join(err, unlessGone(g.withFile(func(f *os.File) error { return g.sync(f, end) })))
		}
	}
	return err
}

// retire shrinks a sealed segment to its records. The caller holds disk.
func (s *Spool) retire(g *segment) error {
	return g.withFile(func(f *os.File) error {
		if g.synced < g.end {
			if err := g.sync(f, g.end); err != nil {
				return err
			}
		}
		if err := g.unmap(); err != nil || g.size <= g.end {
			return err
		}
		if err := f.Truncate(g.end); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.used -= g.size - g.end
		g.size = g.end
		return nil
	})
}
