package spill_test

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"trimset.dev/trimset/control/batch/imports/internal/spill"
)

func TestValuesComeBackInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 1 << 17, 300_000} {
		list, want := spill.New(cmp.Compare[int32]), make([]int32, n)
		for i := range want {
			want[i] = random.Int32N(50_000)
			list.Add(want[i])
		}
		slices.Sort(want)
		if got := slices.Collect(list.All()); !slices.Equal(got, want) || list.Len() != n {
			t.Errorf("%d values came back as %d, or out of order", n, len(got))
		}
		if err := list.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestLostValuesAreAnError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	list := spill.New(cmp.Compare[int])
	for i := range 1 << 17 {
		list.Add(i)
	}
	if list.Close() == nil {
		t.Error("no error")
	}
}
