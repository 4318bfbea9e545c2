// Package spill sorts more values than memory should hold, in the temporary folder.
package spill

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"unsafe"
)

const (
	runValues  = 1 << 17 // sorted in memory at a time
	readValues = 1 << 10 // read from a run at a time
)

// A List takes values, and gives them back in order. T must hold no pointer, since its
// bytes go to disk as they are. After a failure a List drops values, and Close tells why.
type List[T any] struct {
	compare func(a, b T) int
	fresh   []T      // not yet in a run
	file    *os.File // of whole runs; it has no name
	runs    int
	err     error
}

// New returns an empty List. The caller closes it.
func New[T any](compare func(a, b T) int) *List[T] { return &List[T]{compare: compare} }

// Len returns how many values were added.
func (l *List[T]) Len() int { return l.runs*runValues + len(l.fresh) }

// Add must not be called while the values are being read.
func (l *List[T]) Add(value T) {
	l.fresh = append(l.fresh, value)
	if len(l.fresh) == runValues {
		slices.SortFunc(l.fresh, l.compare)
		l.fail(l.write())
		l.fresh = l.fresh[:0]
	}
}

func (l *List[T]) write() (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp("", "trimset-sort"); err != nil {
			return err
		}
		if err := os.Remove(l.file.Name()); err != nil {
			return err
		}
	}
	if _, err := l.file.Write(bytesOf(l.fresh)); err != nil {
		return err
	}
	l.runs++
	return nil
}

func (l *List[T]) fail(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("sorting in the temporary folder, which TMPDIR can move: %w", err)
	}
}

// Err returns the first failure to write or read.
func (l *List[T]) Err() error { return l.err }

// Close frees the memory and the disk, and returns Err.
func (l *List[T]) Close() error {
	if l.file != nil {
		l.file.Close()
	}
	l.fresh, l.file, l.runs = nil, nil, 0
	return l.err
}

// Read returns a Reader at the least value.
func (l *List[T]) Read() *Reader[T] {
	slices.SortFunc(l.fresh, l.compare)
	r := &Reader[T]{list: l}
	r.enter(&run[T]{values: l.fresh})
	for i := range l.runs {
		r.enter(&run[T]{buffer: make([]T, readValues), from: i * runValues, to: (i + 1) * runValues})
	}
	return r
}

// All yields the values in order.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for r := l.Read(); r.More(); {
			if !yield(r.Take()) {
				return
			}
		}
	}
}

// A Reader merges the runs of a List.
type Reader[T any] struct {
	list *List[T]
	runs []*run[T] // by their next values; none is empty
}

type run[T any] struct {
	values, buffer []T
	from, to       int // the places in the file of the values that are yet to be read
}

// More reports whether there is a value to Peek or Take.
func (r *Reader[T]) More() bool { return len(r.runs) > 0 }

// Peek returns the least value that is left.
func (r *Reader[T]) Peek() T { return r.runs[0].values[0] }

// Take is Peek, and steps past the value.
func (r *Reader[T]) Take() T {
	first := r.runs[0]
	value := first.values[0]
	first.values, r.runs = first.values[1:], slices.Delete(r.runs, 0, 1)
	r.enter(first)
	return value
}

// enter puts a run in its place, unless it has ended.
func (r *Reader[T]) enter(next *run[T]) {
	if len(next.values) == 0 && next.from < next.to {
		buffer := bytesOf(next.buffer)
		if _, err := r.list.file.ReadAt(buffer, int64(next.from)*int64(len(buffer)/readValues)); err != nil {
			r.list.fail(err)
			return
		}
		next.values, next.from = next.buffer, next.from+readValues
	}
	if len(next.values) > 0 {
		at, _ := slices.BinarySearchFunc(r.runs, next, func(a, b *run[T]) int { return r.list.compare(a.values[0], b.values[0]) })
		r.runs = slices.Insert(r.runs, at, next)
	}
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
