package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"trimset.dev/trimset/sink/disk"
)

const (
	extension  = ".seg"
	nameFormat = "%016x-%x" + extension
	unfinished = ".new"
)

// A segment is one file of the spool. It holds no descriptor, and a map only
// until it is sealed and synced, so a long backlog costs next to nothing.
type segment struct {
	path string
	id   [16]byte
	size int64  // of the file
	end  int64  // of the records; past size if the file was cut short
	mem  []byte // the whole file, or nil

	mapping sync.Mutex // keeps unmap from prefault

	// Guarded by Spool.disk.
	cursor
	synced     int64     // records before it are on disk
	firstFreed time.Time // zero until a batch is freed
}

// createSegment makes a segment with all its blocks allocated, so that a full
// disk is an error here and not a fault in write. It syncs nothing.
func (s *Spool) createSegment(seq uint64, size int64) (*segment, error) {
	if s.ballast.Room() == 0 {
		return nil, errDiskFull
	}
	g := &segment{size: size, end: dataStart, cursor: cursor{dataStart, dataStart}}
	rand.Read(g.id[:])
	g.path = filepath.Join(s.dir, fmt.Sprintf(nameFormat, seq, g.id))

	f, err := os.OpenFile(g.path+unfinished, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := g.initialise(f); err != nil {
		return nil, fmt.Errorf("make %s: %w", g.path, errors.Join(err, g.unmap(), os.Remove(f.Name())))
	}
	return g, nil
}

func (g *segment) initialise(f *os.File) (err error) {
	if err := disk.Extend(f, 0, g.size); err != nil {
		return err
	}
	if err := writeCursor(f, g.cursor); err != nil {
		return err
	}
	if g.mem, err = unix.Mmap(int(f.Fd()), 0, int(g.size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return err
	}
	// To read ahead would bring pages in groups that are synced as one.
	if err := unix.Madvise(g.mem, unix.MADV_RANDOM); err != nil {
		return err
	}
	return os.Rename(f.Name(), g.path)
}

// mark returns the bytes that start a frame at offset. They come of the random
// id, so whoever supplies a record's content cannot plant a frame in it.
func (g *segment) mark(offset int64) uint64 { return le.Uint64(g.id[:]) ^ uint64(offset) }

// prefault makes writable the pages of a range, and the one that notes the end.
func (g *segment) prefault(from, to int64) {
	g.mapping.Lock()
	defer g.mapping.Unlock()
	to = min(to, int64(len(g.mem)))
	if from < to {
		populate(g.mem[:pageSize])
		populate(g.mem[pageStart(from):to])
	}
}

// pageStart rounds down to a page of this machine, which may be larger than the format's.
func pageStart(offset int64) int64 { return offset &^ int64(os.Getpagesize()-1) }

// write adds a record for which there is room. It reports false if the map faulted.
func (g *segment) write(record []byte, sum uint32) bool {
	mark := g.mark(g.end)
	return g.extend(frameSize(len(record)), func(frame []byte) { putFrame(frame, mark, record, sum) })
}

// pad fills the rest of the last page. It reports false if the map faulted.
func (g *segment) pad() bool {
	fill := toPageEnd(g.end)
	if len(fill) == 0 || g.end+int64(len(fill)) > g.size {
		return true
	}
	return g.extend(int64(len(fill)), func(rest []byte) { copy(rest, fill) })
}

// extend has put fill the next size bytes. It reports false if the map faulted,
// as it does when the file is cut short or the disk fails under it.
func (g *segment) extend(size int64, put func([]byte)) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()

	start := g.end
	g.end += size
	putEnd(g.mem, g.end)
	put(g.mem[start:g.end])
	return true
}

func writeCursor(f *os.File, c cursor) error {
	header := c.header()
	for _, offset := range []int64{0, pageSize} {
		if _, err := f.WriteAt(header, offset); err != nil {
			return err
		}
	}
	return nil
}

// readAt fills b, with zeros for whatever lies past the end of the file.
func readAt(f *os.File, b []byte, offset int64) error {
	n, err := f.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		clear(b[n:])
		return nil
	}
	return err
}

func (g *segment) withFile(do func(*os.File) error) error {
	f, err := os.OpenFile(g.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(do(f), f.Close())
}

// flush is a variable so that a test can stall the disk.
var flush = flushFile

// sync puts on disk the cursor and the records up to end. Of a mapped segment it
// leaves out the reserve and the first page, since Append writes to both.
func (g *segment) sync(f *os.File, end int64) error {
	var written []byte
	if g.mem != nil {
		written = g.mem[pageStart(pageSize):end]
	}
	if err := flush(f, written); err != nil {
		return fmt.Errorf("sync %s: %w", g.path, err)
	}
	if g.synced == 0 { // the file's name may not be on disk yet
		dir, err := os.Open(filepath.Dir(g.path))
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	g.synced = max(g.synced, end)
	return nil
}

func (g *segment) unmap() error {
	g.mapping.Lock()
	defer g.mapping.Unlock()
	if g.mem == nil {
		return nil
	}
	mem := g.mem
	g.mem = nil
	return unix.Munmap(mem)
}

func (g *segment) remove() error {
	return errors.Join(g.unmap(), unlessGone(os.Remove(g.path)))
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
