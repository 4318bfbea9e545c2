package spool

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/disk"
)

const (
	// MaxRecord is the size of the largest record: 32 MiB of content, with
	// room for what goes with it.
	MaxRecord = 40 << 20

	lockName   = "spool.lock"
	minLimit   = 256 << 10
	maxSegment = 16 << 20
)

// ErrLocked means that another process has the spool open.
var ErrLocked = errors.New("another process is using it")

var (
	errFull     = errors.New("the spool is at its size limit")
	errMapFault = errors.New("a segment's file could not be written")
	// What is left of the disk is for the database, which could not else take the spool's records.
	errDiskFull = fmt.Errorf("the disk is full: %w", syscall.ENOSPC)
)

// A Spool takes records from any number of goroutines and gives them to one.
type Spool struct {
	dir         string
	limit       int64
	segmentSize int64
	ballast     *disk.Ballast
	log         *zap.Logger
	lock        *flock.Flock

	generation atomic.Uint64
	damaged    atomic.Uint64

	refill   chan struct{} // for keepReserve
	advanced chan struct{} // for keepSynced: another segment has become active
	sealed   chan struct{} // for Wait
	stop     chan struct{}
	upkeep   sync.WaitGroup

	// disk serialises slow work on the queue's files. Append never takes it,
	// and it is taken before mu.
	disk  sync.Mutex
	batch Batch

	mu      sync.Mutex // guards what follows, and each segment's end
	queue   []*segment // oldest first
	active  *segment   // the last of queue while it takes records, else nil
	spare   *segment   // empty, and next to become active
	making  bool       // the spare is being made
	seq     uint64     // of the newest segment
	used    int64      // bytes of files, including one being made
	pending int64      // bytes of records not yet freed
	freed   int64      // bytes of records freed since Open
	rate    int64      // bytes appended in the last reserveTime, or in this one if that is more
	recent  int64      // bytes appended in this one
	spent   int64      // bytes appended since the reserve was filled
	fault   error      // why no segment can be made; keepReserve tries again
	dropped int        // since it was last logged
	cause   error      // of the last drop
	closed  bool
}

// Open locks the spool in dir, which it makes if need be, and takes over the
// records found there. Its files will use at most limit bytes, and none is
// made once ballast, which may be nil, has no room.
func Open(dir string, limit int64, ballast *disk.Ballast, log *zap.Logger) (*Spool, error) {
	s := &Spool{
		dir:         dir,
		limit:       limit,
		segmentSize: min(limit/8, maxSegment) &^ (pageSize - 1),
		ballast:     ballast,
		log:         log,
		lock:        flock.New(filepath.Join(dir, lockName)),
		rate:        minReserve,
		refill:      make(chan struct{}, 1),
		advanced:    make(chan struct{}, 1),
		sealed:      make(chan struct{}, 1),
		stop:        make(chan struct{}),
	}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("open the spool in %s: %w", dir, errors.Join(err, s.lock.Close()))
	}
	s.upkeep.Go(s.keepReserve)
	s.upkeep.Go(s.keepSynced)
	return s, nil
}

func (s *Spool) open() error {
	if s.limit < minLimit {
		return fmt.Errorf("a size limit of %d bytes is too small", s.limit)
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return ErrLocked
	}
	if err := s.recoverAll(); err != nil {
		return err
	}
	// A full disk must not stop the delivery that would relieve it.
	if err := s.makeSpare(); !disk.NoSpace(err) {
		return err
	}
	return nil
}

// Append copies record, of 1 to MaxRecord bytes, into the spool. It reports
// false if there was no room. It does not wait for the disk unless the record
// outgrows a segment or the writers use up the reserve.
func (s *Spool) Append(record []byte) bool {
	if len(record) == 0 || len(record) > MaxRecord {
		return false
	}
	sum, size := crc32.Checksum(record, castagnoli), frameSize(len(record))

	s.mu.Lock()
	defer s.mu.Unlock()
	if (s.active == nil || s.active.end+size > s.active.size) && !s.advanceLocked(size) {
		s.dropped++
		s.cause = cmp.Or(s.fault, errFull)
		return false
	}
	s.pending += size
	s.spendLocked(size)
	if !s.active.write(record, sum) {
		s.sealLocked()
		s.dropped++
		s.cause = errMapFault
		return false
	}
	return true
}

// advanceLocked makes active a new segment with room for size bytes.
func (s *Spool) advanceLocked(size int64) bool {
	size = max(dataStart+size, s.segmentSize)
	next := s.spare
	if next == nil || next.size < size {
		next = s.replaceSpareLocked(size)
		if next == nil {
			return false
		}
	}
	s.sealLocked()
	s.queue, s.active, s.spare = append(s.queue, next), next, nil
	signal(s.refill)
	signal(s.advanced)
	return true
}

// replaceSpareLocked makes a segment on the spot, or returns nil. Any spare
// has to go, because segments are used in the order of their numbers.
func (s *Spool) replaceSpareLocked(size int64) *segment {
	room := s.limit - s.used
	if s.spare != nil {
		room += s.spare.size
	}
	if s.closed || s.fault != nil || size > room {
		return nil
	}
	s.discardSpareLocked()
	s.seq++
	next, err := s.createSegment(s.seq, size)
	if err != nil {
		s.fault = err
		return nil
	}
	s.used += size
	return next
}

func (s *Spool) discardSpareLocked() {
	if s.spare == nil {
		return
	}
	if err := s.spare.remove(); err != nil {
		s.log.Warn("cannot remove an empty spool segment", zap.Error(err))
	}
	s.used -= s.spare.size
	s.spare = nil
}

func (s *Spool) sealLocked() {
	if s.active == nil {
		return
	}
	s.active = nil
	s.generation.Add(1)
	signal(s.sealed)
}

// Generation changes whenever records start going to another segment.
func (s *Spool) Generation() uint64 { return s.generation.Load() }

// Damaged counts the records, runs of records and segment headers that were
// found damaged since Open.
func (s *Spool) Damaged() uint64 { return s.damaged.Load() }

// Pending returns the bytes taken by records that are not yet freed.
func (s *Spool) Pending() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending
}

// A Level is how full a spool is, in bytes of records.
type Level struct {
	Pending int64 // not yet freed
	Freed   int64 // since Open
	Room    int64 // that the limit and the disk still allow
}

// Level measures the spool and its disk.
func (s *Spool) Level() Level {
	room := s.ballast.Room()
	s.mu.Lock()
	defer s.mu.Unlock()
	room = min(room, max(0, s.limit-s.used))
	for _, g := range []*segment{s.active, s.spare} {
		if g != nil {
			room += g.size - g.end
		}
	}
	return Level{Pending: s.pending, Freed: s.freed, Room: room}
}

// Close syncs what is left and unlocks the spool. Append then reports false.
// The reader must have stopped.
func (s *Spool) Close() error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return nil
	}
	close(s.stop)
	s.upkeep.Wait()

	s.mu.Lock()
	s.sealLocked()
	s.discardSpareLocked()
	s.mu.Unlock()

	s.disk.Lock()
	_, err := s.head()
	s.disk.Unlock()
	if err = errors.Join(err, s.sync(true), s.lock.Close()); err != nil {
		return fmt.Errorf("close the spool in %s: %w", s.dir, err)
	}
	return nil
}

func (s *Spool) report(g *segment, what string, from, to int64) {
	s.damaged.Add(1)
	s.log.Error("the spool is damaged", zap.String("segment", g.path), zap.String("part", what),
		zap.Int64("offset", from), zap.Int64("bytes", to-from))
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
