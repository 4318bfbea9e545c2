package spool_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/sink/spool"
)

// released has the golden segment as the first release wrote it, with no page padded.
const released = "testdata/released"

var update = flag.Bool("update", false, "rewrite the golden segment")

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(tb testing.TB, dir string, limit int64) *spool.Spool {
	tb.Helper()
	s := must(spool.Open(dir, limit, nil, zap.NewNop()))
	tb.Cleanup(func() { s.Close() })
	return s
}

func add(tb testing.TB, s *spool.Spool, records ...string) {
	tb.Helper()
	for _, r := range records {
		if !s.Append([]byte(r)) {
			tb.Fatalf("a record of %d bytes was dropped", len(r))
		}
	}
}

func texts(b *spool.Batch) (records []string) {
	for _, r := range b.Records {
		records = append(records, string(r))
	}
	return records
}

func drain(s *spool.Spool) (records []string) {
	for b := must(s.Next()); b != nil; b = must(s.Next()) {
		records = append(records, texts(b)...)
		check(s.Free())
	}
	return records
}

func segments(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*.seg"))) }

// crashed returns a copy of an open spool's folder, as kill -9 would leave it.
func crashed(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	for _, path := range segments(dir) {
		check(os.WriteFile(filepath.Join(to, filepath.Base(path)), must(os.ReadFile(path)), 0o600))
	}
	return to
}

func TestBatchComesBackUntilFreed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	add(t, s, "freed")
	drain(s)
	add(t, s, "a", "b")
	token := must(s.Next()).Token
	add(t, s, "c")

	for _, s := range []*spool.Spool{open(t, crashed(t, dir), 1<<20), s} {
		if b := must(s.Next()); b.Token != token || !slices.Equal(texts(b), []string{"a", "b"}) {
			t.Fatalf("got %s %q, want %s with a and b", b.Token, b.Records, token)
		}
		check(s.Free())
		if b := must(s.Next()); b.Token == token || !slices.Equal(texts(b), []string{"c"}) {
			t.Fatalf("got %s %q, want c with a new token", b.Token, b.Records)
		}
		check(s.Free())
		if s.Pending() != 0 || s.Damaged() != 0 {
			t.Fatalf("%d bytes pending, %d damaged", s.Pending(), s.Damaged())
		}
	}
}

func TestWritersKeepTheirOrder(t *testing.T) {
	const writers, each = 4, 5000
	s := open(t, t.TempDir(), 4<<20)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := 0; i < each; {
				if s.Append(fmt.Appendf(nil, "%d %d %400s", w, i, "")) {
					i++
				}
			}
		})
	}
	var next [writers]int
	for total := 0; total < writers*each; s.Wait(t.Context(), time.Millisecond) {
		for _, r := range drain(s) {
			var w, i int
			must(fmt.Sscan(r, &w, &i))
			if i != next[w] {
				t.Fatalf("writer %d: got record %d, want %d", w, i, next[w])
			}
			next[w]++
			total++
		}
	}
	wg.Wait()
}

func TestLimit(t *testing.T) {
	const limit = 1 << 20
	dir := t.TempDir()
	s := open(t, dir, limit)
	if s.Append(make([]byte, limit)) || s.Append(nil) {
		t.Error("took a record that cannot fit, or an empty one")
	}
	for range 2 { // delivery makes room again
		taken := 0
		for range 3000 {
			if s.Append(make([]byte, 1000)) {
				taken++
			}
		}
		var size int64
		for _, path := range segments(dir) {
			if info, err := os.Stat(path); err == nil {
				size += info.Size()
			}
		}
		if got := len(drain(s)); got != taken || taken < 600 || size > limit {
			t.Fatalf("took %d records in %d bytes, and gave %d back", taken, size, got)
		}
	}
}

func TestLargestRecord(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<30)
	want := []string{"before", strings.Repeat("x", spool.MaxRecord), "after"}
	add(t, s, want...)
	check(s.Close())
	if !slices.Equal(drain(open(t, dir, 1<<30)), want) {
		t.Fatal("the records differ")
	}
}

func TestRestartsDoNotUseUpTheLimit(t *testing.T) {
	dir := t.TempDir()
	for range 20 {
		s := open(t, dir, 1<<20)
		add(t, s, "one")
		synced := must(s.Next())
		if len(synced.Records) != 1 {
			t.Fatalf("got %q", synced.Records)
		}
		dir = crashed(t, dir)
	}
	if got := len(drain(open(t, dir, 1<<20))); got != 20 {
		t.Fatalf("got %d records, want 20", got)
	}
}

func TestFreedRecordsLeaveTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir, 1<<20)
		add(t, s, "private")
		for range 6 {
			drain(s)
			add(t, s, "a trickle")
			s.Wait(t.Context(), time.Second/2)
		}
		drain(s)
		synctest.Wait()
		for _, path := range segments(dir) {
			if bytes.Contains(must(os.ReadFile(path)), []byte("private")) {
				t.Errorf("%s still holds the record", path)
			}
		}
		check(s.Close())
		if len(segments(dir)) != 0 {
			t.Errorf("a drained spool left %s", segments(dir))
		}
	})
}

func TestLock(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	if _, err := spool.Open(dir, 1<<20, nil, zap.NewNop()); !errors.Is(err, spool.ErrLocked) {
		t.Fatalf("got %v, want ErrLocked", err)
	}
	check(s.Close())
	if s.Append([]byte("late")) {
		t.Error("a closed spool took a record")
	}
	open(t, dir, 1<<20)
}

func TestGolden(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	add(t, s, "freed")
	drain(s)
	add(t, s, "settled!")
	token := must(s.Next()).Token
	add(t, s, "waiting\x00")
	check(s.Close())

	written := segments(dir)[0]
	golden := filepath.Join("testdata", filepath.Base(written))
	if *update {
		check(os.WriteFile(golden, must(os.ReadFile(written)), 0o600))
	}
	if !bytes.Equal(must(os.ReadFile(written)), must(os.ReadFile(golden))) {
		t.Error("the segment differs from", golden)
	}
	id, _, _ := strings.Cut(token, ":")
	for dir, token := range map[string]string{"testdata": token, released: id + ":8216-8248"} {
		s := open(t, crashed(t, dir), 1<<20)
		if got := must(s.Next()).Token; got != token || !slices.Equal(drain(s), []string{"settled!", "waiting\x00"}) || s.Damaged() != 0 {
			t.Errorf("the segment in %s reads otherwise, with token %s and %d damaged", dir, got, s.Damaged())
		}
	}
}
