package disk_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"go.uber.org/zap"

	"trimset.dev/trimset/sink/disk"
)

// What a ballast does on a full disk is tested in bench/e2e, which mounts one.
func TestABallastHoldsRealSpaceForTheLargestFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, disk.BallastName)
	held := func() int64 {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.Sys().(*syscall.Stat_t).Blocks * 512
	}
	// A copy of a data folder may leave the file sparse.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 64<<20); err != nil {
		t.Fatal(err)
	}
	b, err := disk.NewBallast(dir, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	if b.Room() < 1<<30 {
		t.Skip("this needs a disk with 1 GiB free")
	}
	for _, c := range []struct{ largest, mebibytes int64 }{{0, 64}, {16 << 20, 84}, {4 << 20, 69}} {
		b.Keep(c.largest)
		b.Borrow()() // which frees nothing while there is room
		if got := held() >> 20; got != c.mebibytes || b.Full() {
			t.Errorf("for %d bytes it holds %d MiB, want %d; full: %t", c.largest, got, c.mebibytes, b.Full())
		}
	}
}
