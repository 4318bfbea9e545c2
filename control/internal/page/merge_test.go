package page_test

import (
	"slices"
	"testing"
	"time"

	"trimset.dev/trimset/control/internal/page"
)

func TestMergedPagesHaveEveryItemOnceAndInOrder(t *testing.T) {
	position := func(n int) page.Position { return page.Position{Time: time.UnixMicro(int64(n))} }
	dense, sparse := []int{12, 11, 10, 9, 8, 7, 3, 2}, []int{6, 5, 4, 1}
	for limit := 1; limit <= 13; limit++ {
		var got []int
		for cursor := new(""); cursor != nil; {
			r, err := page.Parse(*cursor, "")
			if err != nil {
				t.Fatal(err)
			}
			// The first list's pages end early, as large items make them.
			short := r
			r.Limit, short.Limit = limit, (limit+1)/2
			list := page.Merge(r, position, page.Of(dense, short, position), page.Of(sparse, r, position))
			if len(list.Items) == 0 || len(list.Items) > limit {
				t.Fatalf("with a limit of %d, a page is %v", limit, list.Items)
			}
			got, cursor = append(got, list.Items...), list.NextCursor
		}
		if want := []int{12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1}; !slices.Equal(got, want) {
			t.Errorf("with a limit of %d, the pages hold %v", limit, got)
		}
	}
}
