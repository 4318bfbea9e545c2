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

	"trimset.dev/trimset/control/internal/problem"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// A Position is an item's place in a list. The id breaks ties.
type Position struct {
	Time time.Time // counts to the microsecond
	ID   string
}

func (p Position) compare(o Position) int {
	return cmp.Or(cmp.Compare(o.Time.UnixMicro(), p.Time.UnixMicro()), cmp.Compare(o.ID, p.ID))
}

// A Request asks for the Limit items that follow a position.
type Request struct {
	After *Position // nil for the first page
	Limit int
}

// Parse reads a cursor and a limit, either of which may be empty.
func Parse(cursor, limit string) (Request, error) {
	r := Request{Limit: defaultLimit}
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
	if len(list.Items) > r.Limit {
		list.Items = list.Items[:r.Limit]
		last := position(list.Items[r.Limit-1])
		text := strconv.FormatInt(last.Time.UnixMicro(), 10) + " " + last.ID
		list.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(text)))
	}
	return list
}
