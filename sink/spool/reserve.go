package spool

import (
	"time"

	"go.uber.org/zap"
)

// A store to a mapped page is a plain copy only while the page is dirty. Else it
// faults into the file system, which may wait for its journal or for the page,
// and Go cannot run another goroutine in the place of one that has faulted.
//
// So the pages that Append needs next are made dirty ahead of it, and no sync
// takes in a page that it will write again. They are the reserve, on which it
// lives while the disk is stalled.
const (
	reserveTime = time.Second // of the latest traffic
	minReserve  = 64 << 10
	maxReserve  = 8 << 20
	refills     = 8 // in reserveTime, or more if half the reserve goes sooner
)

// keepReserve has a goroutine of its own, so that it never waits behind a sync.
func (s *Spool) keepReserve() {
	tick := time.NewTicker(reserveTime)
	defer tick.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-s.refill:
		case <-tick.C:
			s.mu.Lock()
			s.rate, s.recent = max(s.recent, minReserve), 0
			s.mu.Unlock()
		}
		if err := s.makeSpare(); err != nil {
			s.log.Error("cannot write the spool", zap.Error(err))
		}
		s.fillReserve()
	}
}

// spendLocked notes that size bytes of the reserve are used.
func (s *Spool) spendLocked(size int64) {
	s.recent += size
	s.spent += size
	s.rate = max(s.rate, s.recent)
	if s.spent >= min(s.rate/refills, maxReserve/2) {
		signal(s.refill)
	}
}

// fillReserve goes over the whole reserve, since the kernel may have written
// some of it out. The spare needs one too, as it may become active at any time.
func (s *Spool) fillReserve() {
	s.mu.Lock()
	s.spent = 0
	active, spare, reserve := s.active, s.spare, min(s.rate, maxReserve)
	var end int64
	if active != nil {
		end = active.end
	}
	s.mu.Unlock()

	if active != nil {
		active.prefault(end, end+reserve)
	}
	if spare != nil {
		spare.prefault(dataStart, dataStart+reserve)
	}
}

// spareDueLocked reports whether there is no spare, and the limit allows one.
func (s *Spool) spareDueLocked() bool { return s.spare == nil && s.used+s.segmentSize <= s.limit }

// awaitsSpareLocked reports whether to seal the active segment now would leave Append to make the next.
func (s *Spool) awaitsSpareLocked() bool { return s.making || s.spareDueLocked() && s.fault == nil }

// makeSpare makes the spare segment if it is due.
func (s *Spool) makeSpare() error {
	s.mu.Lock()
	if !s.spareDueLocked() {
		s.fault = nil
		s.mu.Unlock()
		return nil
	}
	s.seq++
	s.used += s.segmentSize
	s.making = true
	seq := s.seq
	s.mu.Unlock()

	spare, err := s.createSegment(seq, s.segmentSize)
	if err == nil {
		spare.prefault(dataStart, dataStart+minReserve)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.making, s.fault = false, err
	if err != nil {
		s.used -= s.segmentSize
		return err
	}
	s.spare = spare
	if s.seq != seq { // Append could not wait, and made a later one
		s.discardSpareLocked()
	}
	return nil
}
