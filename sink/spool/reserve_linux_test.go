package spool_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"trimset.dev/trimset/sink/spool"
)

// A writer appends at a steady rate, and counts the page faults that it takes.
// Each of them is a chance to wait for the disk.
type writer struct {
	spool   *spool.Spool
	written []string
	faults  int64
}

func threadFaults() int64 {
	var u unix.Rusage
	check(unix.Getrusage(unix.RUSAGE_THREAD, &u))
	return u.Minflt + u.Majflt
}

// write appends 100 KB a second.
func (w *writer) write(t *testing.T, d time.Duration) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		synctest.Wait()
		record := fmt.Appendf(nil, "%1000d", len(w.written))
		before := threadFaults()
		taken := w.spool.Append(record)
		w.faults += threadFaults() - before
		if !taken {
			t.Fatalf("record %d was dropped", len(w.written))
		}
		w.written = append(w.written, string(record))
	}
}

func TestAppendDoesNotWaitForTheDisk(t *testing.T) {
	skipWithoutReserve(t)
	for name, scene := range map[string]func(*testing.T) (w *writer, read []string){
		"while batches are synced and freed": func(t *testing.T) (w *writer, read []string) {
			t.Helper()
			w = &writer{spool: open(t, t.TempDir(), 8<<20)}
			for range 12 {
				w.write(t, 450*time.Millisecond)
				read = append(read, drain(w.spool)...)
			}
			return w, read
		},
		"while a sync hangs and segments fill up": func(t *testing.T) (w *writer, read []string) {
			t.Helper()
			resume, restore := spool.StallSyncs()
			t.Cleanup(restore)
			defer resume()
			w = &writer{spool: open(t, t.TempDir(), 1<<20)}
			w.write(t, 6*time.Second)
			resume()
			return w, drain(w.spool)
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The kernel may write a page out at any time, and Go's own memory faults too.
			var faults []int64
			for len(faults) < 5 && !slices.Contains(faults, 0) {
				synctest.Test(t, func(t *testing.T) {
					w, read := scene(t)
					if !slices.Equal(read, w.written) || w.spool.Damaged() != 0 {
						t.Fatalf("read %d of %d records, with %d damaged", len(read), len(w.written), w.spool.Damaged())
					}
					faults = append(faults, w.faults)
				})
			}
			if !slices.Contains(faults, 0) {
				t.Errorf("Append took page faults in every try: %v", faults)
			}
		})
	}
}

func skipWithoutReserve(t *testing.T) {
	t.Helper()
	var fs unix.Statfs_t
	check(unix.Statfs(t.TempDir(), &fs))
	if fs.Type == unix.BTRFS_SUPER_MAGIC || unix.Getpagesize() != page {
		t.Skip("a sync takes in more than the pages that it is given here")
	}
	mem := must(unix.Mmap(-1, 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
	defer func() { check(unix.Munmap(mem)) }()
	if err := unix.Madvise(mem, unix.MADV_POPULATE_WRITE); err != nil {
		t.Skip("this kernel cannot make pages writable ahead:", err)
	}
}
