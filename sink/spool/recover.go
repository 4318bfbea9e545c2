package spool

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exists reports whether dir is a spool, or a copy of a spool's segments.
func Exists(dir string) bool {
	entries, _ := os.ReadDir(dir) // what cannot be listed is no spool
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Name() == lockName || strings.HasSuffix(e.Name(), extension)
	})
}

// recoverAll queues the segments of an earlier process. None of them takes
// another record, so a range of one never changes its meaning.
func (s *Spool) recoverAll() error {
	entries, err := os.ReadDir(s.dir) // sorted by name, which is by age
	if err != nil {
		return err
	}
	buf := make([]byte, 8*dataStart)
	for _, entry := range entries {
		g := &segment{path: filepath.Join(s.dir, entry.Name())}
		name, empty := strings.CutSuffix(entry.Name(), unfinished)
		var seq uint64
		var id []byte
		if _, err := fmt.Sscanf(name, nameFormat, &seq, &id); err != nil {
			continue
		}
		copy(g.id[:], id)
		if name != fmt.Sprintf(nameFormat, seq, g.id) {
			continue
		}
		s.seq = seq
		if !empty {
			if err := g.withFile(func(f *os.File) error { return s.recoverSegment(g, f, buf) }); err != nil {
				return err
			}
		}
		if g.freed == g.end {
			if err := g.remove(); err != nil {
				return err
			}
			continue
		}
		s.queue = append(s.queue, g)
		s.used += g.size
		s.pending += g.end - g.freed
		if err := s.retire(g); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spool) recoverSegment(g *segment, f *os.File, buf []byte) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	g.size = info.Size()
	if err := readAt(f, buf[:dataStart], 0); err != nil {
		return err
	}

	g.cursor = cursor{dataStart, dataStart}
	intact := true
	for _, offset := range []int{0, pageSize} {
		c, v, ok := parseHeader(buf[offset:])
		switch {
		case ok && v != version:
			return fmt.Errorf("%s has format %d and this trimset reads format %d: drain it with the trimset that wrote it", g.path, v, version)
		case !ok || c.freed < dataStart || c.freed > c.settled || c.settled > maxFile:
			intact = false
		default: // both offsets only grow, so the greater is the later
			g.cursor = cursor{max(g.freed, c.freed), max(g.settled, c.settled)}
		}
	}
	if !intact {
		s.report(g, "header", 0, dataStart)
	}

	g.end = g.settled
	if end, ok := parseEnd(buf); ok {
		g.end = max(g.end, end)
	}
	// After a power cut or damage there may be records past the noted end.
	for to := min(g.size, maxFile); to > g.end; {
		from := max(to-int64(len(buf)), g.end)
		chunk := buf[:to-from]
		if err := readAt(f, chunk, from); err != nil {
			return err
		}
		if n := len(bytes.TrimRight(chunk, "\x00")); n > 0 {
			g.end = (from + int64(n) + alignment - 1) &^ (alignment - 1)
			break
		}
		to = from
	}
	return nil
}
