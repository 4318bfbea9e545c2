// Package disk keeps room on the data folder's disk for what must work when it
// is full: the engine's start, revoking a key, and deleting data.
package disk

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

const (
	// BallastName is the ballast's file in the data folder. It holds nothing.
	BallastName = "ballast"

	// maxMargin is the free space below which a disk counts as full, and the least
	// size of the ballast. On a small disk both are an eighth of it.
	maxMargin = 64 << 20
	// grace outlasts a job's lease, so that a deletion that was asked for gets to start.
	grace = time.Minute

	adjustInterval = time.Second
)

// A Ballast is a file that only takes up space, so that no other program can.
// The space is freed for as long as it is both borrowed and needed.
//
// It is safe for concurrent use. A nil Ballast stands for a disk without end.
type Ballast struct {
	dir    string
	log    *zap.Logger
	margin int64

	full atomic.Bool
	owed atomic.Int64 // of the free space, what the file will take back

	mu        sync.Mutex // guards what follows, and the file
	size      int64      // that the file has unless it is lent or the disk is full
	wanted    int64      // that size grows towards
	borrowers int
	returned  time.Time // by the last of them
}

// NewBallast takes over or makes the ballast in dir, which the caller has locked.
// A full disk is no error.
func NewBallast(dir string, log *zap.Logger) (*Ballast, error) {
	total, _, err := measure(dir)
	if err != nil {
		return nil, err
	}
	b := &Ballast{dir: dir, log: log, margin: min(total/8, maxMargin)}
	if info, err := os.Stat(b.path()); err == nil {
		b.size, b.wanted = info.Size(), info.Size()
	}
	b.adjust()
	return b, nil
}

func (b *Ballast) path() string { return filepath.Join(b.dir, BallastName) }

// Run follows the free space until ctx ends.
func (b *Ballast) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(adjustInterval):
			b.adjust()
		}
	}
}

// Keep asks for room to write a copy of a file of this size. To grow, the
// ballast takes at most half of the space that is left.
func (b *Ballast) Keep(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wanted = b.margin + size + size/4
}

// Borrow frees the ballast's space whenever the disk is short of it, until a minute after done is called.
func (b *Ballast) Borrow() (done func()) {
	if b == nil {
		return func() {}
	}
	b.mu.Lock()
	b.borrowers++
	b.mu.Unlock()
	b.adjust()
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.borrowers--
		b.returned = time.Now()
	}
}

// Room returns the bytes that may be written before the disk counts as full.
// Space that the ballast has lent is not among them.
func (b *Ballast) Room() int64 {
	if b == nil {
		return math.MaxInt64
	}
	_, free, err := measure(b.dir)
	if err != nil {
		return math.MaxInt64 // The write that follows will say what is wrong.
	}
	return max(0, free-b.owed.Load()-b.margin)
}

// Full reports whether there was no Room within the last second. It never blocks.
func (b *Ballast) Full() bool { return b != nil && b.full.Load() }

func (b *Ballast) adjust() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.resizeLocked(); err != nil && !NoSpace(err) {
		b.log.Warn("cannot keep space for a full disk", zap.Error(err))
	}
	switch full := b.Room() == 0; {
	case b.full.Swap(full) == full:
	case full:
		b.log.Error("the disk is full: calls are relayed, and their decisions dropped once the spool's files are full",
			zap.String("folder", b.dir), zap.String("kept_for_revoking_and_deleting", humanize.IBytes(uint64(b.size))))
	default:
		b.log.Info("the disk has room again", zap.String("folder", b.dir))
	}
}

func (b *Ballast) resizeLocked() error {
	f, err := os.OpenFile(b.path(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	held, err := allocated(f)
	if err != nil {
		return err
	}
	_, free, err := measure(b.dir)
	if err != nil {
		return err
	}
	space := free + held
	b.size = max(b.margin, min(b.wanted, max(b.size, space/2)))
	target := min(b.size, space)
	if lent := b.borrowers > 0 || time.Since(b.returned) < grace; lent && space < 2*b.size+b.margin {
		target = 0
	}

	// Room must at no moment count the ballast's space as free.
	b.owed.Store(b.size - min(held, target))
	switch {
	case target < held:
		return f.Truncate(target)
	case target > held:
		if err := Extend(f, held, target); err != nil {
			return err
		}
		b.owed.Store(b.size - target)
	}
	return nil
}

// allocated returns f's size. A file that a copy has left sparse holds no space, and is emptied.
func allocated(f *os.File) (int64, error) {
	var info unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &info); err != nil {
		return 0, fmt.Errorf("measure %s: %w", f.Name(), err)
	}
	if info.Blocks*512 < info.Size/2 {
		return 0, f.Truncate(0)
	}
	return info.Size, nil
}

// NoSpace reports whether a write failed for a full disk or a used-up quota.
func NoSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// measure returns the size of dir's file system, and the bytes in it that any user may take.
func measure(dir string) (total, free int64, err error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return 0, 0, fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	block := uint64(fs.Bsize)
	return int64(fs.Blocks * block), int64(fs.Bavail * block), nil
}
