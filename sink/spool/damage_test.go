package spool_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"trimset.dev/trimset/sink/spool"
)

const (
	page  = 4096
	frame = 1024 // of a record of 1,000 bytes, so four to a page
)

// at returns the offset of a record. The first is synced alone, so the second starts a page.
func at(record int) int {
	if record == 0 {
		return 2 * page
	}
	return 3*page + (record-1)*frame
}

func TestDamageCostsOnlyWhatItHits(t *testing.T) {
	flip := func(offsets ...int) func([]byte) []byte {
		return func(b []byte) []byte {
			for _, i := range offsets {
				b[i] ^= 0x10
			}
			return b
		}
	}
	zero := func(from, to int) func([]byte) []byte {
		return func(b []byte) []byte { clear(b[from:to]); return b }
	}
	cut := func(size int) func([]byte) []byte { return func(b []byte) []byte { return b[:size] } }

	// Record 0 is freed before the damage, and 1 to 11 are not.
	for name, c := range map[string]struct {
		damage  func([]byte) []byte
		want    string
		reports uint64
	}{
		"none":             {flip(), "123456789ab", 0},
		"content":          {flip(at(3) + 500), "12456789ab", 1},
		"neighbours":       {flip(at(3)+500, at(4)+500), "1256789ab", 2},
		"mark":             {flip(at(3)), "12456789ab", 1},
		"longer":           {flip(at(3) + 9), "12456789ab", 1},
		"far too long":     {flip(at(3) + 11), "12456789ab", 1},
		"length and sum":   {zero(at(3)+8, at(3)+16), "12456789ab", 1},
		"zeroed page":      {zero(at(5), at(9)), "12349ab", 1},
		"zeroed last page": {zero(at(9), at(13)), "12345678", 1},
		"torn":             {zero(at(11)+100, at(12)), "123456789a", 1},
		"truncated":        {cut(at(10) + 21), "123456789", 1},
		"emptied":          {cut(0), "", 1},
		"magic":            {flip(0), "123456789ab", 1},
		"version":          {flip(8), "123456789ab", 1},
		"cursor":           {flip(13), "123456789ab", 1},
		"second cursor":    {flip(page + 13), "123456789ab", 1},
		"noted end":        {flip(65), "123456789ab", 0},
		"first page":       {zero(0, page), "123456789ab", 1},
		"both headers":     {zero(0, 2*page), "0123456789ab", 1},
		"stray tail":       {flip(at(20)), "123456789ab", 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, dir, 1<<20)
			for i := range 12 {
				add(t, s, strings.Repeat(fmt.Sprintf("%x", i), 1000))
				if i == 0 {
					drain(s)
				}
			}
			dir = crashed(t, dir)
			path := segments(dir)[0]
			check(os.WriteFile(path, c.damage(must(os.ReadFile(path))), 0o600))

			core, logs := observer.New(zap.ErrorLevel)
			s = must(spool.Open(dir, 1<<20, nil, zap.New(core)))
			defer s.Close()
			var got []byte
			for _, r := range drain(s) {
				got = append(got, r[0])
			}
			if string(got) != c.want || s.Damaged() != c.reports || uint64(logs.Len()) != c.reports || s.Pending() != 0 {
				t.Errorf("got %q, %d counted, %d logged, %d pending; want %q and %d reports",
					got, s.Damaged(), logs.Len(), s.Pending(), c.want, c.reports)
			}
		})
	}
}

func TestFrameInsideARecordIsNotARecord(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	add(t, s, "first")
	own := must(os.ReadFile(segments(dir)[0]))[at(0):][:24]
	add(t, s, strings.Repeat(string(own), 10), "last")
	check(s.Close())

	path := segments(dir)[0]
	b := must(os.ReadFile(path))
	b[at(0)+24+8]++
	check(os.WriteFile(path, b, 0o600))
	if got := drain(open(t, dir, 1<<20)); !slices.Equal(got, []string{"first", "last"}) {
		t.Fatalf("got %q", got)
	}
}

func TestFileHarmedWhileInUse(t *testing.T) {
	for name, harm := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 2*page) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				s := open(t, dir, 1<<20)
				add(t, s, "lost")
				synctest.Wait()
				check(harm(segments(dir)[0]))
				s.Append([]byte("lost too"))
				drain(s)
				add(t, s, "kept")
				if got := drain(s); !slices.Equal(got, []string{"kept"}) || s.Damaged() == 0 || s.Pending() != 0 {
					t.Fatalf("got %q, %d damaged, %d pending", got, s.Damaged(), s.Pending())
				}
			})
		})
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	dir := crashed(t, released)
	path := segments(dir)[0]
	b := must(os.ReadFile(path))
	b[8] = 2
	binary.LittleEndian.PutUint32(b[20:], crc32.Checksum(b[:20], crc32.MakeTable(crc32.Castagnoli)))
	check(os.WriteFile(path, b, 0o600))
	_, err := spool.Open(dir, 1<<20, nil, zap.NewNop())
	if err == nil || !strings.Contains(err.Error(), "format 2") || !bytes.Equal(must(os.ReadFile(path)), b) {
		t.Fatalf("got %v, want a refusal that leaves the file as it was", err)
	}
}

func FuzzSegment(f *testing.F) {
	path := segments(released)[0]
	golden := must(os.ReadFile(path))
	f.Add(uint16(64), []byte{0xff, 0, 0, 0, 0, 0xff, 0xff, 0xff}, uint16(0))
	f.Add(uint16(at(0)+32), []byte{9}, uint16(3))
	f.Fuzz(func(t *testing.T, offset uint16, patch []byte, short uint16) {
		b := slices.Clone(golden)
		copy(b[int(offset)%len(b):], patch)
		dir := t.TempDir()
		check(os.WriteFile(filepath.Join(dir, filepath.Base(path)), b[:len(b)-int(short)%len(b)], 0o600))
		s := open(t, dir, 1<<20)
		got := drain(s)
		for _, r := range got {
			if !slices.Contains([]string{"freed", "settled!", "waiting\x00"}, r) {
				t.Errorf("made up the record %q", r)
			}
		}
		if len(got) < 2 && s.Damaged() == 0 {
			t.Errorf("got only %q, and no report", got)
		}
	})
}
