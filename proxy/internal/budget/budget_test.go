package budget_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"trimset.dev/trimset/proxy/internal/budget"
)

func TestRead(t *testing.T) {
	const limit, unknown = 100 << 10, -1
	for name, c := range map[string]struct {
		sent, declared, want int
		err                  error
	}{
		"empty":               {0, 0, 0, nil},
		"up to its length":    {limit + 1, limit, limit, nil},
		"up to its end":       {limit, unknown, limit, nil},
		"cut short":           {5, 6, 5, io.ErrUnexpectedEOF},
		"declared too large":  {0, limit + 1, 0, budget.ErrTooLarge},
		"turns out too large": {2 * limit, unknown, limit + 1, budget.ErrTooLarge},
	} {
		text := strings.Repeat("0123456789", limit)[:c.sent]
		share := budget.Share{Budget: new(budget.Budget)} // alone, so it may pass its ceiling
		got, err := share.Read([]byte("old"), iotest.DataErrReader(iotest.HalfReader(strings.NewReader(text))), c.declared, limit)
		if string(got) != text[:c.want] || !errors.Is(err, c.err) {
			t.Errorf("%s: got %d bytes and %v, want %d and %v", name, len(got), err, c.want, c.err)
		}
	}
}

func TestAShareGrowsWithWhatHasCome(t *testing.T) {
	const ceiling = 1 << 20
	var b budget.Budget
	slow, other := budget.Share{Budget: &b, Ceiling: ceiling}, budget.Share{Budget: &b, Ceiling: ceiling}
	_, _ = slow.Read(nil, strings.NewReader(strings.Repeat("x", 100<<10)), ceiling, ceiling)
	if !other.Take(ceiling-200<<10) || other.Take(200<<10) {
		t.Error("100 KiB of a body should hold something, and at most 200 KiB")
	}
	slow.Release()
	if !other.Take(200 << 10) {
		t.Error("the share was not given back")
	}
	if _, err := slow.Read(nil, strings.NewReader(strings.Repeat("x", budget.FreeBytes)), budget.FreeBytes, ceiling); err != nil {
		t.Errorf("a small body with the budget full: %v", err)
	}
}
