package spool

import (
	"errors"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"
)

const syncInterval = time.Second

// keepSynced syncs each segment as it is sealed, and the active one at intervals.
func (s *Spool) keepSynced() {
	tick := time.NewTicker(syncInterval)
	defer tick.Stop()
	for {
		due := false
		select {
		case <-s.stop:
			return
		case <-s.advanced:
		case <-tick.C:
			due = true
			s.logDrops()
		}
		if err := s.sync(due); err != nil {
			s.log.Error("cannot write the spool", zap.Error(err))
		}
	}
}

func (s *Spool) logDrops() {
	s.mu.Lock()
	dropped, cause := s.dropped, s.cause
	s.dropped = 0
	s.mu.Unlock()
	if dropped > 0 {
		s.log.Error("the spool dropped records", zap.Int("records", dropped), zap.Error(cause))
	}
}

// sync puts the sealed segments on disk and gives back their maps and unused
// space. If due, it syncs the active segment too.
func (s *Spool) sync(due bool) error {
	s.disk.Lock()
	defer s.disk.Unlock()

	s.mu.Lock()
	queue, active := slices.Clone(s.queue), s.active
	var end int64
	if active != nil && due {
		end = s.closePageLocked(active)
	}
	s.mu.Unlock()

	var err error
	for _, g := range queue {
		switch {
		case g != active && g.mem != nil:
			err = errors.Join(err, unlessGone(s.retire(g)))
		case g == active && g.synced < end:
			err = errors.Join(err, unlessGone(g.withFile(func(f *os.File) error { return g.sync(f, end) })))
		}
	}
	return err
}

// closePageLocked returns the end of g's records, once it is safe to sync up to
// there: if g is active, the next record will start a page.
func (s *Spool) closePageLocked(g *segment) int64 {
	if g == s.active {
		end := g.end
		if !g.pad() {
			s.sealLocked()
		}
		s.pending += g.end - end
	}
	return g.end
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
