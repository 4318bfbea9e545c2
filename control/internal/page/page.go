// Package page cuts lists into pages, newest first. A cursor names a position
// in that order, so items that arrive meanwhile cause no repeat and no gap.
package page

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
)

const (
	defaultLimit = 100
	maxLimit     = 1000

	// MaxBytes ends a page at the item that brings it to this size, however few it has.
	MaxBytes = 4 << 20
)

// A Position is an item's place in a list. The id breaks ties.
type Position struct {
	Time time.Time // counts to the microsecond
	ID   string
}

// Cursor returns the cursor of a page that ends at p and is not the last.
func (p Position) Cursor() *string {
	text := strconv.FormatInt(p.Time.UnixMicro(), 10) + " " + p.ID
	return new(base64.RawURLEncoding.EncodeToString([]byte(text)))
}

func (p Position) compare(o Position) int {
	return cmp.Or(cmp.Compare(o.Time.UnixMicro(), p.Time.UnixMicro()), cmp.Compare(o.ID, p.ID))
}

// A Request asks for the Limit items that follow a position.
type Request struct {
	After *Position // nil for the first page
	Limit int

	sized bool // MaxBytes applies, as it does to any request from outside
}

// Parse reads a cursor and a limit, either of which may be empty.
func Parse(cursor, limit string) (Request, error) {
	r := Request{Limit: defaultLimit, sized: true}
	if limit != "" {
		n, err := strconv.Atoi(limit)
		if err != nil || n < 1 || n > maxLimit {
			return r, problem.Malformed.Errorf("limit must be a whole number from 1 to %d", maxLimit)
		}
		r.Limit = n
	}
	if cursor != "" {
		text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
		micros, id, found := strings.Cut(string(text), " ")
		n, parseErr := strconv.ParseInt(micros, 10, 64)
		if decodeErr != nil || parseErr != nil || !found {
			return r, problem.Malformed.Errorf("cursor must be the next_cursor of an earlier page")
		}
		r.After = &Position{Time: time.UnixMicro(n), ID: id}
	}
	return r, nil
}

// A List is one page.
type List[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor"` // nil on the last page
}

// Of returns the requested page of items, which may be in any order. A list
// that is paged in SQL passes the Limit+1 rows that follow the position.
func Of[T any](items []T, r Request, position func(T) Position) List[T] {
	list := List[T]{Items: []T{}}
	for _, item := range items {
		if r.After == nil || r.After.compare(position(item)) < 0 {
			list.Items = append(list.Items, item)
		}
	}
	slices.SortFunc(list.Items, func(a, b T) int { return position(a).compare(position(b)) })
	list.cut(r.Limit, position)
	if r.sized {
		list.Fit(func(i int) uint64 {
			text, _ := json.Marshal(list.Items[i]) // whoever writes the page meets the error again
			return uint64(len(text))
		}, position)
	}
	return list
}

// Fit ends the page at MaxBytes, given the size of the item at each index. It
// is for items that stand for larger ones, which have yet to be read.
func (l *List[T]) Fit(size func(i int) uint64, position func(T) Position) {
	n := 0
	for bytes := uint64(0); n < len(l.Items) && bytes < MaxBytes; n++ {
		bytes += size(n)
	}
	l.cut(n, position)
}

func (l *List[T]) cut(n int, position func(T) Position) {
	if len(l.Items) > n {
		l.Items, l.NextCursor = l.Items[:n], position(l.Items[n-1]).Cursor()
	}
}
